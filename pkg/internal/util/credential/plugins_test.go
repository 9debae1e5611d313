package credential

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const validPlugin = `- name: eks
  protocol: execCredential
  command: /plugins/token
  namespaces: [shop, "team-*"]
  hosts: [eu.example.com:443, "*.example.org"]
`

func TestAnInvalidPluginIsRejected(t *testing.T) {
	with := func(old, replacement string) string { return strings.Replace(validPlugin, old, replacement, 1) }
	const hosts, namespaces = `[eu.example.com:443, "*.example.org"]`, `[shop, "team-*"]`
	for name, test := range map[string]struct{ file, want string }{
		"a map instead of a list": {"plugins: []", "must be a YAML list"},
		"an unknown field":        {with("command", "comand"), `"comand"`},
		"an empty entry":          {"- null", "plugin 1 is empty"},
		"a name in upper case":    {with("eks", "EKS"), "name must consist"},
		"an unknown protocol":     {with("execCredential", "exec"), "protocol must be"},
		"no command":              {with("/plugins/token", `""`), "command is missing"},
		"a variable with no name": {validPlugin + "  env: [{value: a}]", "env needs a name"},
		"no namespaces":           {with(namespaces, "[]"), "namespaces must list"},
		"a regular expression":    {with(namespaces, `["team.*"]`), "namespaces must list"},
		"no hosts":                {with(hosts, "[]"), "hosts must list"},
		"only an empty host":      {with(hosts, `[""]`), "hosts must list"},
		"every host":              {with(hosts, `["*"]`), "invalid host pattern"},
		"a URL as a host":         {with(hosts, `["https://eu.example.com"]`), "invalid host pattern"},
		"the same name twice":     {validPlugin + validPlugin, `two plugins are named "eks"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(test.file))
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestWhoMayUseAPlugin(t *testing.T) {
	plugins, err := Parse([]byte("\ufeff" + strings.ReplaceAll(validPlugin, "\n", "\r\n")))
	require.NoError(t, err)
	for name, test := range map[string]struct {
		use     Use
		wantErr string
	}{
		"a listed namespace and host":  {Use{"eks", ExecCredential, "shop", "https://EU.example.com"}, ""},
		"patterns match":               {Use{"eks", ExecCredential, "team-a", "https://a.example.org:6443"}, ""},
		"an unknown plugin":            {Use{"gke", ExecCredential, "shop", "https://eu.example.com"}, "is not installed"},
		"a name must match in full":    {Use{"eks", ExecCredential, "shop-2", "https://eu.example.com"}, `in namespace "shop-2"`},
		"the other protocol":           {Use{"eks", DockerCredentialHelper, "shop", "oci://eu.example.com"}, "has the protocol execCredential"},
		"another port":                 {Use{"eks", ExecCredential, "shop", "https://eu.example.com:8443"}, `for host "eu.example.com:8443"`},
		"a longer host":                {Use{"eks", ExecCredential, "shop", "https://eu.example.com.test"}, "for host"},
		"the listed host as user name": {Use{"eks", ExecCredential, "shop", "https://eu.example.com@other.test"}, `for host "other.test"`},
	} {
		t.Run(name, func(t *testing.T) {
			plugin, err := plugins.Find(test.use)
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Same(t, plugins[0], plugin)
		})
	}
}
