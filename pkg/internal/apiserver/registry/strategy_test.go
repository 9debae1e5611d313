package registry

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

func newCluster() *core.Cluster {
	return &core.Cluster{ObjectMeta: storedMeta("local"), Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster}}
}

// testSpecAndStatus sends the same body, with a changed spec and a changed status, to a main resource and to its status.
func testSpecAndStatus[T any, P object[T]](t *testing.T, resource string, obj P, changeSpec, changeStatus func(P)) {
	incrementGeneration := func(obj P) { obj.SetGeneration(2) }
	for path, wantChanges := range map[string][]func(P){resource: {changeSpec, incrementGeneration}, resource + "/status": {changeStatus}} {
		t.Run(path, func(t *testing.T) {
			c := newClient(t)
			require.NoError(t, c.create(resource, modified(obj, changeStatus)))
			stored := P(get[T](c, resource, obj.GetName()))
			assert.NotEqual(t, modified(stored, changeStatus), stored, "a create must ignore the status")

			require.NoError(t, c.update(path, modified(stored, changeSpec, changeStatus)))

			got, want := P(get[T](c, resource, obj.GetName())), modified(stored, wantChanges...)
			want.SetResourceVersion(got.GetResourceVersion())
			assert.Equal(t, want, got)
		})
	}
}

func TestTheSpecAndTheStatusAreWrittenSeparately(t *testing.T) {
	meta := storedMeta("app")
	testSpecAndStatus(t, "clusters", newCluster(),
		func(c *core.Cluster) { c.Spec.ServiceAccountName = "other" }, func(c *core.Cluster) { c.Status.Reachable = true })
	testSpecAndStatus(t, "gitrepositories", &source.GitRepository{ObjectMeta: meta, Spec: source.GitRepositorySpec{URL: "https://git.example/a"}},
		func(r *source.GitRepository) { r.Spec.URL += "b" }, func(r *source.GitRepository) { r.Status.ObservedGeneration = 7 })
	testSpecAndStatus(t, "helmregistries", &source.HelmRegistry{ObjectMeta: meta, Spec: source.HelmRegistrySpec{URL: "https://charts.example/a"}},
		func(r *source.HelmRegistry) { r.Spec.URL += "b" }, func(r *source.HelmRegistry) { r.Status.ObservedGeneration = 7 })
	testSpecAndStatus(t, "ociregistries", &source.OCIRegistry{ObjectMeta: meta, Spec: source.OCIRegistrySpec{URL: "oci://registry.example/a"}},
		func(r *source.OCIRegistry) { r.Spec.URL += "b" }, func(r *source.OCIRegistry) { r.Status.ObservedGeneration = 7 })
	testSpecAndStatus(t, "resourcetemplates", &pullup.ResourceTemplate{ObjectMeta: meta},
		func(r *pullup.ResourceTemplate) { r.Spec.Data.Event = rawJSON(`{"a":1}`) }, func(r *pullup.ResourceTemplate) { r.Status.ObservedGeneration = 7 })
	testSpecAndStatus(t, "httpwebhooks", &pullup.HTTPWebhook{ObjectMeta: meta},
		func(w *pullup.HTTPWebhook) { w.Spec.AllowUnauthenticated = true }, func(w *pullup.HTTPWebhook) { w.Status.LastHandledDelivery = 7 })
	gitHubSpec := pullup.GitHubWebhookSpec{Repositories: []pullup.GitHubRepository{{Name: "example/app"}}}
	testSpecAndStatus(t, "githubwebhooks", &pullup.GitHubWebhook{ObjectMeta: meta, Spec: gitHubSpec},
		func(w *pullup.GitHubWebhook) { w.Spec.AllowUnauthenticated = true }, func(w *pullup.GitHubWebhook) { w.Status.LastHandledDelivery = 7 })
}

func TestAClusterHasTheFinalizerUntilItIsDeleted(t *testing.T) {
	c := newClient(t)
	cluster := func() *core.Cluster { return get[core.Cluster](c, "clusters", "local") }
	removeFinalizers := func(cluster *core.Cluster) { cluster.Finalizers = nil }
	require.NoError(t, c.create("clusters", newCluster()))
	assert.Equal(t, []string{core.Finalizer}, cluster().Finalizers)

	require.NoError(t, c.update("clusters", modified(cluster(), removeFinalizers)))
	require.NoError(t, c.delete("clusters", "local", metav1.DeleteOptions{}))
	require.NotNil(t, cluster())

	require.NoError(t, c.update("clusters", modified(cluster(), removeFinalizers)))
	assert.Nil(t, cluster())
}

func TestAClustersConnectionModeIsImmutable(t *testing.T) {
	c := newClient(t)
	// Admission relies on this: it compares only ServiceAccounts, and an agentless Cluster seems to use the deployer.
	stored := seed(c, "clusters", modified(newCluster(), func(cluster *core.Cluster) {
		cluster.Spec = core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: &core.AgentlessConnection{}}
	}))

	err := c.update("clusters", modified(stored, func(cluster *core.Cluster) { cluster.Spec = newCluster().Spec }))

	assert.Equal(t, invalid("spec.connectionMode", field.ErrorTypeInvalid), outcome(err))
}
