package faults

import (
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var failedRequests = regexp.MustCompile(`rest_client_requests_total\{code="(?:404|<error>)",host="[^"]*",method="(\w+)"\} (\d+)`)

// failuresOf counts a replica's requests that got a 404 or a connection error, by HTTP method.
func failuresOf(a *harness.App, replica harness.Replica) map[string]int {
	page, err := replica.Metrics(a.T.Context())
	require.NoError(a.T, err)
	counts := map[string]int{}
	for _, match := range failedRequests.FindAllStringSubmatch(page, -1) {
		count, err := strconv.Atoi(match[2])
		require.NoError(a.T, err)
		counts[match[1]] += count
	}
	return counts
}

func TestTheControllersResumeWhenTheAPIServicesAreRecreated(t *testing.T) {
	managers, executors := sandbox.StartStandby(t, controllerManager, leaseFlags...), sandbox.StartStandby(t, executor, leaseFlags...)
	migrating, other := sandbox.NewApp(t), sandbox.NewApp(t)
	migrating.Commit(config("one"))
	migrating.Create(migrating.NewRelease(withMigration()))
	other.Commit(harness.Files{"app/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: seed}, spec: {restartPolicy: Never, containers: [{name: main, image: seed}]}}"})
	other.Create(other.NewRelease(core.ReleaseLifecycle{}))
	other.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	seed := &corev1.Pod{}
	require.True(t, other.Exists("seed", seed))
	pod := migrating.StartHookPod(core.PhasePreSync, "migrate")
	migrating.AwaitExecutor()
	before := map[harness.Replica]map[string]int{}
	for _, replicas := range [][2]harness.Replica{managers, executors} {
		leader := leaderOf(other, replicas)
		before[leader] = failuresOf(other, leader)
	}

	recreate, err := sandbox.DeleteAPIServices(t.Context())
	require.NoError(t, err)
	restore := sync.OnceFunc(func() {
		require.NoError(t, recreate(t.Context()))
		other.AwaitAPI()
	})
	defer restore()
	other.Eventually("Releases not to be served", func() bool { return !other.Exists(other.Name, &core.Release{}) })
	// Each Pod that finishes makes one controller write a Release's status. When that write fails, the controller reads the Release.
	migrating.SetPodStatus(pod, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
	other.SetPodStatus(seed, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
	for leader, was := range before {
		other.Eventually(leader.Name+" to fail a write and a read", func() bool {
			now := failuresOf(other, leader)
			return now["PUT"] > was["PUT"] && now["GET"] > was["GET"]
		})
	}
	restore()

	migrating.AwaitReady(1)
	other.Commit(config("two"))
	other.AwaitReady(2)
}
