package web

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// addAgentlessCluster creates a Cluster that connects to the sandbox itself, as if that were another cluster.
func (a app) addAgentlessCluster(name string) {
	config := rest.CopyConfig(a.Config)
	require.NoError(a.T, rest.LoadTLSFiles(config))
	object := metav1.ObjectMeta{Name: name}
	a.Create(&corev1.ConfigMap{ObjectMeta: object, Data: map[string]string{"ca": string(config.CAData)}})
	a.Create(&corev1.Secret{ObjectMeta: object, Data: map[string][]byte{"cert": config.CertData, "key": config.KeyData}})
	a.Create(&core.Cluster{ObjectMeta: object, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: &core.AgentlessConnection{
		Server: config.Host, CAPublicCertRef: &core.KeyReference{Name: name, Key: "ca"},
		Auth: core.ClusterAuth{Type: core.ClusterAuthClientCert, ClientCert: &core.ClientCertAuth{
			CertRef: core.KeyReference{Name: name, Key: "cert"}, KeyRef: core.KeyReference{Name: name, Key: "key"},
		}},
	}}})
}

func TestTheObjectsOfAnAgentlessClusterNeedAContext(t *testing.T) {
	a := newApp(t)
	a.addAgentlessCluster("remote")
	a.Commit(harness.Files{"app/pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {restartPolicy: Never, containers: [{name: main, image: web}]}}`})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name = "remote"
	a.Create(release)
	pod := &corev1.Pod{}
	a.Eventually("the Pod to be created", func() bool { return a.Exists("web", pod) })
	a.SetPodStatus(pod, corev1.PodFailed, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}})

	const podPage = "/object?kind=Pod&name=web"
	without := a.open(admin, a.path(podPage))
	without.see("#tab", "kubectl convoy ui --target-context=remote=CONTEXT")
	without.see("#status .next", "run against Cluster remote")
	without.seeNo("#status .next", "--kubeconfig")

	with := a.open(admin, a.path(podPage), "--target-context=remote=convoy-sandbox")
	with.see("#yaml", "kind: Pod")
	with.see("#status .next", "--context convoy-sandbox")
	with.see("#logs .command", "--target-context convoy-sandbox")
}
