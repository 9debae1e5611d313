// Package plugin runs the commands that an administrator has installed to render content. It is compatible with the config
// management plugins of Argo CD.
package plugin

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

const kind = "ConfigManagementPlugin"

// Plugin is an installed plugin. It mirrors Argo CD's ConfigManagementPlugin.
//
// Its JSON encoding is part of the digest of a render's inputs. Renaming a field, or adding a field that is encoded when it is
// empty, would render every Release that uses a plugin again.
type Plugin struct {
	BaseName string
	Spec     Spec
}

// Spec says what a plugin runs, and on which directories.
type Spec struct {
	Version  string   `json:"version,omitempty"`
	Init     Command  `json:"init,omitzero"`
	Generate Command  `json:"generate"`
	Discover Discover `json:"discover,omitzero"`
	// PreserveFileMode keeps the executable bit of files when the source is copied for the plugin.
	PreserveFileMode bool `json:"preserveFileMode,omitempty"`
	// Env contains the environment variables that would be set on the plugin's sidecar container in Argo CD.
	Env []core.NameValue `json:"env,omitempty"`
}

// Command is a program with its arguments.
type Command struct {
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
}

// Discover says which directories the plugin applies to. Only the first rule that is set is used.
type Discover struct {
	// FileName is a glob, relative to the directory.
	FileName string `json:"fileName,omitempty"`
	Find     Find   `json:"find,omitzero"`
}

// Find is either a glob, in which ** matches any number of directories, or a command. A command matches a directory if it
// succeeds and prints something.
type Find struct {
	Glob    string `json:"glob,omitempty"`
	Command `json:",inline"`
}

// document is a plugin as it is written in the configuration file.
type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Spec `json:",inline"`
		// Parameters is accepted and ignored. Argo CD uses it only to show the available parameters in its user interface.
		Parameters      json.RawMessage `json:"parameters"`
		ProvideGitCreds bool            `json:"provideGitCreds"`
	} `json:"spec"`
}

// Parse reads plugins from YAML documents.
func Parse(text []byte) ([]Plugin, error) {
	var plugins []Plugin
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		next, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return plugins, nil
		}
		var doc *document
		if err == nil {
			err = errtext.Simplify(yaml.UnmarshalStrict(next, &doc))
		}
		if err == nil && doc == nil {
			continue
		}
		if err == nil {
			err = doc.check()
		}
		if err != nil {
			return nil, fmt.Errorf("plugin %d: %w", len(plugins)+1, err)
		}
		plugin := Plugin{doc.Metadata.Name, doc.Spec.Spec}
		if slices.ContainsFunc(plugins, func(other Plugin) bool { return other.Name() == plugin.Name() }) {
			return nil, fmt.Errorf("two plugins are named %q", plugin.Name())
		}
		plugins = append(plugins, plugin)
	}
}

func (d *document) check() error {
	switch spec := &d.Spec; {
	case d.Kind != kind:
		return errors.New("kind must be " + kind)
	case d.Metadata.Name == "":
		return errors.New("metadata.name is missing")
	case len(spec.Generate.Command) == 0:
		return errors.New("spec.generate.command is missing")
	case len(spec.Init.Command) == 0 && len(spec.Init.Args) > 0:
		return errors.New("spec.init.command is missing")
	case spec.ProvideGitCreds:
		return errors.New("spec.provideGitCreds is not supported: a plugin is given no credentials")
	case !doublestar.ValidatePattern(spec.Discover.Find.Glob):
		return errors.New("spec.discover.find.glob is not a valid glob")
	}
	if _, err := path.Match(d.Spec.Discover.FileName, ""); err != nil {
		return errors.New("spec.discover.fileName is not a valid glob")
	}
	return nil
}

// Name returns the name by which a Release refers to the plugin.
func (p *Plugin) Name() string {
	if p.Spec.Version == "" {
		return p.BaseName
	}
	return p.BaseName + "-" + p.Spec.Version
}

// Discovers reports whether the plugin has a discovery rule.
func (p *Plugin) Discovers() bool {
	return p.glob() != "" || p.DiscoversByCommand()
}

// DiscoversByCommand reports whether the discovery rule is a command. Use Workspace.Find for a command, and Matches for a glob.
func (p *Plugin) DiscoversByCommand() bool {
	return p.glob() == "" && len(p.Spec.Discover.Find.Command.Command) > 0
}

func (p *Plugin) glob() string {
	return cmp.Or(p.Spec.Discover.FileName, p.Spec.Discover.Find.Glob)
}

// Matches reports whether the plugin's glob matches any of the files, or a parent directory of any of the files.
func (p *Plugin) Matches(files []string) bool {
	match, pattern := doublestar.Match, path.Clean(p.glob())
	if p.Spec.Discover.FileName != "" {
		match = path.Match
	}
	for _, name := range files {
		for ; name != "."; name = path.Dir(name) {
			if matches, _ := match(pattern, name); matches {
				return true
			}
		}
	}
	return false
}
