package identity

import (
	"cmp"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// IsGitHubDotCom reports whether a repository is on github.com. Only such a repository may leave out its GitHub App's baseURL.
func IsGitHubDotCom(repository *url.URL) bool {
	return strings.EqualFold(repository.Hostname(), "github.com")
}

// GitHubAPI returns the URL at which a source requests the tokens of its GitHub App, or "" if it has no App.
func GitHubAPI(auth source.Auth) string {
	if auth.GithubApp == nil {
		return ""
	}
	return cmp.Or(auth.GithubApp.BaseURL, "https://api.github.com")
}

// PluginOf returns the credential plugin that a Cluster or a source asks for. It returns false if the object uses no plugin.
func PluginOf(obj runtime.Object, namespace string) (credential.Use, bool) {
	if cluster, ok := obj.(*core.Cluster); ok && cluster.Spec.Agentless != nil && cluster.Spec.Agentless.Auth.Plugin != nil {
		connection := cluster.Spec.Agentless
		return credential.Use{Name: connection.Auth.Plugin.Name, Protocol: credential.ExecCredential, Namespace: namespace, URL: connection.Server}, true
	}
	if access, _ := AccessOf(obj); access.Auth.Plugin != nil {
		return credential.Use{Name: access.Auth.Plugin.Name, Protocol: credential.DockerCredentialHelper, Namespace: namespace, URL: access.URL}, true
	}
	return credential.Use{}, false
}
