package credential

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Protocol is the way in which convoy talks to a plugin's command.
type Protocol string

const (
	// ExecCredential is the protocol of client-go's credential plugins. It is used for Clusters.
	ExecCredential Protocol = "execCredential"
	// DockerCredentialHelper is the protocol of Docker's credential helpers. It is used for registries.
	DockerCredentialHelper Protocol = "dockerCredentialHelper"
)

var namespacePattern = regexp.MustCompile(`^[a-z0-9*-]+$`)

// Plugin is a command that the administrator has installed, together with the limits on its use.
type Plugin struct {
	Name     string   `json:"name"`
	Protocol Protocol `json:"protocol"`
	Command  string   `json:"command"`
	Args     []string `json:"args"`
	Env      []EnvVar `json:"env"`
	// Namespaces are the names of the namespaces that may use the plugin. In a name, * matches any text.
	Namespaces []string `json:"namespaces"`
	// Hosts are the hosts that may receive the plugin's credentials.
	Hosts []string `json:"hosts"`

	hosts address.Hosts
	// running has one element for each process of the command.
	running chan struct{}
}

// EnvVar is an environment variable of a plugin.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Plugins are the installed plugins.
type Plugins []*Plugin

// AddFlag adds the flag --credential-plugins, which sets the path to pass to Load.
func AddFlag(flags *pflag.FlagSet, file *string) {
	flags.StringVar(file, "credential-plugins", "", "The path of a YAML file with a list of credential plugins, which are the commands that "+
		"Clusters and registries can use to get short-lived credentials. Use the same file for the API server and both controllers.")
}

// Load reads the plugins from a file. If the path is empty, there are no plugins.
func Load(file string) (Plugins, error) {
	if file == "" {
		return nil, nil
	}
	var plugins Plugins
	content, err := os.ReadFile(file)
	if err == nil {
		plugins, err = Parse(content)
	}
	if err != nil {
		return nil, fmt.Errorf("--credential-plugins: %w", err)
	}
	return plugins, nil
}

// Parse reads a YAML list of plugins.
func Parse(content []byte) (Plugins, error) {
	content, err := text.Decode("the file", content)
	if err != nil {
		return nil, err
	}
	var plugins Plugins
	if err := yaml.UnmarshalStrict(content, &plugins); err != nil {
		return nil, fmt.Errorf("the file must be a YAML list of plugins: %w", err)
	}
	for i, plugin := range plugins {
		if plugin == nil {
			return nil, fmt.Errorf("plugin %d is empty", i+1)
		}
		if err := plugin.complete(); err != nil {
			return nil, fmt.Errorf("plugin %d: %w", i+1, err)
		}
		if plugins[:i].named(plugin.Name) != nil {
			return nil, fmt.Errorf("two plugins are named %q", plugin.Name)
		}
	}
	return plugins, nil
}

// complete validates a plugin that has just been parsed, and sets its unexported fields.
func (p *Plugin) complete() error {
	if err := p.hosts.Set(strings.Join(p.Hosts, ",")); err != nil {
		return fmt.Errorf("hosts: %w", err)
	}
	p.running = make(chan struct{}, maxRunning)
	switch {
	case len(validation.IsDNS1123Subdomain(p.Name)) > 0:
		return errors.New(`name must consist of lower-case letters, digits, "-" and "."`)
	case p.Protocol != ExecCredential && p.Protocol != DockerCredentialHelper:
		return fmt.Errorf("protocol must be %s or %s", ExecCredential, DockerCredentialHelper)
	case p.Command == "":
		return errors.New("command is missing")
	case slices.ContainsFunc(p.Env, func(env EnvVar) bool { return env.Name == "" || strings.Contains(env.Name, "=") }):
		return errors.New(`each entry of env needs a name without "="`)
	case len(p.Namespaces) == 0 || slices.ContainsFunc(p.Namespaces, func(name string) bool { return !namespacePattern.MatchString(name) }):
		return errors.New(`namespaces must list the namespaces that may use the plugin, such as "shop", "team-*" or "*"`)
	// An empty address.Hosts allows every host.
	case p.hosts.String() == "":
		return errors.New("hosts must list the hosts that may receive the plugin's credentials")
	}
	return nil
}

func (ps Plugins) named(name string) *Plugin {
	if i := slices.IndexFunc(ps, func(p *Plugin) bool { return p.Name == name }); i >= 0 {
		return ps[i]
	}
	return nil
}

// Use is an object's request to authenticate with a plugin.
type Use struct {
	Name      string
	Protocol  Protocol
	Namespace string
	// URL is the address of the server that would receive the credentials.
	URL string
}

// Find returns the plugin for a Use, or an error if the administrator has not allowed that Use.
func (ps Plugins) Find(use Use) (*Plugin, error) {
	server, err := address.Parse(use.URL)
	if err != nil {
		return nil, err
	}
	plugin := ps.named(use.Name)
	switch {
	case plugin == nil:
		return nil, fmt.Errorf("credential plugin %q is not installed; ask an administrator to add it to --credential-plugins", use.Name)
	case !plugin.allowsNamespace(use.Namespace):
		return nil, fmt.Errorf("credential plugin %q may not be used in namespace %q; ask an administrator to add it to the plugin's namespaces",
			use.Name, use.Namespace)
	case plugin.Protocol != use.Protocol:
		return nil, fmt.Errorf("credential plugin %q has the protocol %s; choose a plugin with the protocol %s", use.Name, plugin.Protocol, use.Protocol)
	case !plugin.allowsHost(server):
		return nil, fmt.Errorf("credential plugin %q may not be used for host %q; ask an administrator to add it to the plugin's hosts", use.Name, server.Host)
	}
	return plugin, nil
}

func (p *Plugin) allowsNamespace(namespace string) bool {
	return slices.ContainsFunc(p.Namespaces, func(pattern string) bool {
		// Match cannot fail, because namespacePattern allows no special character except *.
		matches, _ := path.Match(pattern, namespace)
		return matches
	})
}

func (p *Plugin) allowsHost(server *url.URL) bool {
	return p.hosts.Check(server) == nil
}
