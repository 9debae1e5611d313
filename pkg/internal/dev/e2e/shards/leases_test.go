package shards

import (
	"context"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// The tests in this file disturb the replicas, so they do not run in parallel.

func TestChangingTheNumberOfShardsRunsNoHookAgain(t *testing.T) {
	var apps []*harness.App
	for index := range shardCount {
		a := appIn(t, index)
		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
		a.Create(newRelease(a, a, "app", migration()))
		a.StartHookPod(core.PhasePreSync, "migrate")
		apps = append(apps, a)
	}
	for i, count := range []int{1, 4, shardCount} {
		require.NoError(t, controllers.SetShards(t.Context(), count))
		apps[i].FinishHookPod(core.PhasePreSync, "migrate", 0)
		apps[i].AwaitReady(1)
	}
	for _, a := range apps {
		assert.Equal(t, []int{1}, slices.Collect(maps.Values(a.Workloads())))
	}
}

func TestAReplicaTakesOverTheShardsOfAFrozenReplicaAndGivesThemBack(t *testing.T) {
	replicas := controllers.Replicas[harness.ControllerPrograms[0]]
	require.NoError(t, controllers.AwaitEvenShares(t.Context()))
	pid, err := sandbox.PID(replicas[0].Name)
	require.NoError(t, err)
	require.NoError(t, sandbox.Signal(replicas[0].Name, syscall.SIGSTOP))
	t.Cleanup(func() { _ = sandbox.Signal(replicas[0].Name, syscall.SIGCONT) })

	for index := range shardCount {
		a := appIn(t, index)
		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
		a.Create(newRelease(a, a, "app"))
		a.AwaitReady(1)
	}

	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	require.Eventually(t, func() bool {
		restarted, err := sandbox.PID(replicas[0].Name)
		return err == nil && restarted != pid
	}, harness.WaitTimeout, harness.PollInterval, "the replica must exit, because its caches are out of date")
	require.NoError(t, controllers.AwaitEvenShares(t.Context()))

	var all core.ReleaseList
	require.NoError(t, sandbox.Client.List(t.Context(), &all))
	assert.Eventually(t, func() bool {
		first, _ := replicas[0].Sum(t.Context(), "convoy_shard_releases")
		second, _ := replicas[1].Sum(t.Context(), "convoy_shard_releases")
		return first > 0 && second > 0 && first+second == len(all.Items)
	}, harness.WaitTimeout, harness.PollInterval, "each Release must be in the cache of exactly one replica")
}

func TestTheHostPassesAShardSelectorOnToConvoy(t *testing.T) {
	own, other := appIn(t, 0), appIn(t, 1)
	list, err := sandbox.Convoy.CoreV1alpha1().Clusters("").List(t.Context(), metav1.ListOptions{ShardSelector: shard.Shard{Count: shardCount}.Selector()})
	require.NoError(t, err)
	var namespaces []string
	for _, cluster := range list.Items {
		namespaces = append(namespaces, cluster.Namespace)
	}
	assert.Contains(t, namespaces, own.Namespace)
	assert.NotContains(t, namespaces, other.Namespace)
}

func TestAReservationOutlastsARestartThatJoinsTheShards(t *testing.T) {
	first, second := appIn(t, 0), appIn(t, 1)
	for _, a := range []*harness.App{first, second} {
		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", a.Namespace)})
	}
	first.Create(newRelease(first, first, "app", migration()))
	first.StartHookPod(core.PhasePreSync, "migrate")
	require.NoError(t, controllers.SetShards(t.Context(), 1))
	t.Cleanup(func() { assert.NoError(t, controllers.SetShards(context.Background(), shardCount)) })

	late := newRelease(second, first, "app", migration())
	late.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: time.Hour}, Max: &metav1.Duration{Duration: time.Hour}}
	second.Create(late)
	awaitConflict := func() {
		release := second.Await("the sync to fail, or to go on", func(release *core.Release) bool {
			sync := release.Status.LastAttempted
			return sync != nil && !sync.Reserving && (sync.Failure != nil || sync.Stage != core.StageDryRun)
		})
		require.Contains(t, harness.Condition(release, core.ConditionApplied).Message, "belongs to another Release, "+first.Namespace+"/app")
	}
	awaitConflict()

	// This is the status of a sync whose process was stopped just after the dry run, while there were several shards.
	require.NoError(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		release := second.Release()
		release.Status.LastAttempted.Reserving, release.Status.LastAttempted.Failure = true, nil
		protocol.MarkStatusVersion(release)
		if err := second.Client.Status().Update(t.Context(), release, client.FieldOwner(protocol.SyncerManager)); err != nil {
			return err
		}
		require.True(t, release.Status.LastAttempted.Reserving)
		return nil
	}))
	awaitConflict()

	first.FinishHookPod(core.PhasePreSync, "migrate", 0)
	first.AwaitReady(1)
	assert.Equal(t, first.Namespace, first.ConfigMapValue("a"))
	assert.Equal(t, map[string]int{"migrate": 1}, first.Workloads())
}
