package admission

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/options"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

func withGitHubApp(baseURL string) *source.GitRepository {
	return gitRepository(source.Auth{GithubApp: &source.GitHubAppAuth{PrivateKeyRef: &sourceKey, BaseURL: baseURL}})
}

func withClusterPlugin(name string) *core.Cluster {
	return agentless(core.ClusterAuth{Plugin: &core.ClusterPluginAuth{Name: name}})
}

func TestPermissionsForShortLivedCredentials(t *testing.T) {
	cluster := agentless(core.ClusterAuth{ServiceAccountToken: &core.ServiceAccountTokenAuth{ServiceAccountName: "own", Audience: "eu"}})
	change := func(edit func(*core.AgentlessConnection)) request {
		return update(cluster, func(c *core.Cluster) { edit(c.Spec.Agentless) })
	}
	tokens, key := needs(impersonate("own"), "create serviceaccounts/token shop/own"), needs(getSecret("private"))
	permissionCases{
		"creating a Cluster with a ServiceAccount's tokens": {create(cluster), tokens},
		"changing the audience":                             {change(func(a *core.AgentlessConnection) { a.Auth.ServiceAccountToken.Audience = "us" }), tokens},
		"changing the server":                               {change(func(a *core.AgentlessConnection) { a.Server = "https://other.example" }), tokens},
		"changing the rate limit needs nothing":             {change(func(a *core.AgentlessConnection) { a.ConnectionParameters.QPS = new(int32(5)) }), nil},

		"creating a GitRepository with an App": {create(withGitHubApp("")), key},
		"naming the key as privateKey":         {create(gitRepository(source.Auth{GithubApp: &source.GitHubAppAuth{PrivateKey: &sourceKey}})), key},
		"changing the baseURL":                 {request{obj: withGitHubApp("https://other.example"), old: withGitHubApp("")}, key},
		"changing the installation":            {update(withGitHubApp(""), func(g *source.GitRepository) { g.Spec.Auth.GithubApp.InstallationID++ }), key},

		"a plugin needs no permission": {create(withClusterPlugin("eks")), nil},
	}.run(t)
}

func TestTheAdministratorsLimitsOnShortLivedCredentials(t *testing.T) {
	file := filepath.Join(t.TempDir(), "plugins.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`
- {name: eks, protocol: execCredential, command: a, namespaces: [shop], hosts: [cluster.example]}
- {name: reserved, protocol: execCredential, command: a, namespaces: [platform], hosts: [cluster.example]}
- {name: ecr, protocol: dockerCredentialHelper, command: a, namespaces: [shop], hosts: [registry.example]}`), 0o600))
	var hosts address.Hosts
	require.NoError(t, hosts.Set("git.example,registry.example"))
	registered := &options.AdmissionOptions{Plugins: admission.NewPlugins()}
	RegisterSourceHosts(registered, &hosts)
	RegisterCredentialPlugins(registered, &file)

	registry := func(url string) *source.OCIRegistry {
		return &source.OCIRegistry{Spec: source.OCIRegistrySpec{URL: url, Auth: source.Auth{Plugin: &source.PluginAuth{Name: "ecr"}}}}
	}
	allowedAPI, otherAPI := withGitHubApp("https://git.example/api/v3"), withGitHubApp("https://other.example")
	for name, c := range map[string]struct {
		request request
		wantErr string
	}{
		"a baseURL on an allowed host":          {create(allowedAPI), ""},
		"a baseURL on another host":             {request{obj: otherAPI, old: allowedAPI}, `host "other.example" is not allowed`},
		"the default baseURL is checked too":    {create(withGitHubApp("")), `host "api.github.com" is not allowed`},
		"an existing source may keep its API":   {update(otherAPI).to("status"), ""},
		"a Cluster with an allowed plugin":      {create(withClusterPlugin("eks")), ""},
		"the plugin of another namespace":       {create(withClusterPlugin("reserved")), `may not be used in namespace "shop"`},
		"an existing Cluster may keep a plugin": {update(withClusterPlugin("removed")), ""},
		"a registry with an allowed plugin":     {create(registry("oci://registry.example")), ""},
		"moving a registry to the wrong host":   {request{obj: registry("oci://git.example"), old: registry("oci://registry.example")}, `for host "git.example"`},
	} {
		t.Run(name, func(t *testing.T) {
			err := admit(t, registered, &fakeAuthorizer{}, c.request)
			if c.wantErr == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.wantErr)
			assert.True(t, apierrors.IsForbidden(err))
		})
	}
}
