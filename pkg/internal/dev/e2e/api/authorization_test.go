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
	lacksLifecycle  = "requires permission to update or patch releases/lifecycle"
	lacksHookAction = "requires permission to create releases/hookaction"
)

func TestAnEditorCannotChangeHooksThroughTheRelease(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	as := "--as=" + editor
	isRefused(a, lacksLifecycle, toJSON(manual(a, preSync("first"))), "create", "--filename=-", as)
	isRefused(a, lacksLifecycle, toJSON(manual(a, preSync("first"))), "apply", "--server-side", "--filename=-", as)
	before := createAtRest(a, preSync("first"))

	for _, write := range everyWrite() {
		isRefused(a, lacksLifecycle, toJSON(manual(a, preSync(write.hook))), append(write.args, as)...)
	}
	isRefused(a, lacksLifecycle, toJSON(manual(a, preSync())), "replace", "--filename=-", as)
	isRefused(a, lacksLifecycle, "", "patch", "release", "app", `--patch={"lifecycle": null}`, as)
	isRefused(a, "Forbidden", lifecycleFile(preSync()), "replace", "--raw="+pathOf(a, "lifecycle"), "--filename=-", as)
	assert.Equal(t, before, a.Release())

	// The same hooks, without their defaults, are no change.
	same := manual(a, preSync("first"))
	same.Spec.Suspend = true
	succeeds(a, toJSON(same), "apply", "--filename=-", as)
	assert.True(t, a.Release().Spec.Suspend)
}

func TestAnEditorCannotTakeOffTheFinalizerThatDeleteHooksNeed(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	asEditor := clientOf(a, editor)
	file := manual(a, core.ReleaseLifecycle{PreDelete: hooks{stuck("backup")}})
	file.Spec.SyncPolicy.Automatic = true
	a.Create(file.DeepCopy())
	a.AwaitReady(1)
	patch := func(patchType types.PatchType, body string, options ...client.PatchOption) error {
		return asEditor.Patch(t.Context(), file.DeepCopy(), client.RawPatch(patchType, []byte(body)), append(options, client.FieldOwner(editor))...)
	}
	// An apply takes off only what its manager alone has owned.
	withFinalizer := file.DeepCopy()
	withFinalizer.Finalizers = []string{core.Finalizer}
	require.NoError(t, patch(types.ApplyPatchType, toJSON(withFinalizer), client.ForceOwnership))

	tryAll := func() {
		for _, err := range []error{
			patch(types.MergePatchType, `{"metadata": {"finalizers": null}}`),
			patch(types.JSONPatchType, `[{"op": "remove", "path": "/metadata/finalizers"}]`),
			patch(types.StrategicMergePatchType, `{"metadata": {"$deleteFromPrimitiveList/finalizers": ["`+core.Finalizer+`"]}}`),
			patch(types.MergePatchType, `{"metadata": {"finalizers": null}, "lifecycle": null, "status": null}`),
			patch(types.ApplyPatchType, toJSON(file), client.ForceOwnership),
			asEditor.Update(t.Context(), file.DeepCopy()),
		} {
			require.ErrorContains(t, err, lacksHookAction)
		}
		assert.Equal(t, []string{core.Finalizer}, a.Release().Finalizers)
	}
	tryAll()
	a.MustKubectl("delete", "release", "app", "--force", "--grace-period=0", "--wait=false", "--as="+editor)
	a.AwaitState(core.PhasePreDelete, "backup", core.HookFailed)
	tryAll()

	a.Grant("operator", harness.Rule(group, "releases/hookaction", "create"), harness.Rule(group, "releases", "get", "patch"))
	a.MustKubectl("patch", "release", "app", "--type=merge", `--patch={"metadata": {"finalizers": null}}`, "--as=operator")
	a.AwaitGone()
}

func TestAnEditorCannotWriteTheStatusOrPassABlockingHook(t *testing.T) {
	a := newApp(t)
	grantEditor(a)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{stuck("migrate")}}))
	run := a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed).Reference()

	require.ErrorContains(t, clientOf(a, editor).Status().Update(t.Context(), a.Release()), "forbidden")
	skip := toJSON(core.HookAction{Spec: core.HookActionSpec{Action: core.ActionSkip, Run: run}})
	isRefused(a, "Forbidden", skip, "create", "--raw="+pathOf(a, "hookaction"), "--filename=-", "--as="+editor)

	// An editor may request a sync, but only a sync that runs every hook.
	isRefused(a, "Forbidden", `{"spec": {"noHooks": true}}`, "create", "--raw="+pathOf(a, "sync"), "--filename=-", "--as="+editor)
	succeeds(a, "{}", "create", "--raw="+pathOf(a, "sync"), "--filename=-", "--as="+editor)
	release := a.Await("the hook to block sync 2", func(release *core.Release) bool {
		return protocol.CurrentSync(release).Number == 2 && harness.Condition(release, core.ConditionApplied).Reason == core.ReasonHookFailed
	})
	require.Len(t, release.Status.Requests, 1)
	request := release.Status.Requests[0]
	assert.Equal(t, core.Request{ID: 1, Action: core.ActionSync, User: editor, RequestedAt: request.RequestedAt}, request)
	assert.Empty(t, a.Value("config"))
}

func TestSendingASecretToASourceTakesTheRightToGetIt(t *testing.T) {
	a := newApp(t)
	getOwnSecret := harness.Rule("", "secrets", "get")
	getOwnSecret.ResourceNames = []string{"own"}
	a.Grant(editor, getOwnSecret, harness.Rule(source.SchemeGroupVersion.Group, "gitrepositories", "create"))
	createWithSecret := func(secret string) error {
		return clientOf(a, editor).Create(t.Context(), &source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: secret},
			Spec: source.GitRepositorySpec{URL: a.GitURL + "/private", Auth: source.Auth{
				Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: source.KeyReference{Name: secret, Key: "token"}},
			}},
		})
	}
	require.NoError(t, createWithSecret("own"))
	require.ErrorContains(t, createWithSecret("other"), `sending Secret "other" to a source requires permission to get it`)
}
