package hooks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func awaitCleanup(app *harness.App) {
	app.T.Helper()
	app.AwaitRun(preSync, "migrate", "to be cleaned up", func(run protocol.Run) bool { return run.CleanedUpAt != nil })
}

func TestCleanupWaitsUntilTheHookRunIsStored(t *testing.T) {
	app := newApp(t)
	var accepts atomic.Bool
	app.Intercept(&core.HookRun{}, func(*admissionv1.AdmissionRequest) error {
		if accepts.Load() {
			return nil
		}
		return errors.New("HookRuns are rejected")
	})
	app.Create(app.NewRelease(hooks{PreSync: list{job("migrate", gate, cleanup(core.CleanupOnSuccess))}}))
	run := succeed(app, preSync, "migrate")
	app.AwaitReady(1)
	app.AwaitExecutor()
	require.True(t, app.Exists(run.ResourceName, &batchv1.Job{}))
	app.AwaitEvent("HookRecordDelayed", "HookRuns are rejected")

	accepts.Store(true)
	awaitCleanup(app)
	assert.Equal(t, core.HookSucceeded, hookRunsByAttempt(app)[1].State)
	assert.Equal(t, ptr.To[int32](0), hookRunsByAttempt(app)[1].ExitCode)
}

// addNode creates a Node, and serves its kubelet API with the given handler.
func addNode(app *harness.App, kubelet http.HandlerFunc) *corev1.Node {
	server := httptest.NewTLSServer(kubelet)
	app.T.Cleanup(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "node-"}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}
	require.NoError(app.T, app.Client.Create(app.T.Context(), node))
	app.T.Cleanup(func() { assert.NoError(app.T, app.Client.Delete(context.Background(), node)) })
	return node
}

func TestCleanupWaitsForLogsThatCannotBeReadAtFirst(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate, cleanup(core.CleanupOnSuccess))}})
	var requests atomic.Int32
	node := addNode(app, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 3 {
			http.Error(w, "the kubelet is restarting", http.StatusInternalServerError)
			return
		}
		fmt.Fprintln(w, "2026-01-02T03:04:05Z migrated 12 tables")
	})
	app.Bind(app.AwaitPod(preSync, "migrate"), node.Name)
	succeed(app, preSync, "migrate")

	awaitCleanup(app)
	assert.Contains(t, app.MustKubectl("convoy", "release", "hook", "logs", app.Name, "migrate"), "migrated 12 tables")
}

func TestKeepHookWorkloadsDeletesOlderJobsAndKeepsTheirHookRuns(t *testing.T) {
	app := newApp(t)
	release := app.NewRelease(hooks{PreSync: list{job("migrate", gate, cleanup(core.CleanupNever))}})
	release.Spec.RetentionPolicy.KeepHookWorkloads = ptr.To[int32](2)
	app.Create(release)
	var jobs []string
	for sync := range int64(3) {
		if sync > 0 {
			app.Sync()
		}
		awaitAttempt(app, preSync, "migrate", sync+1, 1)
		jobs = append(jobs, succeed(app, preSync, "migrate").ResourceName)
		app.AwaitReady(sync + 1)
	}
	app.Eventually("the oldest Job to be deleted", func() bool { return !app.Exists(jobs[0], &batchv1.Job{}) })
	app.AwaitExecutor()
	assert.True(t, app.Exists(jobs[1], &batchv1.Job{}) && app.Exists(jobs[2], &batchv1.Job{}))
	var runs core.HookRunList
	require.NoError(t, app.Client.List(t.Context(), &runs, client.InNamespace(app.Namespace)))
	assert.Len(t, runs.Items, 3)
}
