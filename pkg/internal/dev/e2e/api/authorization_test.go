package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	lifecycleDenied  = "requires permission to update or patch releases/lifecycle"
	hookActionDenied = "requires permission to create releases/hookaction"
)

func TestAnEditorCannotChangeHooksThroughTheRelease(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	as := "--as=" + editor
	requireRejected(a, lifecycleDenied, toJSON(manualRelease(a, preSync("first"))), "create", "--filename=-", as)
	requireRejected(a, lifecycleDenied, toJSON(manualRelease(a, preSync("first"))), "apply", "--server-side", "--filename=-", as)
	before := createIdle(a, preSync("first"))

	for _, write := range allWriteCommands() {
		requireRejected(a, lifecycleDenied, toJSON(manualRelease(a, preSync(write.hook))), append(write.args, as)...)
	}
	requireRejected(a, lifecycleDenied, toJSON(manualRelease(a, preSync())), "replace", "--filename=-", as)
	requireRejected(a, lifecycleDenied, "", "patch", "release", "app", `--patch={"lifecycle": null}`, as)
	requireRejected(a, "Forbidden", lifecycleFile(preSync()), "replace", "--raw="+subresourcePath(a, "lifecycle"), "--filename=-", as)
	assert.Equal(t, before, a.Release())

	// Applying the same hooks without their default values is not a change.
	same := manualRelease(a, preSync("first"))
	same.Spec.Suspend = true
	requireAccepted(a, toJSON(same), "apply", "--filename=-", as)
	assert.True(t, a.Release().Spec.Suspend)
}

func TestAnEditorCannotRemoveTheFinalizerOfAReleaseWithDeleteHooks(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	asEditor := clientAs(a, editor)
	file := manualRelease(a, core.ReleaseLifecycle{PreDelete: hooks{failingGate("backup")}})
	file.Spec.SyncPolicy.Automatic = true
	a.Create(file.DeepCopy())
	a.AwaitReady(1)
	patch := func(patchType types.PatchType, body string, options ...client.PatchOption) error {
		return asEditor.Patch(t.Context(), file.DeepCopy(), client.RawPatch(patchType, []byte(body)), append(options, client.FieldOwner(editor))...)
	}
	// Server-side apply removes a finalizer only if no other field manager owns it, so first make the editor its owner.
	withFinalizer := file.DeepCopy()
	withFinalizer.Finalizers = []string{core.Finalizer}
	require.NoError(t, patch(types.ApplyPatchType, toJSON(withFinalizer), client.ForceOwnership))

	checkRemovalIsDenied := func() {
		for _, err := range []error{
			patch(types.MergePatchType, `{"metadata": {"finalizers": null}}`),
			patch(types.JSONPatchType, `[{"op": "remove", "path": "/metadata/finalizers"}]`),
			patch(types.StrategicMergePatchType, `{"metadata": {"$deleteFromPrimitiveList/finalizers": ["`+core.Finalizer+`"]}}`),
			patch(types.MergePatchType, `{"metadata": {"finalizers": null}, "lifecycle": null, "status": null}`),
			patch(types.ApplyPatchType, toJSON(file), client.ForceOwnership),
			asEditor.Update(t.Context(), file.DeepCopy()),
		} {
			require.ErrorContains(t, err, hookActionDenied)
		}
		assert.Equal(t, []string{core.Finalizer}, a.Release().Finalizers)
	}
	checkRemovalIsDenied()
	a.MustKubectl("delete", "release", "app", "--force", "--grace-period=0", "--wait=false", "--as="+editor)
	a.AwaitState(core.PhasePreDelete, "backup", core.HookFailed)
	checkRemovalIsDenied()

	a.Grant("operator", harness.Rule(group, "releases/hookaction", "create"), harness.Rule(group, "releases", "get", "patch"))
	a.MustKubectl("patch", "release", "app", "--type=merge", `--patch={"metadata": {"finalizers": null}}`, "--as=operator")
	a.AwaitDeleted()
}

func TestAnEditorCannotWriteTheStatusOrBypassAGate(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{failingGate("migrate")}}))
	run := a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed).Reference()

	require.ErrorContains(t, clientAs(a, editor).Status().Update(t.Context(), a.Release()), "forbidden")
	skip := toJSON(core.HookAction{Spec: core.HookActionSpec{Action: core.ActionSkip, Run: run}})
	requireRejected(a, "Forbidden", skip, "create", "--raw="+subresourcePath(a, "hookaction"), "--filename=-", "--as="+editor)

	// An editor may request a sync, but only a sync that runs every hook.
	requireRejected(a, "Forbidden", `{"spec": {"noHooks": true}}`, "create", "--raw="+subresourcePath(a, "sync"), "--filename=-", "--as="+editor)
	requireAccepted(a, "{}", "create", "--raw="+subresourcePath(a, "sync"), "--filename=-", "--as="+editor)
	release := a.Await("the hook to block sync 2", func(release *core.Release) bool {
		return protocol.CurrentSync(release).Number == 2 && harness.Condition(release, core.ConditionApplied).Reason == core.ReasonHookFailed
	})
	require.Len(t, release.Status.Requests, 1)
	request := release.Status.Requests[0]
	assert.Equal(t, core.Request{ID: 1, Action: core.ActionSync, User: editor, RequestedAt: request.RequestedAt}, request)
	assert.Empty(t, a.ConfigMapValue("config"))
}

func TestUsingASecretInASourceRequiresPermissionToGetIt(t *testing.T) {
	a := newApp(t)
	getOwnSecret := harness.Rule("", "secrets", "get")
	getOwnSecret.ResourceNames = []string{"own"}
	a.Grant(editor, getOwnSecret, harness.Rule(source.SchemeGroupVersion.Group, "gitrepositories", "create"))
	createWithSecret := func(secret string) error {
		return clientAs(a, editor).Create(t.Context(), &source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: secret},
			Spec: source.GitRepositorySpec{URL: a.GitURL + "/private", Auth: source.Auth{
				Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: source.KeyReference{Name: secret, Key: "token"}},
			}},
		})
	}
	require.NoError(t, createWithSecret("own"))
	require.ErrorContains(t, createWithSecret("other"), `sending Secret "other" to a source requires permission to get it`)
}
