package agentless

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheTreeAndTheLogsOfAReleaseInAnotherCluster(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/seed.yaml": seedJob})
	admin := adminConfig(t, &remote)
	a.setSecretKey("token", token(a.target, "deployer"))
	a.Create(a.newCluster(clusterName, admin.Host, admin.CAData, byToken))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	pod := a.awaitPod("app", "seed")
	a.target.SetPodStatus(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "not found"}})
	assert.Regexp(t, `(?s)Job/seed .*└─Pod/`+pod.Name+` .*ImagePullBackOff: not found`, a.MustKubectl("convoy", "release", "tree", a.Name))

	second := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(second, []byte(strings.ReplaceAll(kubeconfig(admin), " one", " production")), 0o600))
	logs := func(flags ...string) string {
		command := a.KubectlCommand("", append([]string{"convoy", "release", "logs", a.Name}, flags...)...)
		command.Env = append(command.Env, "KUBECONFIG="+a.Kubeconfig+string(os.PathListSeparator)+second)
		output, err := command.CombinedOutput()
		require.Error(t, err, "%s", output)
		return string(output)
	}
	assert.Contains(t, logs(), "add: --target-context=production")
	// The second cluster has no node, so the command can get no further than to the Pod.
	assert.Contains(t, logs("--target-context=production"), "container main in Pod "+pod.Name+" has not started: ImagePullBackOff")
}

func TestTheTreeOfAnUnreachableClusterSaysWhatIsUnknown(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/seed.yaml": seedJob})
	balancer := a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.awaitPod("app", "seed")

	balancer.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	}))
	defer balancer.stopIntercepting()
	a.RequestReconcile(&core.Cluster{}, clusterName)
	a.AwaitReason(core.ConditionHealthy, core.ReasonUnreachable)
	tree := a.MustKubectl("convoy", "release", "tree", a.Name)
	assert.Regexp(t, `Job/seed +Unknown .*\n└─\? +Unknown`, tree)
	assert.Contains(t, tree, "the tree is incomplete")
}
