package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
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

func TestEitherVerbOnTheSubresourceLetsAnEditorChangeHooks(t *testing.T) {
	a := newApp(t)
	for _, verb := range []string{"update", "patch"} {
		a.Grant(verb, harness.Rule(group, "releases/lifecycle", verb), harness.Rule(group, "releases", "create"))
		require.NoError(t, clientOf(a, verb).Create(t.Context(), manual(a.Named(verb), preSync("first"))))
	}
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
	asEditor := clientOf(a, editor)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{stuck("migrate")}}))
	run := a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed).Reference()
	forge := func(release *core.Release) *core.Release {
		release.Status = core.ReleaseStatus{Requests: []core.Request{{ID: 1, Action: core.ActionSkip, User: "administrator", Run: &run}}}
		release.ResourceVersion = ""
		return release
	}

	require.ErrorContains(t, asEditor.Status().Update(t.Context(), forge(a.Release())), "forbidden")
	skip := toJSON(core.HookAction{Spec: core.HookActionSpec{Action: core.ActionSkip, Run: run}})
	isRefused(a, "Forbidden", skip, "create", "--raw="+pathOf(a, "hookaction"), "--filename=-", "--as="+editor)

	updated, created := forge(a.Release()), forge(manual(a.Named("other"), preSync()))
	require.NoError(t, asEditor.Update(t.Context(), updated))
	require.NoError(t, asEditor.Create(t.Context(), created))
	assert.Zero(t, created.Status)
	assert.Empty(t, a.Release().Status.Requests)
	assert.Len(t, updated.Status.Lifecycle.PreSync, 1)

	// An editor's request for a sync runs every hook, whatever its body claims.
	isRefused(a, "Forbidden", `{"spec": {"noHooks": true}}`, "create", "--raw="+pathOf(a, "sync"), "--filename=-", "--as="+editor)
	claimed := forge(&core.Release{}).Status.Requests[0]
	claimed.Sync, claimed.ManifestsIn = &core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: true}}, "another"
	claim := `{"status": ` + toJSON(claimed) + `}`
	succeeds(a, claim, "create", "--raw="+pathOf(a, "sync"), "--filename=-", "--as="+editor)
	release := a.Await("the hook to block sync 2", func(release *core.Release) bool {
		return protocol.CurrentSync(release).Number == 2 && harness.Condition(release, core.ConditionApplied).Reason == core.ReasonHookFailed
	})
	require.Len(t, release.Status.Requests, 1)
	request := release.Status.Requests[0]
	assert.Equal(t, core.Request{ID: 1, Action: core.ActionSync, User: editor, RequestedAt: request.RequestedAt}, request)
	assert.Empty(t, a.Value("config"))
}

func TestNotEvenTheStatusSubresourceWritesRequests(t *testing.T) {
	a := newApp(t)
	release := createAtRest(a, preSync())
	release.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync, User: "administrator"}}
	require.NoError(t, a.Client.Status().Update(t.Context(), release))
	assert.Empty(t, a.Release().Status.Requests)
}

func only(name string, rule rbacv1.PolicyRule) rbacv1.PolicyRule {
	rule.ResourceNames = []string{name}
	return rule
}

func TestPointingAClusterAtAServiceAccountTakesTheRightToImpersonateIt(t *testing.T) {
	a := newApp(t)
	a.Grant(editor, only("own", harness.Rule("", "serviceaccounts", "impersonate")), harness.Rule(group, "clusters", "create", "update"))
	asEditor := clientOf(a, editor)
	cluster := func(name, account string) *core.Cluster {
		return &core.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name},
			Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: account},
		}
	}
	const deployer = "ServiceAccount convoy-system/convoy-deployer in a Cluster requires permission to impersonate"
	require.ErrorContains(t, asEditor.Create(t.Context(), cluster("new", "")), deployer)
	require.ErrorContains(t, asEditor.Create(t.Context(), cluster("new", "other")), a.Namespace+"/other in a Cluster requires permission to impersonate")
	require.NoError(t, asEditor.Create(t.Context(), cluster("new", "own")))
	require.ErrorContains(t, asEditor.Update(t.Context(), cluster("new", "")), deployer)
	require.NoError(t, asEditor.Update(t.Context(), cluster(harness.ClusterName, "")), "the identity stays as it was")
}

func TestSendingASecretToASourceTakesTheRightToGetIt(t *testing.T) {
	a := newApp(t)
	a.Grant(editor, only("own", harness.Rule("", "secrets", "get")), harness.Rule(source.SchemeGroupVersion.Group, "gitrepositories", "create", "update"))
	asEditor := clientOf(a, editor)
	repository := func(name, secret string, change func(*source.GitRepositorySpec)) *source.GitRepository {
		spec := source.GitRepositorySpec{URL: a.GitURL + "/private", Auth: source.Auth{
			Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: source.KeyReference{Name: secret, Key: "token"}},
		}}
		change(&spec)
		return &source.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name}, Spec: spec}
	}
	asIs := func(*source.GitRepositorySpec) {}
	const refusal = `sending Secret "other" to a source requires permission to get it`
	require.NoError(t, asEditor.Create(t.Context(), repository("own", "own", asIs)))
	require.ErrorContains(t, asEditor.Create(t.Context(), repository("other", "other", asIs)), refusal)

	a.Create(repository("other", "other", asIs))
	for _, change := range []func(*source.GitRepositorySpec){
		func(spec *source.GitRepositorySpec) { spec.URL += "-copy" },
		func(spec *source.GitRepositorySpec) { spec.TLS.InsecureSkipVerify = true },
		func(spec *source.GitRepositorySpec) { spec.Auth.Token.TokenRef.Key = "another" },
		func(spec *source.GitRepositorySpec) {
			spec.Auth = source.Auth{Type: source.AuthBasic, Basic: &source.BasicAuth{Username: "reader", PasswordRef: spec.Auth.Token.TokenRef}}
		},
	} {
		require.ErrorContains(t, asEditor.Update(t.Context(), repository("other", "other", change)), refusal)
	}
	require.NoError(t, asEditor.Update(t.Context(), repository("other", "other", func(spec *source.GitRepositorySpec) { spec.MinSyncInterval = &metav1.Duration{} })))
}
