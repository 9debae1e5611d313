package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func asFlux(dir string, source files) request {
	return request{content: "{type: kustomize, compatibility: Flux, kustomize: {path: " + dir + "}}", files: source}
}

func TestFluxBuildsADirectoryWithoutAKustomization(t *testing.T) {
	source := files{
		"app/a.yaml": configMap("a"), "app/deep/er/b.yml": "\ufeff" + configMap("b"), "app/c.json": configMapJSON("c"), "app/README.md": "text",
		"app/own/kustomization.yaml": "resources: [d.yaml, ../../shared.yaml]", "app/own/d.yaml": configMap("d"),
		"app/own/unlisted.yaml": configMap("unlisted"), "app/own/inner/kustomization.yaml": "resources: [missing.yaml]",
		"shared.yaml": configMap("shared"), "other/e.yaml": configMap("e"),
		"app/.sops.yaml": "creation_rules: []", "app/.github/ci.yaml": "on: push",
		".sourceignore": "# drafts\r\n*.draft.yaml\r\n", "app/x.draft.yaml": configMap("draft"),
		"app/deep/.sourceignore": "!kept.draft.yaml", "app/deep/kept.draft.yaml": configMap("kept"),
	}
	assert.ElementsMatch(t, []string{"a", "b", "d", "shared", "kept"}, asFlux("app", source).names(t))
	assert.NotEqual(t, asFlux("app", source).plan(t).Digest, asFlux("app", source.with(files{"app/new.yaml": configMap("new")})).plan(t).Digest)
	assert.Equal(t, []string{"a"}, asFlux(".", files{"a.yaml": configMap("a")}).names(t))
	assert.Empty(t, asFlux(".", files{"README.md": ""}).names(t))

	asFlux("app", source.with(files{"app/values.yaml": "replicas: 1"})).requireError(t, "values.yaml")
	asFlux(".", files{"kustomization.yaml": "resources: [../a.yaml]"}).requireError(t, "outside the source")
	request{content: "{type: kustomize, kustomize: {path: app}}", files: source}.requireError(t, "set the content's compatibility to Flux")
}

func TestFluxAnnotationsProtectAnObject(t *testing.T) {
	with := func(metadata string) request {
		return asFlux(".", files{"a.yaml": configMap("a") + "  " + metadata})
	}
	const keep, skip = `{..helm\.sh/resource-policy}`, `{..argocd\.argoproj\.io/hook}`
	assert.Equal(t, "keep", with("annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}").query(t, keep))
	assert.Equal(t, "keep", with("labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}").query(t, keep))
	assert.Empty(t, with("annotations: {kustomize.toolkit.fluxcd.io/prune: enabled}").query(t, keep))
	assert.Equal(t, "Skip", with("annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}").query(t, skip))
	assert.Equal(t, "Skip", with("annotations: {kustomize.toolkit.fluxcd.io/ssa: Ignore}").query(t, skip))
	with("annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}").requireError(t, "convoy would overwrite the object")
}

func TestFluxHasNoHooks(t *testing.T) {
	for _, annotations := range []string{
		"helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: hook-succeeded, helm.sh/hook-weight: '1'",
		"helm.sh/hook: test",
		"argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: HookSucceeded",
		"argocd.argoproj.io/hook: Skip",
	} {
		rendered, err := asFlux(".", files{"a.yaml": configMap("a") + "  annotations: {other: kept, " + annotations + "}"}).try(t)
		require.NoError(t, err, annotations)
		require.Len(t, rendered.Objects, 1, annotations)
		assert.Equal(t, map[string]string{"other": "kept"}, rendered.Objects[0].GetAnnotations(), annotations)
	}
}

// withVariables builds a ConfigMap, with variables from a ConfigMap, a Secret and the Release.
func withVariables(name, rest string) request {
	return request{
		content: `{type: kustomize, kustomize: {postBuild: {substitute: {inline: release, count: "3"},
			substituteFrom: [{kind: ConfigMap, name: plain}, {kind: Secret, name: hidden}, {kind: Secret, name: absent, optional: true}]}}}`,
		files: files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap(name) + rest},
		variables: []map[string]string{
			{"region": "eu.west", "both": "configmap", "lines": "a\nb: c\n"},
			{"both": "secret", "inline": "secret", "password": "hunter2", "broken": "hunter2: [", "short": "x"},
			nil,
		},
	}
}

func TestPostBuildReplacesVariables(t *testing.T) {
	for text, want := range map[string]any{
		"${region}": "eu.west", "${both}": "secret", "${inline}": "release", "${count}": int64(3), "x${count}": "x3",
		"${unset:=fallback}": "fallback", "${region/./-}": "eu-west", "${region:0:2}": "eu", "$region": "$region", "$${region}": "${region}",
	} {
		rendered, err := withVariables("a", "data:\n  value: "+text).try(t)
		require.NoError(t, err, text)
		assert.Equal(t, map[string]any{"value": want}, rendered.Objects[0].Object["data"], text)
		assert.Empty(t, rendered.Warnings, text)
	}

	rendered, err := withVariables("a", "data:\n  value: a${unset}b").try(t)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"value": "ab"}, rendered.Objects[0].Object["data"])
	assert.Equal(t, []string{`ConfigMap "a" uses a variable that is not defined, which was replaced with an empty string: "unset"`}, rendered.Warnings)

	assert.Equal(t, "${region}", withVariables("a", "  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata:\n  value: ${region}").query(t, "{..value}"))
	withVariables("a", "data:\n  value: ${lines}").requireError(t, "invalid YAML")
	withVariables("a", "data:\n  value: ${region").requireError(t, "write $${ for a literal ${")

	noVariables := withVariables("a", "data:\n  value: ${unset:=fallback}")
	noVariables.content, noVariables.variables = "{type: kustomize, kustomize: {postBuild: {}}}", nil
	assert.Equal(t, "${unset:=fallback}", noVariables.query(t, "{..value}"))

	changed := withVariables("a", "")
	changed.variables[1]["password"] = "other"
	assert.NotEqual(t, withVariables("a", "").plan(t).ExtraDigest, changed.plan(t).ExtraDigest)
	changed.variables[0]["not-a-name"] = ""
	changed.requireError(t, `the key "not-a-name" of ConfigMap "plain" must be a variable name`)
}

func TestPostBuildKeepsSecretsOutOfMessages(t *testing.T) {
	const marker = `{..convoy\.kumodo\.io/secret-variables}`
	assert.Equal(t, "true", withVariables("a", "data:\n  value: ${password}").query(t, marker))
	assert.Empty(t, withVariables("a-${inline}", "").query(t, marker))
	withVariables("a-${password^^}", "").requireError(t, "the variable password comes from a Secret")

	_, err := withVariables("a", "data:\n  value: ${broken}").try(t)
	require.ErrorContains(t, err, "invalid YAML")
	assert.NotContains(t, err.Error(), "hunter2")
}
