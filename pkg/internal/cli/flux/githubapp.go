package flux

import (
	"strconv"
	"strings"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// convertGitHubApp converts the login of a GitRepository with "provider: github". Flux keeps the App's IDs in the Secret, next to its key.
func (i *importer) convertGitHubApp(o *object, spec *sourceSpec, namespace string) source.Auth {
	const installationKey, privateKey = "githubAppInstallationID", "githubAppPrivateKey"
	if spec.SecretRef == nil {
		i.notice(o, "spec.secretRef", "the provider github needs a Secret with a GitHub App; set spec.auth in the generated source")
		return source.Auth{}
	}
	name := spec.SecretRef.Name
	secret := i.find(key{kindSecret, o.Namespace, name})
	if secret == nil || secret.SOPS != nil {
		i.notice(o, "spec.secretRef", "the IDs of the GitHub App in Secret %q are needed; import from the cluster, or add the decrypted Secret to the input", name)
		return source.Auth{}
	}
	// The parser's errors are dropped, because they quote the value.
	appID, appErr := strconv.ParseInt(strings.TrimSpace(secret.value("githubAppID")), 10, 64)
	installationID, installationErr := strconv.ParseInt(strings.TrimSpace(secret.value(installationKey)), 10, 64)
	switch {
	case !secret.hasKey(installationKey) && secret.hasKey("githubAppInstallationOwner"):
		i.notice(o, "spec.secretRef", "convoy cannot look up an installation by its owner; in Secret %q, replace githubAppInstallationOwner with %s", name, installationKey)
	case appErr != nil || installationErr != nil || !secret.hasKey(privateKey):
		i.notice(o, "spec.secretRef", "Secret %q must have the numbers githubAppID and %s, and the key %s", name, installationKey, privateKey)
	default:
		return source.Auth{Type: source.AuthGitHubApp, GithubApp: &source.GitHubAppAuth{
			AppID: appID, InstallationID: installationID, BaseURL: strings.TrimSpace(secret.value("githubAppBaseURL")),
			PrivateKeyRef: new(i.secretKey(o, name, privateKey, namespace)),
		}}
	}
	return source.Auth{}
}
