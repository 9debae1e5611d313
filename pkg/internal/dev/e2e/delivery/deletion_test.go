package delivery

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestObjectsAreDeletedInReverseOrderEvenWithoutTheSource(t *testing.T) {
	a := newApp(t)
	deploy(a, deployment("web")+harness.ConfigMap("early", "x")+harness.ConfigMap("late", "x", wave(1))+harness.ConfigMap("kept", "x", keepAnnotation)+namespace(a.Namespace+"-x"))
	a.MustKubectl("delete", "gitrepository", harness.RepositoryName)
	require.NoError(t, os.RemoveAll(filepath.Join(a.Dir, "git", a.Namespace)))
	a.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	removeFinalizer := addFinalizer(a, "late")

	a.Delete()
	awaitMessage(a, core.ConditionReady, core.ReasonDeleting, "late", "which has the finalizers example.com/hold")
	assert.Equal(t, "x", a.ConfigMapValue("early"))
	removeFinalizer()
	a.AwaitDeleted()
	assert.Equal(t, []string{"", "", "x"}, []string{a.ConfigMapValue("early"), a.ConfigMapValue("late"), a.ConfigMapValue("kept")})
	assert.Empty(t, a.MustKubectl("get", "deployments,pods", "--output=name"))
	assert.Equal(t, "Active", a.MustKubectl("get", "namespace", a.Namespace+"-x", "--output=jsonpath={.status.phase}"))
	awaitStoredSyncs(a)
}

func TestACustomResourceIsDeletedBeforeItsOperator(t *testing.T) {
	a := newApp(t)
	withFinalizer := strings.Replace(widget(a, "first"), "name: first", "name: first, finalizers: [example.com/operator]", 1)
	deploy(a, widgetCRD(a)+withFinalizer+deployment("operator"), func(release *core.Release) { release.Spec.SyncPolicy.Prune.IncludeCRDs = true })
	a.Delete()
	awaitMessage(a, core.ConditionReady, core.ReasonDeleting, "Widget", "which has the finalizers example.com/operator")
	assert.Equal(t, "operator", a.MustKubectl("get", "deployments", "--output=jsonpath={.items[*].metadata.name}{.items[*].metadata.deletionTimestamp}"))

	a.MustKubectl("patch", widgets(a), "first", "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
	a.AwaitDeleted()
	assert.Empty(t, a.MustKubectl("get", "crd", widgets(a), "--ignore-not-found"))
}

func TestKeepWorkloadsLeavesTheObjectsAndStillRunsTheHooks(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap, func(release *core.Release) {
		release.Spec.DeletionPolicy.KeepWorkloads = true
		release.Lifecycle.PreDelete = []core.LifecycleHookSpec{harness.Pod("backup", "true")}
	})
	a.Delete()
	a.AwaitDeleted()
	assert.Equal(t, "x", a.ConfigMapValue("stays"))
	assert.Equal(t, map[string]int{"backup": 1}, a.Workloads())
}

func TestADeletionWithoutPermissionsGivesUpAfterTheTimeout(t *testing.T) {
	a := newApp(t)
	useNamespacedDeployer(a)
	deploy(a, baseConfigMap)
	revokeDeployer(a)
	began := time.Now()
	a.Delete()
	a.AwaitDeleted()
	assert.GreaterOrEqual(t, time.Since(began), deletionTimeout)
	assert.Equal(t, corev1.EventTypeWarning, a.AwaitEvent("DeletionAbandoned", "forbidden").Type)
	assert.Equal(t, "x", a.ConfigMapValue("stays"))
}

func TestBlockOnClusterUnreachableWaitsUntilThePermissionsAreRestored(t *testing.T) {
	a := newApp(t)
	useNamespacedDeployer(a)
	deploy(a, baseConfigMap, func(release *core.Release) { release.Spec.DeletionPolicy.BlockOnClusterUnreachable = true })
	revokeDeployer(a)
	a.Delete()
	since := awaitMessage(a, core.ConditionReady, core.ReasonDeleting, "forbidden").Status.Deletion.UnreachableSince
	require.NotNil(t, since)
	a.Eventually("the timeout to have passed", func() bool { return time.Since(since.Time) > deletionTimeout+time.Second })
	// The syncer reports the new generation only if it has reconciled the Release after the timeout and has not given up.
	a.Edit(manualSync)
	awaitMessage(a, core.ConditionReady, core.ReasonDeleting, "forbidden")

	grantDeployer(a)
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("stays"))
}

func deleteCluster(a *harness.App) {
	require.NoError(a.T, a.Client.Delete(a.T.Context(), &core.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: harness.ClusterName}}))
}

func awaitClusterDeleted(a *harness.App) {
	a.Eventually("the Cluster to be deleted", func() bool { return !a.Exists(harness.ClusterName, &core.Cluster{}) })
}

func TestADeletedClusterWaitsForItsReleasesAndListsThem(t *testing.T) {
	a := newApp(t)
	deploy(a, baseConfigMap)
	deleteCluster(a)
	a.Eventually("the Cluster's condition to list its Release", func() bool {
		var cluster core.Cluster
		require.True(t, a.Exists(harness.ClusterName, &cluster))
		conditions := cluster.Status.Conditions
		return len(conditions) == 1 && conditions[0].Reason == core.ReasonDeleting && strings.HasSuffix(conditions[0].Message, ": app")
	})
	commit(a, harness.ConfigMap("stays", "y"))
	assert.Nil(t, a.AwaitReady(2).DeletionTimestamp)

	a.Delete()
	awaitClusterDeleted(a)
	assert.Empty(t, a.ConfigMapValue("stays"))
}

func TestPruneReleasesDeletesOnlyTheReleasesOfTheDeletedCluster(t *testing.T) {
	a := newApp(t)
	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"deletionPolicy": {"pruneReleases": true}}}`)
	deploy(a, baseConfigMap)
	other := a.Named("other")
	create(other, func(release *core.Release) { release.Spec.ClusterRef.Name = "another" })
	deleteCluster(a)
	awaitClusterDeleted(a)
	assert.False(t, a.Exists(a.Name, &core.Release{}))
	assert.Empty(t, a.ConfigMapValue("stays"))
	assert.Nil(t, other.Release().DeletionTimestamp)
}
