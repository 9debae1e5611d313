package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const keepAnnotation = "helm.sh/resource-policy: keep"

// baseConfigMap is an ordinary object that tests leave in the render, because an empty render prunes nothing by default.
var baseConfigMap = harness.ConfigMap("stays", "x")

func TestThePruneDeletesInReverseOrderAndReportsFinalizers(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap+harness.ConfigMap("early", "x")+harness.ConfigMap("late", "x", wave(1)))
	removeFinalizer := addFinalizer(a, "late")
	commit(a, baseConfigMap)
	awaitMessage(a, core.ConditionApplied, core.ReasonProgressing, "late", "which has the finalizers example.com/hold")
	assert.Nil(t, configMap(a, "early").DeletionTimestamp)

	removeFinalizer()
	a.AwaitReady(2)
	assert.Equal(t, []string{"x", "", ""}, []string{a.ConfigMapValue("stays"), a.ConfigMapValue("early"), a.ConfigMapValue("late")})
}

func TestThePruneSkipsKeptObjectsAndObjectsThatTheReleaseDoesNotOwn(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap+harness.ConfigMap("kept", "x", keepAnnotation)+harness.ConfigMap("replaced", "x")+harness.ConfigMap("orphan", "x"), withoutSelfHeal)
	a.MustKubectl("delete", "configmap", "replaced")
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "replaced"}, Data: map[string]string{"value": "by hand"}})
	// The labels alone do not put an object in the inventory.
	copied := configMap(a, "orphan")
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "copy", Labels: copied.Labels, Annotations: copied.Annotations}, Data: copied.Data})

	commit(a, baseConfigMap)
	release := a.AwaitReady(2)
	assert.Equal(t, []string{"x", "by hand", "x", ""}, []string{a.ConfigMapValue("kept"), a.ConfigMapValue("replaced"), a.ConfigMapValue("copy"), a.ConfigMapValue("orphan")})
	assert.Equal(t, metav1.ConditionTrue, harness.Condition(release, core.ConditionInSync).Status)
}

func TestCRDsAndNamespacesArePrunedOnlyIfIncluded(t *testing.T) {
	a := newApp(t)
	crd, ownNamespace := "customresourcedefinition.apiextensions.k8s.io/"+widgets(a), "namespace/"+a.Namespace+"-x"
	remaining := func() []string {
		return strings.Fields(a.MustKubectl("get", crd, ownNamespace, "--ignore-not-found", "--output=name"))
	}
	deploy(a, baseConfigMap+widgetCRD(a)+namespace(a.Namespace+"-x"))
	commit(a, baseConfigMap)
	a.AwaitReady(2)
	assert.Equal(t, []string{crd, ownNamespace}, remaining())

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.IncludeCRDs = true })
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.Equal(t, []string{ownNamespace}, remaining())

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.IncludeNamespaces = true })
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.Empty(t, remaining())
}

func TestChangingTheAPIVersionOfAnObjectDoesNotPruneIt(t *testing.T) {
	a := newApp(t)
	scaler := func(version string) string {
		return "---\n{apiVersion: autoscaling/" + version + ", kind: HorizontalPodAutoscaler, metadata: {name: web}," +
			" spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n"
	}
	var before, after autoscalingv2.HorizontalPodAutoscaler
	deploy(a, scaler("v1"))
	require.True(t, a.Exists("web", &before))
	commit(a, scaler("v2"))
	a.AwaitReady(2)
	require.True(t, a.Exists("web", &after))
	assert.Equal(t, before.UID, after.UID)

	commit(a, baseConfigMap)
	a.AwaitReady(3)
	assert.False(t, a.Exists("web", &after))
}

func TestAnEmptyRenderPrunesOnlyIfAllowed(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "x"))
	commit(a)
	assert.Equal(t, core.ReasonOutOfSync, harness.Condition(a.AwaitReady(2), core.ConditionInSync).Reason)
	assert.Equal(t, "x", a.ConfigMapValue("config"))

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.AllowEmpty = true })
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.Empty(t, a.ConfigMapValue("config"))
}

func TestWithoutPruningAnOrphanStaysUntilTheReleaseIsDeleted(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap+harness.ConfigMap("orphan", "x"), func(release *core.Release) { release.Spec.SyncPolicy.Prune.Orphaned = false })
	commit(a, baseConfigMap)
	a.AwaitReady(2)
	commit(a, harness.ConfigMap("stays", "y"))
	release := a.AwaitReady(3)
	assert.EqualValues(t, 1, release.Status.Objects.Orphaned)
	assert.Equal(t, core.ReasonOutOfSync, harness.Condition(release, core.ConditionInSync).Reason)
	assert.Equal(t, "x", a.ConfigMapValue("orphan"))

	a.Delete()
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("orphan"))
}

func TestAnotherReleasesObjectIsNeitherAdoptedNorDeleted(t *testing.T) {
	owner := newApp(t)
	deploy(owner, harness.ConfigMap("shared", "the owner's"))
	before := configMap(owner, "shared")
	other := owner.Named("other")
	other.Commit(files{"other/all.yaml": harness.ConfigMap("shared", "the other's")})
	fromOtherDirectory := func(release *core.Release) { release.Spec.Content.Manifests.Paths = []string{"other"} }

	create(other, fromOtherDirectory)
	awaitMessage(other, core.ConditionApplied, core.ReasonDryRunFailed, "shared", owner.Namespace+"/app")
	other.Delete()
	other.AwaitDeleted()
	assert.Equal(t, before, configMap(owner, "shared"))

	create(other, fromOtherDirectory, quickRetries)
	other.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)
	commit(owner, baseConfigMap)
	other.AwaitReady(1)
	assert.Equal(t, "the other's", other.ConfigMapValue("shared"))
}

func TestANamespaceAndACRDStayWhileTheyContainAKeptObjectThatNoReleaseOwns(t *testing.T) {
	a := newApp(t)
	inner := *a
	inner.Namespace += "-x"
	crdAndNamespace := widgetCRD(a) + namespace(inner.Namespace)
	deploy(a, baseConfigMap+crdAndNamespace, func(release *core.Release) {
		release.Spec.SyncPolicy.Prune.IncludeCRDs, release.Spec.SyncPolicy.Prune.IncludeNamespaces = true, true
	})
	output, err := inner.KubectlWithInput(harness.PVC("data", keepAnnotation)+widget(a, "kept"), "create", "--filename=-")
	require.NoError(t, err, output)
	inner.MustKubectl("annotate", widgets(a), "kept", "helm.sh/resource-policy=keep")
	assertBothStay := func() {
		t.Helper()
		assert.NotEmpty(t, a.UID("namespace/"+inner.Namespace))
		assert.NotEmpty(t, a.UID("crd/"+widgets(a)))
	}

	commit(a, baseConfigMap)
	a.AwaitReady(2)
	assertBothStay()
	a.Delete()
	a.AwaitDeleted()
	assertBothStay()
}

func TestAnObjectThatBecomesASkipHookIsNotPruned(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap+harness.ConfigMap("skipped", "one"))
	commit(a, baseConfigMap, harness.ConfigMap("skipped", "two", "argocd.argoproj.io/hook: Skip"))
	assert.Equal(t, metav1.ConditionTrue, harness.Condition(a.AwaitReady(2), core.ConditionInSync).Status)
	assert.Equal(t, "one", a.ConfigMapValue("skipped"))
}
