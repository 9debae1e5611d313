package shards

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// createAgentlessRelease creates a Release whose Cluster reaches the sandbox as if it were another cluster.
func createAgentlessRelease(a *harness.App, release *core.Release) {
	const name = "agentless"
	config := rest.CopyConfig(sandbox.Config)
	require.NoError(a.T, rest.LoadTLSFiles(config))
	a.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"tls.crt": config.CertData, "tls.key": config.KeyData}})
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"ca.crt": string(config.CAData)}})
	a.Create(&core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: core.ClusterSpec{
		ConnectionMode: core.ConnectionAgentless,
		Agentless: &core.AgentlessConnection{
			Server: config.Host, CAPublicCertRef: &core.KeyReference{Name: name, Key: "ca.crt"},
			Auth: core.ClusterAuth{Type: core.ClusterAuthClientCert, ClientCert: &core.ClientCertAuth{
				CertRef: core.KeyReference{Name: name, Key: "tls.crt"}, KeyRef: core.KeyReference{Name: name, Key: "tls.key"},
			}},
		},
	}})
	release.Spec.ClusterRef.Name = name
	a.Create(release)
}

func TestAReservationHoldsForAnotherShardsClusterWithTheSameTarget(t *testing.T) {
	first, second := twoApps(t, harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
	createAgentlessRelease(first, newRelease(first, first, "app", migration()))
	first.StartHookPod(core.PhasePreSync, "migrate")

	createAgentlessRelease(second, newRelease(second, first, "app", migration()))
	assert.Contains(t, second.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed).Message, "belongs to another Release, "+first.Namespace+"/app")

	first.FinishHookPod(core.PhasePreSync, "migrate", 0)
	first.AwaitReady(1)
	assert.Equal(t, map[string]int{"migrate": 1}, first.Workloads())
}

func TestEachShardRollsItsFleetsOut(t *testing.T) {
	t.Parallel()
	for index := range shardCount {
		a := appIn(t, index)
		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
		a.AddCluster("staging")
		a.Create(a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("staging")))
		a.AwaitFleetReason(1, core.ReasonSucceeded)

		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "2")})
		a.AwaitFleetReason(2, core.ReasonSucceeded)
		assert.Equal(t, "2", a.ConfigMapValue("a"))
	}
}
