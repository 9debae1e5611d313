package delivery

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const pvc = "persistentvolumeclaim/data"

func fromDirectory(path string) change {
	return func(release *core.Release) { release.Spec.Content.Manifests.Paths = []string{path} }
}

// deployPair deploys two Releases: old contains the bound PVC "data", and next, which renders the directory "next", does not.
// It also returns the UID of the PVC.
func deployPair(t *testing.T, changesOfNext ...change) (old, next *harness.App, uid string) {
	old = newApp(t)
	next = old.Named("next")
	require.NoError(t, old.Client.Create(t.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: old.Namespace},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
			ClaimRef:               &corev1.ObjectReference{Namespace: old.Namespace, Name: "data"},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: t.TempDir()}},
		},
	}))
	old.CommitWithoutPoll(files{"next/all.yaml": harness.ConfigMap("next", "x")})
	deploy(old, baseConfigMap+harness.PVC("data"))
	create(next, append(changesOfNext, fromDirectory("next"))...)
	next.Sync()
	next.AwaitReady(1)
	return old, next, old.UID(pvc)
}

var pvcMovedToNext = files{"app/all.yaml": baseConfigMap, "next/data.yaml": harness.PVC("data")}

func assertOwner(owner *harness.App, uid string) {
	owner.T.Helper()
	var live corev1.PersistentVolumeClaim
	require.Equal(owner.T, uid, owner.UID(pvc), "the PVC was deleted")
	require.True(owner.T, owner.Exists("data", &live))
	assert.EqualValues(owner.T, owner.Release().UID, live.Labels[core.LabelOwnerUID])
}

func TestOneCommitMovesAPVCBetweenReleases(t *testing.T) {
	old, next, uid := deployPair(t)
	old.Commit(pvcMovedToNext)
	old.AwaitReady(2)
	next.AwaitReady(2)
	assertOwner(next, uid)

	old.Delete()
	old.AwaitDeleted()
	assertOwner(next, uid)
}

func TestAPruneWaitsForOtherReleasesToRenderItsCommit(t *testing.T) {
	old, next, uid := deployPair(t, manualSync)
	// Only the old Release polls the source. The next Release does not sync until a sync is requested.
	old.CommitWithoutPoll(pvcMovedToNext)
	old.Sync()
	old.AwaitReady(2)
	assertOwner(old, uid)
	awaitMessage(old, core.ConditionInSync, core.ReasonOutOfSync, "is waiting for Release "+old.Namespace+"/next to take it over")

	next.Sync()
	next.AwaitReady(2)
	assertOwner(next, uid)
	old.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
}

func TestAPVCStaysWhileTheReleaseThatItMayHaveMovedToCannotRender(t *testing.T) {
	old, next, uid := deployPair(t)
	old.Commit(files{"app/all.yaml": baseConfigMap, "next/data.yaml": harness.PVC("data") + "not: [YAML"})
	old.AwaitReady(2)
	assertOwner(old, uid)

	old.Commit(pvcMovedToNext)
	next.AwaitReady(2)
	assertOwner(next, uid)
}

func TestAnObjectThatWasDroppedButNotDeletedCanBeAdopted(t *testing.T) {
	old, next, uid := deployPair(t)
	commit(old, baseConfigMap, harness.PVC("data", keepAnnotation))
	old.AwaitReady(2)
	commit(old, baseConfigMap)
	old.AwaitReady(3)

	old.Commit(pvcMovedToNext)
	next.AwaitReady(2)
	assertOwner(next, uid)
}

func TestOneOfTwoCompetingReleasesWithDifferentIdentitiesGetsAllObjects(t *testing.T) {
	first := newApp(t)
	useNamespacedDeployer(first)
	first.Create(&core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "default-identity"}, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster}})
	second := first.Named("second")
	const count = 60
	var shared []string
	for i := range count {
		shared = append(shared, harness.ConfigMap(fmt.Sprint("shared-", i), "x"))
	}
	commit(first, shared...)
	create(first)
	create(second, func(release *core.Release) { release.Spec.ClusterRef.Name = "default-identity" })

	var winner *core.Release
	first.Eventually("one Release to be Ready, and the other to name it as the owner", func() bool {
		for _, pair := range [][2]*harness.App{{first, second}, {second, first}} {
			winner = pair[0].Release()
			if harness.Condition(winner, core.ConditionReady).Status == metav1.ConditionTrue &&
				strings.Contains(harness.Condition(pair[1].Release(), core.ConditionApplied).Message, "belongs to another Release") {
				return true
			}
		}
		return false
	})
	var owned corev1.ConfigMapList
	require.NoError(t, first.Client.List(t.Context(), &owned, client.InNamespace(first.Namespace), client.MatchingLabels{core.LabelOwnerUID: string(winner.UID)}))
	assert.Len(t, owned.Items, count)
}

func TestAPVCStaysWhileTheReleaseThatItMayHaveMovedToIsPinned(t *testing.T) {
	old, next, uid := deployPair(t)
	next.Edit(func(release *core.Release) {
		release.Pin = &core.Pin{RenderRef: release.Status.LastSuccessful.RenderRef}
	})
	next.AwaitExecutor()
	old.Commit(pvcMovedToNext)
	old.AwaitReady(2)
	assertOwner(old, uid)

	old.Delete()
	awaitMessage(old, core.ConditionReady, core.ReasonDeleting, "may have moved to Release "+old.Namespace+"/next")
	next.Edit(func(release *core.Release) { release.Pin = nil })
	next.AwaitReady(2)
	old.AwaitDeleted()
	assertOwner(next, uid)
}

func TestADeletionWaitsForOtherReleasesToRenderTheLatestCommit(t *testing.T) {
	old, next, uid := deployPair(t)
	old.CommitWithoutPoll(files{"app/all.yaml": "", "next/data.yaml": harness.PVC("data")})
	old.Delete()
	old.AwaitDeleted()
	next.AwaitReady(2)
	assertOwner(next, uid)
}

func TestOneCommitMovesAPVCToAReleaseThatItCreates(t *testing.T) {
	old, parent, uid := deployPair(t)
	child := old.Named("child")
	release := child.NewRelease(core.ReleaseLifecycle{})
	release.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Release"))
	fromDirectory("child")(release)
	manifest, err := json.Marshal(release)
	require.NoError(t, err)
	// A suspended parent renders the commit, but does not create the child Release until the test resumes the parent.
	parent.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	old.Commit(files{"app/all.yaml": baseConfigMap, "child/data.yaml": harness.PVC("data"), "next/child.json": string(manifest)})
	old.AwaitReady(2)
	assertOwner(old, uid)

	parent.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	child.AwaitReady(1)
	assertOwner(child, uid)
}

func TestOneCommitMovesAPVCToAHookOfAnotherRelease(t *testing.T) {
	old, next, uid := deployPair(t, manualSync)
	old.Commit(files{"app/all.yaml": baseConfigMap, "next/data.yaml": harness.PVC("data", "helm.sh/hook: pre-upgrade")})
	old.AwaitReady(2)
	next.Sync()
	next.AwaitReady(2)
	old.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	old.Delete()
	old.AwaitDeleted()
	assert.Equal(t, uid, old.UID(pvc))
}
