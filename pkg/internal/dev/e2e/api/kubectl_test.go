package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// write is a kubectl command after which the Release has exactly one preSync hook. The field hook is the name of that hook.
type write struct {
	hook, input string
	args        []string
}

func allWriteCommands() []write {
	patch := func(args ...string) []string { return append([]string{"patch", "release", "app"}, args...) }
	return []write{
		{"merge", "", patch("--type=merge", lifecyclePatch(preSync("merge")))},
		{"json", "", patch("--type=json", `--patch=[{"op": "replace", "path": "/lifecycle/preSync/0/name", "value": "json"}]`)},
		{"strategic", "", patch("--type=strategic", lifecyclePatch(preSync("strategic")))},
		{"replace", lifecycleFile(preSync("replace")), []string{"replace", "--filename=-"}},
		{"apply", lifecycleFile(preSync("apply")), []string{"apply", "--server-side", "--force-conflicts", "--filename=-"}},
	}
}

func checkReadingAndWritingHooks(a *harness.App, flags ...string) {
	t, before := a.T, createIdle(a, preSync("first"))
	flags = append(flags, lifecycleSubresource)

	var read core.Release
	require.NoError(t, yaml.UnmarshalStrict([]byte(a.MustKubectl(append([]string{"get", "release", "app", "--output=yaml"}, flags...)...)), &read))
	assert.Equal(t, "Release", read.Kind)
	assert.Equal(t, []any{before.Lifecycle, before.Spec, before.Status}, []any{read.Lifecycle, read.Spec, read.Status})

	for _, write := range allWriteCommands() {
		assert.NotContains(t, requireAccepted(a, write.input, append(write.args, flags...)...), "Warning")
		assert.Equal(t, []string{write.hook}, namesOf(awaitIdle(a).Lifecycle.PreSync))
	}
	output, err := kubectlEdit(a, "s/name: apply$/name: edit/", flags...)
	require.NoError(t, err, output)

	after := a.Release()
	assert.Equal(t, []string{"edit"}, namesOf(after.Lifecycle.PreSync))
	assert.Equal(t, before.Spec, after.Spec)
	assert.EqualValues(t, 1, after.Generation)
}

func TestAnAdministratorReadsAndWritesHooksWithEachKubectlVerb(t *testing.T) {
	checkReadingAndWritingHooks(newApp(t))
}

func TestPermissionOnTheSubresourceIsEnoughForEachKubectlVerb(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	checkReadingAndWritingHooks(a, "--as="+hookOwner)

	requireRejected(a, "Forbidden", "", "get", "release", "app", "--as="+hookOwner)
	requireRejected(a, "Forbidden", toJSON(manualRelease(a, preSync())), "replace", "--raw="+subresourcePath(a, ""), "--filename=-", "--as="+hookOwner)
}

func TestADryRunReturnsTheResultAndStoresNothing(t *testing.T) {
	a := newApp(t)
	before := createIdle(a, preSync("first"))
	for _, write := range allWriteCommands() {
		answer := requireAccepted(a, write.input, append(write.args, lifecycleSubresource, "--dry-run=server", "--output=jsonpath={.lifecycle.preSync[*].name}")...)
		assert.Equal(t, write.hook, answer)
	}
	assert.Equal(t, before, a.Release())
}

func TestAnUnknownFieldCausesAnErrorOrAWarning(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	before := createIdle(a, preSync("first"))
	file := `{"apiVersion": "core.convoy.kumodo.io/v1alpha1", "kind": "Release", "metadata": {"name": "app"}, "lifecycle": {"preSink": []}}`
	flags := []string{"--filename=-", lifecycleSubresource, "--as=" + hookOwner}

	requireRejected(a, `unknown field "lifecycle.preSink"`, file, append([]string{"replace"}, flags...)...)
	requireRejected(a, ".lifecycle.preSink: field not declared", file, append([]string{"apply", "--server-side"}, flags...)...)
	assert.Contains(t, a.MustKubectl("patch", "release", "app", lifecycleSubresource, `--patch={"lifecycle": {"preSink": []}}`), `Warning: unknown field "lifecycle.preSink"`)
	assert.Equal(t, before, a.Release())
}

func TestAWriteWithAnOldResourceVersionIsAConflict(t *testing.T) {
	a := newApp(t)
	old := createIdle(a, preSync("first"))
	a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync("second") })

	stale := manualRelease(a, preSync("stale"))
	stale.ResourceVersion = old.ResourceVersion
	for _, args := range [][]string{
		{"replace", "--filename=-"},
		{"apply", "--server-side", "--force-conflicts", "--filename=-"},
		{"patch", "release", "app", "--type=merge", "--patch=" + toJSON(stale)},
	} {
		requireRejected(a, "the object has been modified", toJSON(stale), append(args, lifecycleSubresource)...)
	}
	assert.Equal(t, []string{"second"}, namesOf(a.Release().Lifecycle.PreSync))
}

func TestAuthCanIDistinguishesTheSubresourceFromTheRelease(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	grantEditor(a)
	canPatch := func(user string, flags ...string) string {
		// The error is ignored, because kubectl exits with 1 when the answer is no.
		answer, _ := a.Kubectl(append([]string{"auth", "can-i", "patch", "releases", "--as=" + user}, flags...)...)
		return answer
	}
	assert.Equal(t, "yes\n", canPatch(hookOwner, lifecycleSubresource))
	assert.Equal(t, "no\n", canPatch(hookOwner))
	assert.Equal(t, "no\n", canPatch(editor, lifecycleSubresource))
	assert.Equal(t, "yes\n", canPatch(editor))
}
