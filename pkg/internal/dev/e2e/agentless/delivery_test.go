package agentless

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const seedJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: seed, labels: {app: seed}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: seed}]}}}
`

func migration() core.ReleaseLifecycle {
	return core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job("migrate", "true")}}
}

func TestAReleaseSyncsWithEachTypeOfAuthentication(t *testing.T) {
	t.Parallel()
	admin := adminConfig(t, &remote)
	for name, connect := range map[string]func(app) *core.Cluster{
		"kubeconfig": func(a app) *core.Cluster {
			a.setSecretKey("kubeconfig", kubeconfig(admin))
			return a.newCluster(clusterName, "", nil, byKubeconfig)
		},
		"token": func(a app) *core.Cluster {
			a.setSecretKey("token", token(a.target, "deployer")+"\n")
			return a.newCluster(clusterName, admin.Host, admin.CAData, byToken)
		},
		"clientCert": func(a app) *core.Cluster {
			a.setSecretKey("tls.crt", string(admin.CertData))
			a.setSecretKey("tls.key", string(admin.KeyData))
			cluster := a.newCluster(clusterName, admin.Host, admin.CAData, byClientCert)
			cluster.Spec.Agentless.ConnectionParameters = core.ConnectionParameters{QPS: new(int32(20)), Burst: new(int32(40))}
			return cluster
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.Create(connect(a))
			a.awaitCluster(clusterName, core.ReasonSucceeded, "")
			a.deployTo(clusterName, core.ReleaseLifecycle{})
			a.AwaitReady(1)
			assert.Equal(t, []string{"v1", ""}, []string{a.target.ConfigMapValue("config"), a.ConfigMapValue("config")})
			assert.Regexp(t, `remote +agentless +secret/credentials +v1\.\S+ +True +\w+ +`+admin.Host, a.MustKubectl("get", "clusters", "--output=wide"))
			assert.NotContains(t, a.MustKubectl("get", "events"), core.ReasonClusterNotReady)
		})
	}
}

func TestHooksHealthPruneAndDeletionWorkOnTheSecondCluster(t *testing.T) {
	a := newApp(t)
	credential := token(a.target, "deployer")
	balancer := a.connect(credential)
	a.Commit(harness.Files{"app/seed.yaml": seedJob})
	hooks := migration()
	hooks.PreDelete = []core.LifecycleHookSpec{harness.Job("backup", "true")}
	a.deployTo(clusterName, hooks)

	pod := a.awaitPod(core.LabelHookName, "migrate")
	// The executor requests logs only for a Pod that is assigned to a node.
	a.target.Bind(pod, "nowhere")
	assert.Empty(t, a.target.ConfigMapValue("config"))
	output, err := a.Kubectl("convoy", "release", "hook", "logs", a.Name, "migrate")
	require.Error(t, err)
	assert.Contains(t, output, `is running on Cluster "remote"`)
	a.succeed(pod)

	pod = a.awaitPod("app", "seed")
	a.AwaitReason(core.ConditionHealthy, core.ReasonProgressing)
	a.succeed(pod)
	a.AwaitReady(1)
	assert.Equal(t, podLog, a.MustKubectl("convoy", "release", "hook", "logs", a.Name, "migrate"))

	a.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreSync = nil })
	a.Commit(harness.Files{"app/seed.yaml": ""})
	a.AwaitReady(2)
	assert.NotContains(t, a.target.MustKubectl("get", "jobs"), "seed")

	a.Delete()
	pod = a.awaitPod(core.LabelHookName, "backup")
	assert.Equal(t, "v1", a.target.ConfigMapValue("config"))
	a.succeed(pod)
	a.AwaitDeleted()
	assert.Empty(t, a.target.ConfigMapValue("config"))
	assert.Empty(t, a.Workloads(), "no hook may run on the host cluster")
	a.Eventually("the watches to be closed", func() bool { return balancer.countWatches(credential, 0) == 0 })
	a.assertNotLeaked(credential)
}

func TestADeletionGivesUpWithoutCredentials(t *testing.T) {
	a := newApp(t)
	a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.AwaitReady(1)

	require.NoError(t, a.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: secretName}}))
	a.RequestReconcile(&core.Cluster{}, clusterName)
	a.awaitCluster(clusterName, core.ReasonNoCredentials, `there is no Secret "credentials"`)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady).Message, `there is no Secret "credentials"`)
	a.Delete()
	a.AwaitDeleted()
	a.AwaitEvent("DeletionAbandoned", `there is no Secret "credentials"`)
	assert.Equal(t, "v1", a.target.ConfigMapValue("config"))
}

func TestAnInClusterClusterIsReadyOnlyWithItsServiceAccount(t *testing.T) {
	a := newApp(t)
	a.Create(&core.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: clusterName},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: "late"},
	})
	a.awaitCluster(clusterName, core.ReasonNoCredentials, "there is no ServiceAccount "+a.Namespace+"/late")
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "late"}})
	a.awaitCluster(clusterName, core.ReasonSucceeded, "")
}
