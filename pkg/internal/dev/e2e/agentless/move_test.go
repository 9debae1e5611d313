package agentless

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestAClustersAddressCanChangeWhileAHookRuns(t *testing.T) {
	a := newApp(t)
	credential := tokenWithClusterID(a.target, "deployer")
	first, second := a.connect(credential), newLoadBalancer(t)
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	a.patchCluster(`{"spec": {"agentless": {"server": %q}}}`, second.URL)
	assert.Equal(t, second.URL, a.awaitCluster(clusterName, core.ReasonSucceeded, "").Status.Server)
	a.succeed(pod)
	a.AwaitReady(1)
	a.Eventually("the watches on the old address to be closed", func() bool { return first.countWatches(credential, 0) == 0 })
}

func TestAClusterThatConnectsToADifferentClusterBlocksItsReleases(t *testing.T) {
	a := newApp(t)
	original, other := kubeconfig(adminConfig(t, &remote)), kubeconfig(adminConfig(t, &host))
	use := func(kubeconfig string) {
		a.setSecretKey("kubeconfig", kubeconfig)
		a.RequestReconcile(&core.Cluster{}, clusterName)
	}
	a.setSecretKey("kubeconfig", original)
	a.Create(a.newCluster(clusterName, "", nil, byKubeconfig))
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	use(other)
	a.awaitCluster(clusterName, core.ReasonAnotherCluster, "its Releases were delivered to "+remote.Config.Host)
	a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady)
	a.AwaitRun(core.PhasePreSync, "migrate", "to report the different cluster", func(run protocol.Run) bool {
		return run.State == core.HookRunning && strings.Contains(run.Message, "now connects to a different cluster")
	})

	use(original)
	a.succeed(pod)
	a.AwaitReady(1)
	assert.Empty(t, a.Workloads(), "no hook may run on the other cluster")
	assert.Empty(t, a.ConfigMapValue("config"))

	a.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreSync = nil })
	use(other)
	a.awaitCluster(clusterName, core.ReasonAnotherCluster, "")
	a.MustKubectl("annotate", "cluster", clusterName,
		core.AnnotationAcceptCluster+"="+a.MustKubectl("get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}"))
	a.awaitCluster(clusterName, core.ReasonSucceeded, "")
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "v1", a.ConfigMapValue("config"))
}

func TestWithoutAClusterIDANewAddressCountsAsADifferentCluster(t *testing.T) {
	a := newApp(t)
	a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.AwaitReady(1)

	second := newLoadBalancer(t)
	a.patchCluster(`{"spec": {"agentless": {"server": %q}}}`, second.URL)
	a.awaitCluster(clusterName, core.ReasonAnotherCluster, core.AnnotationAcceptCluster+"="+second.URL)
	a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady)
	a.MustKubectl("annotate", "cluster", clusterName, core.AnnotationAcceptCluster+"="+second.URL)
	a.AwaitReady(1)
}
