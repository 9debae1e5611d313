package delivery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func withOptions(options core.SyncOptions) change {
	return func(release *core.Release) { release.Spec.SyncPolicy.Options = options }
}

func argoSyncOption(text string) string {
	return fmt.Sprintf("argocd.argoproj.io/sync-options: %q", text)
}

func annotated(manifest string, annotations ...string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+strings.Join(annotations, ", ")+"}, ", 1)
}

func approve(a *harness.App, when time.Time) {
	a.T.Helper()
	a.MustKubectl("annotate", "release", a.Name, "--overwrite", core.AnnotationDeletionApproved+"="+when.UTC().Format(time.RFC3339))
}

func TestAnObjectIsRecreatedOnlyToChangeAnImmutableField(t *testing.T) {
	a := newApp(t)
	uid := func() string {
		var seed batchv1.Job
		require.True(t, a.Exists("seed", &seed))
		return string(seed.UID)
	}
	deploy(a, commandJob("seed", "one"), withOptions(core.SyncOptions{Recreate: true}))
	first := uid()

	commit(a, strings.Replace(commandJob("seed", "two"), "name: main", "name: Not A Name", 1))
	a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)
	assert.Equal(t, first, uid())

	commit(a, commandJob("seed", "two"))
	a.AwaitReady(3)
	assert.NotEqual(t, first, uid())
}

func TestAPVCIsNeverRecreated(t *testing.T) {
	a := newApp(t)
	manifest := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [%s], resources: {requests: {storage: 1Gi}}}}\n"
	commit(a, fmt.Sprintf(manifest, "ReadWriteOnce"))
	create(a, withOptions(core.SyncOptions{Recreate: true}))
	awaitDone(a, 1)
	commit(a, fmt.Sprintf(manifest, "ReadWriteMany"))
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "immutable")
}

func TestDropUnknownFieldsLetsAnObjectWithUnknownFieldsBeApplied(t *testing.T) {
	a := newApp(t)
	withUnknownFields := strings.Replace(web("replicas: 2, example.com/colour: red,", "1"), "name: main,", "name: main, flavour: {of: lime},", 1)
	commit(a, withUnknownFields)
	create(a)
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "not declared")
	commit(a, annotated(withUnknownFields, "changed: yes!"))
	a.Edit(withOptions(core.SyncOptions{DropUnknownFields: true}))
	a.AwaitReason(core.ConditionReady, core.ReasonSucceeded)
	assert.EqualValues(t, 2, *liveWeb(a).Spec.Replicas)
}

func TestSkipDryRunOnMissingKindLetsTheSyncStartBeforeTheCRDExists(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("operator", "1"), widget(a, "later"))
	create(a, withOptions(core.SyncOptions{SkipDryRunOnMissingKind: true}), quickRetries)
	a.AwaitReason(core.ConditionApplied, core.ReasonApplyFailed)
	assert.Equal(t, "1", a.ConfigMapValue("operator"))
	output, err := a.KubectlWithInput(widgetCRD(a), "create", "--filename=-")
	require.NoError(t, err, output)
	a.AwaitReady(1)
}

func TestOnlyARequestedSyncWithoutChangedOnlySendsUnchangedObjects(t *testing.T) {
	a := newApp(t)
	configMaps := func(changed string) string {
		return harness.ConfigMap("same", "1") + harness.ConfigMap("drifted", "1") + harness.ConfigMap("changed", changed)
	}
	useNamespacedDeployer(a)
	deploy(a, configMaps("1"), withoutSelfHeal, quickRetries)
	setValue(a, "drifted", "by hand")
	a.AwaitReason(core.ConditionInSync, core.ReasonDrifted)
	revokeDeployer(a)
	mayPatch := harness.Rule("", "configmaps", "patch")
	mayPatch.ResourceNames = []string{"drifted", "changed"}
	a.Grant(deployerOf(a), mayPatch, harness.Rule("", "configmaps", "get", "list", "watch"))

	commit(a, configMaps("2"))
	a.AwaitReady(2)
	assert.Equal(t, []string{"1", "2"}, []string{a.ConfigMapValue("drifted"), a.ConfigMapValue("changed")})

	requestSync(a, requestSpec{})
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "same")
	a.Edit(withOptions(core.SyncOptions{ChangedOnly: true}))
	a.AwaitReady(3)
}

func TestThePruneCanWaitForHealth(t *testing.T) {
	t.Parallel()
	for name, annotations := range map[string][]string{"on the Release": nil, "on the object": {argoSyncOption("PruneLast=true")}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			deploy(a, harness.ConfigMap("old", "1", annotations...), withOptions(core.SyncOptions{PruneAfterHealthy: annotations == nil}))
			commit(a, slowPod)
			awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForWave, "the prune is waiting for", "slow")
			assert.Equal(t, "1", a.ConfigMapValue("old"))
			makeReady(a)
			a.AwaitReady(2)
			assert.Empty(t, a.ConfigMapValue("old"))
		})
	}
}

func TestThePruneCanWaitForAnApproval(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("old", "1", argoSyncOption("Prune=confirm")))
	approve(a, time.Now().Add(-time.Hour))
	commit(a, harness.ConfigMap("new", "1"))
	awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForApproval, "old")
	assert.Equal(t, "1", a.ConfigMapValue("old"))
	approve(a, time.Now())
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("old"))
}

func TestADeletionCanWaitForAnApprovalBeforeItsHooks(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("data", "1", argoSyncOption("Delete=confirm")), func(release *core.Release) {
		release.Lifecycle.PreDelete = []core.LifecycleHookSpec{harness.Pod("drop", "true")}
	})
	a.Delete()
	awaitMessage(a, core.ConditionReady, core.ReasonWaitingForApproval, "data")
	a.AwaitExecutor()
	assert.Empty(t, a.Workloads())
	approve(a, time.Now())
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("data"))
}

func TestSyncOptionsProtectAnObjectFromThePruneOrTheDeletion(t *testing.T) {
	a := newApp(t)
	undeletable := harness.ConfigMap("undeletable", "1", argoSyncOption("Delete=false"))
	quiet := harness.ConfigMap("quiet", "1", argoSyncOption("Prune=false"), "argocd.argoproj.io/compare-options: IgnoreExtraneous")
	deploy(a, undeletable+quiet+harness.ConfigMap("unprunable", "1", argoSyncOption("Prune=false"))+harness.ConfigMap("old", "1", argoSyncOption("Delete=false")))
	commit(a, undeletable)
	assert.EqualValues(t, 1, a.AwaitReady(2).Status.Objects.Orphaned)
	assert.Equal(t, []string{"1", "1", ""}, []string{a.ConfigMapValue("unprunable"), a.ConfigMapValue("quiet"), a.ConfigMapValue("old")})
	a.Delete()
	a.AwaitDeleted()
	assert.Equal(t, []string{"1", ""}, []string{a.ConfigMapValue("undeletable"), a.ConfigMapValue("unprunable")})
}

func TestOrphanPropagationKeepsTheDependentsOfAPrunedObject(t *testing.T) {
	a := newApp(t)
	deploy(a, deployment("web"), withOptions(core.SyncOptions{PrunePropagation: metav1.DeletePropagationOrphan}))
	commit(a, harness.ConfigMap("new", "1"))
	a.AwaitReady(2)
	var replicaSets appsv1.ReplicaSetList
	require.NoError(t, a.Client.List(t.Context(), &replicaSets, client.InNamespace(a.Namespace)))
	require.Len(t, replicaSets.Items, 1)
	assert.Empty(t, replicaSets.Items[0].OwnerReferences)
}

func TestOnlyForegroundPropagationWaitsForTheDependentsOfAPrunedObject(t *testing.T) {
	// Each case uses the propagation policy that is not convoy's default for the kind.
	for propagation, test := range map[metav1.DeletionPropagation]struct {
		manifest string
		owner    client.Object
		waits    bool
	}{
		metav1.DeletePropagationForeground: {harness.ConfigMap("old", "1"), &corev1.ConfigMap{}, true},
		metav1.DeletePropagationBackground: {deployment("old"), &appsv1.Deployment{}, false},
	} {
		t.Run(string(propagation), func(t *testing.T) {
			a := newApp(t)
			deploy(a, test.manifest, withOptions(core.SyncOptions{PrunePropagation: propagation}))
			require.True(t, a.Exists("old", test.owner))
			dependent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "dependent"}}
			require.NoError(t, controllerutil.SetControllerReference(test.owner, dependent, a.Client.Scheme()))
			a.Create(dependent)
			defer addFinalizer(a, "dependent")()

			commit(a, harness.ConfigMap("new", "1"))
			a.Eventually("the dependent to be terminating", func() bool { return configMap(a, "dependent").DeletionTimestamp != nil })
			assert.Equal(t, test.waits, a.Exists("old", test.owner))
		})
	}
}

func TestCreateNamespaceUpdatesTheMetadataAndNeverDeletesTheNamespace(t *testing.T) {
	a := newApp(t)
	name, live := a.Namespace+"-made", &corev1.Namespace{}
	with := func(metadata core.NamespaceMetadata) change {
		return func(release *core.Release) {
			release.Spec.TargetNamespace, release.Spec.SyncPolicy.CreateNamespace = name, &metadata
			release.Spec.SyncPolicy.Prune.IncludeNamespaces = true
		}
	}
	deploy(a, harness.ConfigMap("settings", "1"), withMigration, with(core.NamespaceMetadata{Labels: map[string]string{"team": "a", "old": "a"}}))
	other := a.Named("other")
	create(other, with(core.NamespaceMetadata{Labels: map[string]string{"shared": "b"}}), func(release *core.Release) {
		release.Spec.Content.Manifests.Paths = []string{"other"}
	})
	a.Commit(files{"other/all.yaml": harness.ConfigMap("other", "1")})
	other.AwaitReady(1)

	a.Edit(with(core.NamespaceMetadata{Labels: map[string]string{"team": "b"}, Annotations: map[string]string{"note": "b"}}))
	a.Eventually("the Namespace to get the new metadata", func() bool { return a.Exists(name, live) && live.Annotations["note"] == "b" })
	assert.Equal(t, map[string]string{corev1.LabelMetadataName: name, "team": "b", "shared": "b"}, live.Labels)
	a.AwaitReady(1)

	a.Delete()
	a.AwaitDeleted()
	require.True(t, a.Exists(name, live))
	assert.Nil(t, live.DeletionTimestamp)
}
