package flux

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func importGitHubApp(t *testing.T, host, secretFields, id string) *Result {
	t.Helper()
	input := manifest(kindGitRepository, "apps/repo", "url: 'https://"+host+"/a/b', provider: github, secretRef: {name: app}") + kustomization(id, "")
	if secretFields != "" {
		input += "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: app}, " + secretFields + "}"
	}
	result, err := importText(input, nil)
	require.NoError(t, err)
	assert.NotContains(t, printed(t, result), "hunter2")
	return result
}

func TestAGitHubAppIsConverted(t *testing.T) {
	// The IDs are "12\n" and "34".
	result := importGitHubApp(t, "github.com", "data: {githubAppID: MTIK, githubAppInstallationID: MzQ=}, stringData: {githubAppPrivateKey: hunter2}", "apps/shop")
	assert.Empty(t, result.Notices)
	assertField(t, result, "GitRepository", "spec.auth",
		"{type: githubApp, githubApp: {appID: 12, installationID: 34, privateKeyRef: {name: app, key: githubAppPrivateKey}}}")

	result = importGitHubApp(t, "github.example.com", "stringData: {githubAppID: '12', githubAppInstallationID: '34', githubAppPrivateKey: hunter2, "+
		"githubAppBaseURL: 'https://github.example.com/api/v3', ca.crt: pem}", "shop/shop")
	assert.Empty(t, result.Notices)
	assertField(t, result, "GitRepository", "spec.auth.githubApp", "{appID: 12, installationID: 34, baseURL: 'https://github.example.com/api/v3', "+
		"privateKeyRef: {name: apps-app-githubappprivatekey, key: githubAppPrivateKey}}")
	assertField(t, result, "GitRepository", "spec.tls.caPublicCertRef", "{name: apps-app-ca-crt, key: ca.crt}")
	assert.Len(t, result.Steps[0].Commands, 2)
}

func TestAGitHubAppThatCannotBeConvertedIsReported(t *testing.T) {
	for secretFields, want := range map[string]string{
		"": `the IDs of the GitHub App in Secret "app" are needed`,
		"stringData: {githubAppID: a}, sops: {mac: a}":                                                   "add the decrypted Secret",
		"stringData: {githubAppID: '1', githubAppInstallationOwner: a, githubAppPrivateKey: hunter2}":    "replace githubAppInstallationOwner",
		"stringData: {githubAppID: hunter2, githubAppInstallationID: '1', githubAppPrivateKey: hunter2}": "must have the numbers",
		"stringData: {githubAppID: '1', githubAppInstallationID: '1'}":                                   "and the key githubAppPrivateKey",
	} {
		result := importGitHubApp(t, "github.com", secretFields, "apps/shop")
		require.Len(t, result.Notices, 1, secretFields)
		assert.Contains(t, result.Notices[0], want)
	}
}

func TestAProviderDoesNotHideOtherFields(t *testing.T) {
	result, err := importText(manifest(kindHelmRepository, "apps/charts", "url: 'oci://r.example.com/a', type: oci, provider: aws, suspend: true, certSecretRef: {name: ca}")+
		helmRelease("apps/shop", ""), nil)
	require.NoError(t, err)
	require.Len(t, result.Notices, 2)
	assert.Contains(t, result.Notices[1], "spec.suspend")
	assertField(t, result, "OCIRegistry", "spec.tls.caPublicCertRef", "{name: ca-ca-crt, key: ca.crt}")
}
