package agentless

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// runSmokeTest plays the kubelet for the smoke test of a member's sync. The test fails if the cluster has the value "broken".
func runSmokeTest(member, cluster *harness.App, sync int64) {
	member.T.Helper()
	var pod corev1.Pod
	member.AwaitRun(core.PhasePostSync, "smoke", "to start", func(run protocol.Run) bool {
		pod = corev1.Pod{}
		return run.Sync == sync && run.ResourceUID != "" && cluster.Exists(run.ResourceName, &pod) && len(pod.Spec.SchedulingGates) == 0
	})
	phase, result := corev1.PodSucceeded, &corev1.ContainerStateTerminated{}
	if cluster.ConfigMapValue("config") == "broken" {
		phase, result.ExitCode = corev1.PodFailed, 1
	}
	cluster.SetPodStatus(&pod, phase, corev1.ContainerState{Terminated: result})
}

func TestACommitThatFailsInStagingNeverReachesProduction(t *testing.T) {
	a := newApp(t)
	a.AddCluster("staging")
	a.setSecretKey("kubeconfig", kubeconfig(adminConfig(t, &remote)))
	cluster := a.newCluster(clusterName, "", nil, byKubeconfig)
	cluster.Labels = map[string]string{harness.StageLabel: "production"}
	a.Create(cluster)
	smoke := harness.Pod("smoke", "true")
	smoke.OnFailure = core.FailureFail
	a.Create(a.NewFleet(core.ReleaseLifecycle{PostSync: []core.LifecycleHookSpec{smoke}}, harness.Stage("staging"), harness.Stage("production")))
	staging, production := a.Member("staging"), a.Member(clusterName)

	// The next commit arrives while staging tests the first one. Production must get the commit that was tested.
	staging.AwaitState(core.PhasePostSync, "smoke", core.HookRunning)
	a.commit("broken")
	a.AwaitFleetReason(2, core.ReasonProgressing)
	runSmokeTest(staging, a.App, 1)
	runSmokeTest(production, a.target, 1)
	production.AwaitReady(1)

	runSmokeTest(staging, a.App, 2)
	a.AwaitFleetReason(2, core.ReasonHalted)
	a.AwaitEvent("CandidateHalted", "stage staging: candidate 2")
	assert.Equal(t, []string{"broken", "v1"}, []string{a.ConfigMapValue("config"), a.target.ConfigMapValue("config")})

	a.commit("fixed")
	runSmokeTest(staging, a.App, 3)
	runSmokeTest(production, a.target, 2)
	a.AwaitFleetReason(3, core.ReasonSucceeded)
	assert.Equal(t, "fixed", a.target.ConfigMapValue("config"))
	assert.Equal(t, int64(2), production.Release().Generation, "production must have had only the first commit and the fix")
	assert.Regexp(t, `app +3 +\w{7} +<none> +2/2 +0 +True +Succeeded`, a.MustKubectl("get", "fleets"))

	// A commit that changes nothing passes without a sync, and so without a smoke test.
	a.Commit(harness.Files{"README.md": "text"})
	a.AwaitFleetReason(4, core.ReasonSucceeded)
	production.AwaitReady(2)
	a.AwaitEvent("CandidateCompleted", "candidate 4")
}
