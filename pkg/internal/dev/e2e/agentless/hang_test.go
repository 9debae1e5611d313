package agentless

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// These clusters still respond to probes, so they never count as unreachable, and their requests do not time out during the test.
// If all clusters shared the same workers, the Release on the healthy cluster would wait forever.
func TestClustersThatHangBlockOnlyTheirOwnReleases(t *testing.T) {
	t.Parallel()
	for program, hangs := range map[string]func(*http.Request) bool{
		"in the controller manager": func(r *http.Request) bool { return r.Method == http.MethodPatch },
		"in the hook executor": func(r *http.Request) bool {
			return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs")
		},
	} {
		t.Run(program, func(t *testing.T) {
			const clusters, releases = 3, workers + 1
			a, balancer := newApp(t), newLoadBalancer(t)
			a.setSecretKey("token", token(a.target, "deployer"))
			balancer.hang(hangs)
			for i := range clusters {
				cluster := a.newCluster(fmt.Sprint("hung-", i), balancer.URL, balancer.ca(), byToken)
				cluster.Spec.Agentless.ConnectionParameters.Timeout = &metav1.Duration{Duration: time.Hour}
				a.Create(cluster)
				for j := range releases {
					name := fmt.Sprint(cluster.Name, "-", j)
					a.CommitWithoutPoll(harness.Files{name + "/config.yaml": harness.ConfigMap(name, "v1")})
					release := a.Named(name).NewRelease(migration())
					release.Spec.ClusterRef.Name, release.Spec.Content.Manifests.Paths = cluster.Name, []string{name}
					a.Create(release)
				}
			}
			a.Eventually("every cluster's workers to hang", func() bool { return balancer.hanging.Load() == clusters*workers })

			a.deployTo(harness.ClusterName, migration())
			a.FinishHookPod(core.PhasePreSync, "migrate", 0)
			a.AwaitReady(1)
			assert.EqualValues(t, clusters*workers, balancer.hanging.Load())

			// The Releases that were waiting for a worker are reconciled too.
			balancer.stopIntercepting()
			balancer.CloseClientConnections()
			a.Eventually("every hook to be created", func() bool {
				return strings.Count(a.target.MustKubectl("get", "jobs", "--output=name"), "\n") == clusters*releases
			})
		})
	}
}

func TestAReleaseReportsThatItsClusterStoppedRespondingAndRecovers(t *testing.T) {
	a := newApp(t)
	balancer := a.connect(token(a.target, "deployer"))
	a.patchCluster(`{"spec": {"agentless": {"connectionParameters": {"timeout": "5s"}}}}`)
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	balancer.hang(func(*http.Request) bool { return true })
	assert.False(t, a.awaitCluster(clusterName, core.ReasonUnreachable, "did not answer within 5s").Status.Reachable)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady).Message, `Cluster "remote" is unreachable`)
	a.AwaitReason(core.ConditionHealthy, core.ReasonUnreachable)
	a.succeed(pod)

	balancer.stopIntercepting()
	a.AwaitReady(1)
	assert.EqualValues(t, 1, a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded).Attempt)
	assert.Equal(t, "v1", a.target.ConfigMapValue("config"))
}

func TestAServerThatOnlyAcceptsConnectionsIsUnreachable(t *testing.T) {
	a := newApp(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	a.setSecretKey("token", "any-token")
	cluster := a.newCluster(clusterName, "https://"+silent.Addr().String(), nil, byToken)
	cluster.Spec.Agentless.ConnectionParameters.Timeout = &metav1.Duration{Duration: time.Second}
	a.Create(cluster)
	a.deployTo(clusterName, migration())

	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady).Message, "did not answer within 1s")
	a.Delete()
	a.AwaitDeleted()
}

func TestA404FromALoadBalancerDoesNotMeanThatAHooksJobWasDeleted(t *testing.T) {
	a := newApp(t)
	balancer := a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	// Only requests for Jobs fail. The cluster still responds to probes, so the executor does try to read the Job.
	balancer.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/jobs") {
			http.NotFound(w, r)
		}
		return strings.Contains(r.URL.Path, "/jobs")
	}))
	balancer.CloseClientConnections()
	a.AwaitRun(core.PhasePreSync, "migrate", "to report the 404 and keep running", func(run protocol.Run) bool {
		return run.State == core.HookRunning && strings.Contains(run.Message, "HTTP status 404, from something that is not the API server")
	})
	balancer.stopIntercepting()
	a.succeed(pod)
	a.AwaitReady(1)
}
