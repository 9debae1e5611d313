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
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: hooks{failingGate("backup")}}))
	a.AwaitReady(1)
	a.Delete()
	a.AwaitState(core.PhasePreDelete, "backup", core.HookFailed)

	a.MustKubectl("patch", "release", "app", lifecycleSubresource, "--as="+hookOwner, "--type=json",
		`--patch=[{"op": "replace", "path": "/lifecycle/preDelete/0/onFailure", "value": "Continue"}]`)
	a.AwaitDeleted()
}

func TestAWriteToTheSubresourceChangesOnlyTheHooks(t *testing.T) {
	a := newApp(t)
	cluster := &core.Cluster{}
	require.True(t, a.Exists(harness.ClusterName, cluster))
	release := manualRelease(a, preSync("first"))
	release.Labels, release.Annotations = map[string]string{"team": "shop"}, map[string]string{"note": "kept"}
	release.OwnerReferences = []metav1.OwnerReference{{APIVersion: release.APIVersion, Kind: "Cluster", Name: cluster.Name, UID: cluster.UID}}
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, WaveStrategy: &core.WaveStrategy{Wave: 1}}}
	a.Create(release)

	for i, patchType := range []types.PatchType{"", types.MergePatchType, types.StrategicMergePatchType, types.ApplyPatchType} {
		before := awaitIdle(a)
		body := manualRelease(a, preSync(fmt.Sprint("hook", i)))
		body.Labels, body.Annotations = map[string]string{"team": "other"}, map[string]string{"note": "changed"}
		body.Finalizers, body.Generation = []string{"example.com/other"}, 7
		body.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "other", UID: "other"}}
		body.Mutations = []core.Mutation{{Type: "unknown"}}
		body.Spec.Suspend, body.Spec.ClusterRef.Name, body.Status.ObservedGeneration = true, "other", 7
		want := namesOf(body.Lifecycle.PreSync)

		if writer := a.Client.SubResource("lifecycle"); patchType == "" {
			require.NoError(t, writer.Update(t.Context(), body))
		} else {
			options := []client.SubResourcePatchOption{client.FieldOwner("hooks")}
			if patchType == types.ApplyPatchType {
				options = append(options, client.ForceOwnership)
			}
			patch := client.RawPatch(patchType, []byte(toJSON(body)))
			body = manualRelease(a, preSync())
			require.NoError(t, writer.Patch(t.Context(), body, patch, options...))
		}

		assert.Equal(t, want, namesOf(body.Lifecycle.PreSync), patchType)
		assert.Equal(t, ownersOutsideLifecycle(before), ownersOutsideLifecycle(body), patchType)
		body.TypeMeta, body.Lifecycle, body.ResourceVersion, body.ManagedFields = before.TypeMeta, before.Lifecycle, before.ResourceVersion, before.ManagedFields
		body.Annotations[core.AnnotationReconcileRequestedAt] = reconcileAnnotation(before)
		assert.Equal(t, before, body, patchType)
	}
}

func TestChangingHooksSetsTheReconcileAnnotationForTheExecutor(t *testing.T) {
	a := newApp(t)
	assert.Empty(t, reconcileAnnotation(createIdle(a, preSync())))

	requestedAt := reconcileAnnotation(a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync("first") }))
	require.NotEmpty(t, requestedAt)
	assert.Equal(t, requestedAt, awaitIdle(a).Status.LastHandledReconcileAt)

	a.MustKubectl("annotate", "release", "app", "--overwrite", core.AnnotationReconcileRequestedAt+"=by-hand")
	release := awaitIdle(a)
	assert.Equal(t, "by-hand", release.Status.LastHandledReconcileAt)
	assert.Nil(t, release.Status.LastAttempted, "the reconcile annotation must not start a sync")
	assert.EqualValues(t, 1, release.Generation)
}

func TestAWriteThatChangesNothingStoresNothing(t *testing.T) {
	a := newApp(t)
	// The manifests omit the default values, the reconcile annotation and the finalizer. The server adds all of these.
	complete, onlyHooks := toJSON(manualRelease(a, preSync("first"))), lifecycleFile(preSync("first"))
	apply := []string{"apply", "--server-side", "--force-conflicts", "--filename=-"}
	requireAccepted(a, complete, apply...)
	requestedAt := reconcileAnnotation(awaitIdle(a))

	for _, write := range []write{
		{input: complete, args: apply},
		{input: complete, args: []string{"replace", "--filename=-"}},
		{input: onlyHooks, args: append(apply, lifecycleSubresource)},
		{input: toJSON(manualRelease(a, preSync())), args: apply},
		{input: onlyHooks, args: []string{"replace", "--filename=-", lifecycleSubresource}},
		{args: []string{"patch", "release", "app", lifecyclePatch(preSync("first"))}},
		{args: []string{"patch", "release", "app", lifecyclePatch(preSync("first")), lifecycleSubresource}},
	} {
		// The first write may add a new field manager, so only the second write is checked.
		requireAccepted(a, write.input, write.args...)
		before := awaitIdle(a)
		// The timestamps in managedFields have a resolution of one second, so a change within the same second would be invisible.
		now := time.Now().Unix()
		a.Eventually("the next second", func() bool { return time.Now().Unix() > now })
		requireAccepted(a, write.input, write.args...)
		assert.Equal(t, before, a.Release(), write.args)
		assert.Equal(t, requestedAt, reconcileAnnotation(before), write.args)
	}
}

func TestReformattingInlineValuesDoesNotIncrementTheGeneration(t *testing.T) {
	a := newApp(t)
	release := manualRelease(a, preSync())
	release.Spec.Content = harness.Chart()
	values := `{"zone": "caf\u00e9", "ratio": 1.0, "id": 9007199254740993}`
	release.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: []byte(values)}}}
	a.Create(release)

	// For a strategic merge patch, the server decodes the stored object and encodes it again, which reformats the values.
	a.MustKubectl("patch", "release", "app", "--type=strategic", lifecyclePatch(preSync("first")))
	release = a.Release()
	assert.EqualValues(t, 1, release.Generation)
	assert.Contains(t, string(release.Spec.Content.Helm.Values[0].Inline.Raw), "9007199254740993")
}

func TestTheServerSetsDefaultsInAHookButNotInItsTemplate(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync())
	template := `"type": "Pod", "podTemplate": {"spec": {"containers": [{"name": "main", "image": "busybox", "resources": {}}]}}`
	defaults := `"weight": 0, "onFailure": "Continue", "cleanup": "Never", `
	for _, route := range [][]string{{lifecycleSubresource}, nil} {
		stored := a.MustKubectl(append([]string{"patch", "release", "app", "--output=jsonpath={.lifecycle}",
			`--patch={"lifecycle": {"preSync": [{"name": "a", ` + template + `}], "postSync": [{"name": "b", ` + template + `}]}}`}, route...)...)
		assert.JSONEq(t, `{"preSync": [{"name": "a", `+defaults+template+`}], "postSync": [{"name": "b", "runAfter": "Applied", `+defaults+template+`}]}`, stored)
		a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { *lifecycle = preSync() })
	}
}

func TestAnApplyWithTheUIDOfAnEarlierReleaseIsRejected(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync("first"))
	body := manualRelease(a, preSync("second"))
	body.UID = "of-an-earlier-release"

	_, err := a.KubectlWithInput(toJSON(body), "apply", "--server-side", "--force-conflicts", "--filename=-", lifecycleSubresource)
	require.Error(t, err)
	assert.Equal(t, []string{"first"}, namesOf(a.Release().Lifecycle.PreSync))
}
