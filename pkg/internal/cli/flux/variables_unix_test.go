//go:build unix

package flux

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAVariableHasTheValueThatFluxGivesIt(t *testing.T) {
	const (
		configMap, secret = "{kind: ConfigMap, name: vars}", "{kind: Secret, name: hidden}"
		vars              = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: apps, name: vars}, data: {host: public}}\n"
	)
	secretWith := func(data string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: hidden}, " + data + "}\n"
	}
	for name, test := range map[string]struct{ from, inline, input, want, wantNotice string }{
		"a later Secret overrides a ConfigMap": {
			from: configMap + "," + secret, input: vars + secretWith("stringData: {host: hunter2}"), wantNotice: `host, which is defined in Secret "hidden"`,
		},
		"an empty value overrides too": {
			from: configMap + "," + secret, input: vars + secretWith("data: {host: ''}"), wantNotice: `host, which is defined in Secret "hidden"`,
		},
		"a later Secret that was not read may override": {
			from: configMap + "," + secret, input: vars, wantNotice: `host, which may be defined in Secret "hidden"`,
		},
		"a later ConfigMap that was not read may override": {
			from: configMap + ", {kind: ConfigMap, name: other}", input: vars, wantNotice: `host, which may be defined in ConfigMap "other"`,
		},
		"the keys of an encrypted Secret are known": {
			from: configMap + "," + secret, input: vars + secretWith("data: {other: '"+ciphertextValue+"'}, sops: {mac: a}"), want: "public",
		},
		"a later ConfigMap overrides a Secret":      {from: secret + "," + configMap, input: vars, want: "public"},
		"substitute overrides everything":           {from: configMap + "," + secret, inline: "host: inline", input: vars, want: "inline"},
		"any key of a Secret turns the defaults on": {from: secret, input: secretWith("stringData: {other: hunter2}"), want: "default"},
	} {
		t.Run(name, func(t *testing.T) {
			root := kustomization("apps/root", "postBuild: {substitute: {"+test.inline+"}, substituteFrom: ["+test.from+"]}")
			result, err := importText(gitRepository+helmRepository+root+test.input,
				map[string]string{"a.yaml": helmRelease("apps/db", "values: {host: '${host:=default}'}")})
			require.NoError(t, err)
			assert.NotContains(t, printed(t, result), "hunter2")
			if test.wantNotice != "" {
				assert.Contains(t, strings.Join(result.Notices, "\n"), test.wantNotice)
				return
			}
			assert.Empty(t, result.Notices)
			assertField(t, result, "Release", "spec.content.helm.valuesObject.host", test.want)
		})
	}
}

func TestVariablesComeFromTheBuildsOfOtherKustomizations(t *testing.T) {
	const vars = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: apps, name: vars}, data: {host: base}}\n"
	checkout := map[string]string{
		"a/a.yaml": helmRelease("apps/db", "values: {host: '${host}'}"), "b/vars.yaml": vars,
		"c/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: hidden}, stringData: {other: a}}",
	}
	patching := kustomization("apps/b", `path: b, patches: [{target: {name: vars}, patch: '[{"op": "add", "path": "/data/host", "value": "patched"}]'}]`)
	// The input has the ConfigMap without the patch, as it has when -f names the directory with that file.
	result, err := importText(gitRepository+helmRepository+vars+patching+kustomization("apps/c", "path: c")+
		kustomization("apps/a", "path: a, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: hidden}]}"), checkout)
	require.NoError(t, err)
	assert.Empty(t, result.Notices)
	assertField(t, result, "Release", "spec.content.helm.valuesObject.host", "patched")
}

func TestANamespaceMayBeNamedByAVariable(t *testing.T) {
	result, err := importText(gitRepository+helmRepository+kustomization("apps/root", "postBuild: {substitute: {team: db}}"),
		map[string]string{"a.yaml": helmRelease("'${team}'/db", "") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: '${team}'}}"})
	require.NoError(t, err)
	assertField(t, result, "Namespace", "metadata.name", "db")
}
