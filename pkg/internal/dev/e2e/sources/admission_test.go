package sources

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const asEditor = "--as=editor"

// grantEditor lets the editor write sources and Releases, and get the Secret own.
func grantEditor(a *harness.App) {
	own := harness.Rule("", "secrets", "get")
	own.ResourceNames = []string{"own"}
	a.Grant("editor", own, harness.Rule(source.GroupName, "*", "*"), harness.Rule(core.SchemeGroupVersion.Group, "*", "*"))
}

func TestSendingASecretToAnyKindOfSourceTakesTheRightToGetIt(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	// Nothing is sent to the hosts, as the Secret does not exist.
	const key, refusal = "{name: other, key: k}", `sending Secret "other" to a source requires permission to get it`
	for kind, test := range map[string]struct{ spec, redirecting string }{
		"GitRepository": {`url: "git@127.0.0.1:a", auth: {type: sshKey, sshKey: {sshKeyRef: ` + key + ", knownHostsRef: {name: a, key: k}}}", `"auth": {"sshKey": {"knownHostsRef": {"name": "b"}}}`},
		"HelmRegistry":  {`url: "https://127.0.0.1", auth: {type: token, token: {tokenRef: ` + key + "}}", `"passCredentials": true`},
		"OCIRegistry":   {`url: "oci://127.0.0.1", auth: {type: dockerConfig, dockerConfig: {secretRef: ` + key + "}}", `"plainHTTP": true`},
	} {
		output, _ := a.KubectlWith("---\n"+sourceManifest(kind, "private", test.spec), "create", asEditor, "--filename=-")
		assert.Contains(t, output, refusal, kind)
		putSource(a, kind, "private", "%s", test.spec)
		output, _ = a.Kubectl("patch", asEditor, kind, "private", "--type=merge", `--patch={"spec": {`+test.redirecting+"}}")
		assert.Contains(t, output, refusal, kind)
		a.MustKubectl("patch", asEditor, kind, "private", "--type=merge", `--patch={"spec": {"interval": "1h"}}`)
	}
}

func TestRenderingWithASecretTakesTheRightToGetIt(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	create(a, withValues(secretLayer))
	edit := func(merge string, args ...string) string {
		body, err := yaml.YAMLToJSON([]byte(merge))
		require.NoError(t, err)
		output, _ := a.Kubectl(append(args, "patch", asEditor, "release", a.Name, "--type=merge", "--patch="+string(body))...)
		return output
	}
	const refusal = "requires permission to get it"
	mutations := func(name string) string {
		return "mutations: [{type: goTemplate, from: {kind: Secret, name: " + name + ", path: k}}]"
	}
	assert.Contains(t, edit("spec: {"+withValues("{type: secret, secret: {name: other}}")+"}"), `rendering with Secret "other" `+refusal)
	assert.Contains(t, edit("spec: {"+withValues("{type: secret, secret: {name: values, key: another}}")+"}"), refusal)
	assert.Contains(t, edit("spec: {additional: [{source: "+ownFiles+", "+withValues("{type: secret, secret: {name: other}}")+"}]}"), refusal)
	assert.Contains(t, edit(mutations("other")), refusal)
	assert.Contains(t, edit(mutations("other"), "--subresource=mutations"), refusal)

	assert.Contains(t, edit(mutations("own"), "--subresource=mutations"), "patched")
	assert.Contains(t, edit("spec: {"+withValues("{type: secret, secret: {name: own}}, "+secretLayer)+"}"), "patched", "the other layer was there")
}

func TestASourceThatCannotWorkIsRefusedWithItsField(t *testing.T) {
	a := newApp(t)
	for _, test := range []struct{ kind, spec, want string }{
		{"GitRepository", `url: "/srv/git/a"`, "spec.url: Invalid value: must be an http, https or ssh URL"},
		{"GitRepository", `url: "git@127.0.0.1:a"`, "must be sshKey"},
		{"GitRepository", `url: "ssh://127.0.0.1/a", auth: {type: sshKey, sshKey: {sshKeyRef: {name: a, key: k}}}`, "knownHostsRef"},
		{"GitRepository", `url: "https://ann:` + marker + `@localhost/a"`, `host "localhost" is not allowed`},
		{"HelmRegistry", `url: "oci://127.0.0.1/charts"`, "for an oci URL, create an OCIRegistry instead"},
		{"HelmRegistry", `url: "https://127.0.0.1", auth: {type: dockerConfig}`, `spec.auth.type: Unsupported value: "dockerConfig"`},
		{"OCIRegistry", `url: "oci://ann:` + marker + `@127.0.0.1"`, "with no credentials"},
		{"OCIRegistry", `url: "oci://127.0.0.1/web:1.0.0"`, "and no tag"},
		{"OCIRegistry", `url: "oci://127.0.0.1", defaultContentType: tar`, "spec.defaultContentType"},
	} {
		output, _ := a.KubectlWith("---\n"+sourceManifest(test.kind, "bad", test.spec), "create", "--dry-run=server", "--validate=false", "--filename=-")
		assert.Contains(t, output, test.want)
		assert.NotContains(t, output, marker)
	}
	for spec, want := range map[string]string{
		"source: {type: helmRegistry, helmRegistry: {name: a, chart: {name: a, version: latest}}}":  "spec.source.helmRegistry.chart.version",
		`source: {type: ociRegistry, ociRegistry: {name: a, artifact: {name: "../a"}}}`:             "spec.source.ociRegistry.artifact.name",
		`source: {type: ociRegistry, ociRegistry: {name: a, artifact: {name: a, version: "a:b"}}}`:  "must be a tag, a digest or a range",
		"source: {type: gitRepository, gitRepository: {name: a, ref: {branch: a, revision: main}}}": "set at most one",
	} {
		require.ErrorContains(t, a.Client.Create(t.Context(), newRelease(a, spec)), want)
	}
}
