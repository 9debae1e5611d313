//go:build unix

package flux

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ciphertextValue = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"
	encryptedEnv    = "password=" + ciphertextValue + "\nusername=" + ciphertextValue + "\nregion_unencrypted=eu\nsops_mac=" + ciphertextValue + "\n"
	encryptedSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  password: " + ciphertextValue + "\nsops:\n  mac: a\n"
)

func TestAnEncryptedVariableNeverReachesARelease(t *testing.T) {
	importValues := func(values string) (*Result, error) {
		return importText(gitRepository+helmRepository+kustomization("apps/gen", "path: gen")+
			kustomization("apps/use", "path: use, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"), map[string]string{
			"gen/kustomization.yaml": "{namespace: apps, configMapGenerator: [{name: vars, envs: [app.env], options: {disableNameSuffixHash: true}}]}",
			"gen/app.env":            encryptedEnv, "use/a.yaml": helmRelease("apps/db", "values: "+values),
		})
	}
	for _, variable := range []string{"${password}", "a-${password^^}", "${password:0:4}"} {
		_, err := importValues("{user: a, list: ['" + variable + "']}")
		require.ErrorContains(t, err, `HelmRelease "db": spec.values.list[0]: the value is encrypted with SOPS`, variable)
	}
	result, err := importValues("{region: '${region_unencrypted}'}")
	require.NoError(t, err)
	assertField(t, result, "Release", "spec.content.helm.valuesObject", "{region: eu}")
}

func TestAnEncryptedReplacementNeverReachesARelease(t *testing.T) {
	const targets = "targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.values.password]}]"
	for _, build := range []string{
		"{resources: [a.yaml, secret.yaml], replacements: [{source: {kind: Secret, fieldPath: stringData.password}, " + targets + "}]}",
		"{resources: [a.yaml], secretGenerator: [{name: db, envs: [app.env]}], replacements: [{source: {kind: Secret, fieldPath: data.password}, " + targets + "}]}",
	} {
		_, err := importText(gitRepository+helmRepository+kustomization("apps/root", ""), map[string]string{
			"kustomization.yaml": build, "secret.yaml": encryptedSecret, "app.env": encryptedEnv, "a.yaml": helmRelease("apps/db", "values: {password: a}"),
		})
		require.ErrorContains(t, err, `HelmRelease "db": spec.values.password: the value is encrypted with SOPS`, build)
	}

	_, err := importText(helmRepository+helmRelease("apps/db", "values: {password: '"+ciphertextValue+"'}"), nil)
	require.ErrorContains(t, err, "spec.values.password: the value is encrypted with SOPS")
}

func TestAnEncryptedUserNameIsNotImported(t *testing.T) {
	result, err := importText(gitRepository+kustomization("apps/root", ""), map[string]string{
		"kustomization.yaml": "{namespace: apps, resources: [a.yaml], secretGenerator: [{name: login, envs: [app.env], options: {disableNameSuffixHash: true}}]}",
		"app.env":            encryptedEnv,
		"a.yaml":             manifest(kindHelmRepository, "apps/charts", "url: 'https://charts.example.com', secretRef: {name: login}") + helmRelease("apps/db", ""),
	})
	require.NoError(t, err)
	require.Len(t, result.Notices, 1)
	assert.Contains(t, result.Notices[0], `the user name in Secret "login"`)
}

func TestCiphertextForAnOperatorIsKept(t *testing.T) {
	const values = "{extra: {kind: SopsSecret, spec: '" + ciphertextValue + "', sops: {mac: a}}}"
	result, err := importText(gitRepository+helmRepository+kustomization("apps/root", ""), map[string]string{"a.yaml": helmRelease("apps/db", "values: "+values)})
	require.NoError(t, err)
	assertField(t, result, "Release", "spec.content.helm.valuesObject", values)
}
