package shards

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAnObjectOfAnotherShardIsTakenOnlyAfterItsReleaseIsDeleted(t *testing.T) {
	t.Parallel()
	owner, other := appIn(t, 0), appIn(t, 1)
	owner.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "owner", "helm.sh/resource-policy: keep")})
	other.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "other")})
	owner.Create(newRelease(owner, owner, "app"))
	owner.AwaitReady(1)

	other.Create(newRelease(other, owner, "app"))
	assert.Contains(t, other.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed).Message, "belongs to another Release, "+owner.Namespace+"/app")
	assert.Equal(t, "owner", owner.ConfigMapValue("a"))

	owner.Delete()
	owner.AwaitDeleted()
	other.AwaitReady(1)
	assert.Equal(t, "other", owner.ConfigMapValue("a"))
}

func TestOnlyOneOfThreeShardsRunsTheMigrationForTheSameNewObjects(t *testing.T) {
	t.Parallel()
	apps := []*harness.App{appIn(t, 0), appIn(t, 1), appIn(t, 2)}
	const rounds = 4
	for _, a := range apps {
		files := harness.Files{}
		for round := range rounds {
			files[fmt.Sprint("round-", round, "/a.yaml")] = harness.ConfigMap(fmt.Sprint("round-", round), a.Namespace)
		}
		a.Commit(files)
	}
	for round := range rounds {
		name := fmt.Sprint("round-", round)
		var creating errgroup.Group
		for _, a := range apps {
			creating.Go(func() error {
				return a.Client.Create(t.Context(), newRelease(a.Named(name), apps[0], name, migration()))
			})
		}
		require.NoError(t, creating.Wait())

		var winners []*harness.App
		for _, a := range apps {
			release := a.Named(name).Await("the sync to reserve its objects, or to fail", func(release *core.Release) bool {
				return release.Status.HookPhase != nil || harness.Condition(release, core.ConditionApplied).Reason == core.ReasonDryRunFailed
			})
			if release.Status.HookPhase != nil {
				winners = append(winners, a.Named(name))
			}
		}
		require.Len(t, winners, 1)
		winners[0].FinishHookPod(core.PhasePreSync, "migrate", 0)
		winners[0].AwaitReady(1)
		assert.Equal(t, winners[0].Namespace, apps[0].ConfigMapValue(name))
	}
	assert.Equal(t, []int{rounds}, slices.Collect(maps.Values(apps[0].Workloads())))
}

func TestACommitMovesAPVCToAReleaseOfAnotherShard(t *testing.T) {
	for _, firstToPoll := range []string{"the old owner", "the new owner"} {
		t.Run(firstToPoll, func(t *testing.T) {
			from, to := twoApps(t, harness.Files{
				"from/a.yaml": harness.ConfigMap("from", "1"), "from/data.yaml": harness.PVC("data"), "to/a.yaml": harness.ConfigMap("to", "1"),
			})
			from.Create(newRelease(from, from, "from"))
			to.Create(newRelease(to, from, "to"))
			from.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
			to.AwaitReady(1)
			uid := from.UID("pvc/data")

			from.CommitWithoutPoll(harness.Files{"from/data.yaml": "", "to/data.yaml": harness.PVC("data")})
			map[string]*harness.App{"the old owner": from, "the new owner": to}[firstToPoll].RequestReconcile(&source.GitRepository{}, harness.RepositoryName)

			from.AwaitReady(2)
			to.Eventually("the PVC to get its new owner", func() bool {
				var pvc corev1.PersistentVolumeClaim
				return !from.Exists("data", &pvc) || pvc.DeletionTimestamp != nil || pvc.Annotations[core.AnnotationOwner] == to.Namespace+"/app"
			})
			assert.Equal(t, uid, from.UID("pvc/data"))
		})
	}
}

func TestAPruneAsksAReleaseOfAnotherShardAndBranchToPoll(t *testing.T) {
	a, other := twoApps(t, harness.Files{"a/a.yaml": harness.ConfigMap("a", "1"), "a/data.yaml": harness.PVC("data"), "b/b.yaml": harness.ConfigMap("b", "1")})
	a.Git("branch", "stable")
	onStable := newRelease(other, a, "b")
	onStable.Spec.Source.GitRepository.Ref.Branch = "stable"
	a.Create(newRelease(a, a, "a"))
	other.Create(onStable)
	a.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	other.AwaitReady(1)

	// A PVC is never pruned while it is unknown whether the other Release needs it.
	a.Commit(harness.Files{"a/data.yaml": ""})
	a.Eventually("the PVC to be pruned", func() bool { return a.UID("pvc/data") == "" })
	assert.Positive(t, other.Release().Status.LastHandledPoll)
}
