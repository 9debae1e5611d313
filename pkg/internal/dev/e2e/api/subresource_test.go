package api

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheSubresourceStaysWritableDuringDeletion(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: hooks{stuck("backup")}}))
	a.AwaitReady(1)
	a.Delete()
	a.AwaitState(core.PhasePreDelete, "backup", core.HookFailed)

	a.MustKubectl("patch", "release", "app", onLifecycle, "--as="+hookOwner, "--type=json",
		`--patch=[{"op": "replace", "path": "/lifecycle/preDelete/0/onFailure", "value": "Continue"}]`)
	a.AwaitGone()
}

func TestAWriteToTheSubresourceKeepsAllButTheHooks(t *testing.T) {
	a := newApp(t)
	cluster := &core.Cluster{}
	require.True(t, a.Exists(harness.ClusterName, cluster))
	release := manual(a, preSync("first"))
	release.Labels, release.Annotations = map[string]string{"team": "shop"}, map[string]string{"note": "kept"}
	release.OwnerReferences = []metav1.OwnerReference{{APIVersion: release.APIVersion, Kind: "Cluster", Name: cluster.Name, UID: cluster.UID}}
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, WaveStrategy: &core.WaveStrategy{Wave: 1}}}
	a.Create(release)

	for i, patchType := range []types.PatchType{"", types.MergePatchType, types.StrategicMergePatchType, types.ApplyPatchType} {
		before := atRest(a)
		body := manual(a, preSync(fmt.Sprint("hook", i)))
		body.Labels, body.Annotations = map[string]string{"team": "other"}, map[string]string{"note": "changed"}
		body.Finalizers, body.Generation = []string{"example.com/other"}, 7
		body.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "other", UID: "other"}}
		body.Mutations = []core.Mutation{{Type: "unknown"}}
		body.Spec.Suspend, body.Spec.ClusterRef.Name, body.Status.ObservedGeneration = true, "other", 7
		wanted := namesOf(body.Lifecycle.PreSync)

		if writer := a.Client.SubResource("lifecycle"); patchType == "" {
			require.NoError(t, writer.Update(t.Context(), body))
		} else {
			options := []client.SubResourcePatchOption{client.FieldOwner("hooks")}
			if patchType == types.ApplyPatchType {
				options = append(options, client.ForceOwnership)
			}
			patch := client.RawPatch(patchType, []byte(toJSON(body)))
			body = manual(a, preSync())
			require.NoError(t, writer.Patch(t.Context(), body, patch, options...))
		}

		assert.Equal(t, wanted, namesOf(body.Lifecycle.PreSync), patchType)
		assert.Equal(t, ownedByOthers(before), ownedByOthers(body), patchType)
		body.TypeMeta, body.Lifecycle, body.ResourceVersion, body.ManagedFields = before.TypeMeta, before.Lifecycle, before.ResourceVersion, before.ManagedFields
		body.Annotations[core.AnnotationReconcileRequestedAt] = stampOf(before)
		assert.Equal(t, before, body, patchType)
	}
}

func TestEitherRouteStampsAChangeOfHooksAndTheExecutorEchoesIt(t *testing.T) {
	a := newApp(t)
	assert.Empty(t, stampOf(createAtRest(a, preSync())))

	stamp := stampOf(a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync("first") }))
	require.NotEmpty(t, stamp)
	assert.Equal(t, stamp, atRest(a).Status.LastHandledReconcileAt)

	a.MustKubectl("annotate", "release", "app", "--overwrite", core.AnnotationReconcileRequestedAt+"=by-hand")
	release := atRest(a)
	assert.Equal(t, "by-hand", release.Status.LastHandledReconcileAt)
	assert.Nil(t, release.Status.LastAttempted, "a stamp is no approval")
	assert.EqualValues(t, 1, release.Generation)
}

func TestAWriteThatChangesNothingStoresNothing(t *testing.T) {
	a := newApp(t)
	// The file leaves out the defaults, the stamp and the finalizer, all of which the server adds.
	whole, bare := toJSON(manual(a, preSync("first"))), lifecycleFile(preSync("first"))
	apply := []string{"apply", "--server-side", "--force-conflicts", "--filename=-"}
	succeeds(a, whole, apply...)
	stamp := stampOf(atRest(a))

	for _, write := range []write{
		{input: whole, args: apply},
		{input: whole, args: []string{"replace", "--filename=-"}},
		{input: bare, args: append(apply, onLifecycle)},
		{input: toJSON(manual(a, preSync())), args: apply},
		{input: bare, args: []string{"replace", "--filename=-", onLifecycle}},
		{args: []string{"patch", "release", "app", lifecyclePatch(preSync("first"))}},
		{args: []string{"patch", "release", "app", lifecyclePatch(preSync("first")), onLifecycle}},
	} {
		// The first write may record a new manager.
		succeeds(a, write.input, write.args...)
		before := atRest(a)
		// A manager's time is in seconds, so a write within the same one would hide a change to it.
		now := time.Now().Unix()
		a.Eventually("the next second", func() bool { return time.Now().Unix() > now })
		succeeds(a, write.input, write.args...)
		assert.Equal(t, before, a.Release(), write.args)
		assert.Equal(t, stamp, stampOf(before), write.args)
	}
}

func TestTheSpellingOfInlineValuesDoesNotRaiseTheGeneration(t *testing.T) {
	a := newApp(t)
	release := manual(a, preSync())
	release.Spec.Content = harness.Chart()
	values := `{"zone": "caf\u00e9", "ratio": 1.0, "id": 9007199254740993}`
	release.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: []byte(values)}}}
	a.Create(release)

	// The server decodes such a patch's target, and encodes it again.
	a.MustKubectl("patch", "release", "app", "--type=strategic", lifecyclePatch(preSync("first")))
	release = a.Release()
	assert.EqualValues(t, 1, release.Generation)
	assert.Contains(t, string(release.Spec.Content.Helm.Values[0].Inline.Raw), "9007199254740993")
}

func TestTheServerFillsInAHooksDefaultsAndLeavesItsTemplateAlone(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync())
	template := `"type": "Pod", "podTemplate": {"spec": {"containers": [{"name": "main", "image": "busybox", "resources": {}}]}}`
	defaults := `"weight": 0, "onFailure": "Continue", "cleanup": "Never", `
	for _, route := range [][]string{{onLifecycle}, nil} {
		stored := a.MustKubectl(append([]string{"patch", "release", "app", "--output=jsonpath={.lifecycle}",
			`--patch={"lifecycle": {"preSync": [{"name": "a", ` + template + `}], "postSync": [{"name": "b", ` + template + `}]}}`}, route...)...)
		assert.JSONEq(t, `{"preSync": [{"name": "a", `+defaults+template+`}], "postSync": [{"name": "b", "runAfter": "Applied", `+defaults+template+`}]}`, stored)
		a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync() })
	}
}

func TestAWriteMeantForAnEarlierReleaseOfTheSameNameIsRefused(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync("first"))
	body := manual(a, preSync("second"))
	body.UID = "of-an-earlier-release"

	_, err := a.KubectlWith(toJSON(body), "apply", "--server-side", "--force-conflicts", "--filename=-", onLifecycle)
	require.Error(t, err)
	assert.Equal(t, []string{"first"}, namesOf(a.Release().Lifecycle.PreSync))
}
