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

// These clusters still say what they are, and so are never found unreachable, and their requests never time out.
// Were workers shared, the healthy Release would wait for ever.
func TestClustersThatHangHoldUpOnlyTheirOwnReleases(t *testing.T) {
	t.Parallel()
	for program, hangs := range map[string]func(*http.Request) bool{
		"in the controller manager": func(r *http.Request) bool { return r.Method == http.MethodPatch },
		"in the hook executor": func(r *http.Request) bool {
			return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs")
		},
	} {
		t.Run(program, func(t *testing.T) {
			const clusters, releases = 3, workers + 1
			a, front := newApp(t), newFront(t)
			a.store("token", token(a.far, "deployer"))
			front.hang(hangs)
			for i := range clusters {
				cluster := a.newCluster(fmt.Sprint("hung-", i), front.URL, front.ca(), byToken)
				cluster.Spec.Agentless.ConnectionParameters.Timeout = &metav1.Duration{Duration: time.Hour}
				a.Create(cluster)
				for j := range releases {
					name := fmt.Sprint(cluster.Name, "-", j)
					a.CommitQuietly(harness.Files{name + "/config.yaml": harness.ConfigMap(name, "v1")})
					release := a.Named(name).NewRelease(migration())
					release.Spec.ClusterRef.Name, release.Spec.Content.Manifests.Paths = cluster.Name, []string{name}
					a.Create(release)
				}
			}
			a.Eventually("every cluster's workers to hang", func() bool { return front.hanging.Load() == clusters*workers })

			a.deployTo(harness.ClusterName, migration())
			a.Exit(core.PhasePreSync, "migrate", 0)
			a.AwaitReady(1)
			assert.EqualValues(t, clusters*workers, front.hanging.Load())

			// Those that found no worker get their turn.
			front.mend()
			front.CloseClientConnections()
			a.Eventually("every hook to be created", func() bool {
				return strings.Count(a.far.MustKubectl("get", "jobs", "--output=name"), "\n") == clusters*releases
			})
		})
	}
}

func TestTheReleasesOfAClusterThatStopsAnsweringSaySoAndRecover(t *testing.T) {
	a := newApp(t)
	front := a.connect(token(a.far, "deployer"))
	a.patchCluster(`{"spec": {"agentless": {"connectionParameters": {"timeout": "5s"}}}}`)
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	front.hang(func(*http.Request) bool { return true })
	assert.False(t, a.awaitCluster(clusterName, core.ReasonUnreachable, "did not answer within 5s").Status.Reachable)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady).Message, `Cluster "far" is unreachable`)
	a.AwaitReason(core.ConditionHealthy, core.ReasonUnreachable)
	a.succeed(pod)

	front.mend()
	a.AwaitReady(1)
	assert.EqualValues(t, 1, a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded).Attempt)
	assert.Equal(t, "v1", a.far.Value("config"))
}

func TestAServerThatOnlyAcceptsConnectionsIsUnreachable(t *testing.T) {
	a := newApp(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	a.store("token", "any-token")
	cluster := a.newCluster(clusterName, "https://"+silent.Addr().String(), nil, byToken)
	cluster.Spec.Agentless.ConnectionParameters.Timeout = &metav1.Duration{Duration: time.Second}
	a.Create(cluster)
	a.deployTo(clusterName, migration())

	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady).Message, "did not answer within 1s")
	a.Delete()
	a.AwaitGone()
}

func TestALoadBalancersNotFoundDoesNotMeanThatAHookIsGone(t *testing.T) {
	a := newApp(t)
	front := a.connect(token(a.far, "deployer"))
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")

	// The cluster still says what it is, so that the executor does ask for the Job.
	front.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/jobs") {
			http.NotFound(w, r)
		}
		return strings.Contains(r.URL.Path, "/jobs")
	}))
	front.CloseClientConnections()
	a.AwaitRun(core.PhasePreSync, "migrate", "to wait", func(run protocol.Run) bool {
		return run.State == core.HookRunning && strings.Contains(run.Message, "HTTP status 404, from something that is not the API server")
	})
	front.mend()
	a.succeed(pod)
	a.AwaitReady(1)
}
