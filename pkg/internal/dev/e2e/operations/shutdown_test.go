package operations

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheAPIServerFinishesAWriteInFlightAndEndsItsWatches(t *testing.T) {
	a := sandbox.NewApp(t)
	url, _ := urls(t, apiServer)
	direct, err := rest.HTTPClientFor(a.Config)
	require.NoError(t, err)
	body, send := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, url+"/apis/"+core.SchemeGroupVersion.String()+"/namespaces/"+a.Namespace+"/releases", body)
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	status := make(chan any)
	go func() {
		response, err := direct.Do(request)
		if err != nil {
			status <- err
			return
		}
		defer response.Body.Close()
		status <- response.StatusCode
	}()
	_, err = send.Write([]byte(" "))
	require.NoError(t, err)
	events, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)

	awaitRestart(a, apiServer, func() {
		require.NoError(t, a.Signal(apiServer, syscall.SIGTERM))
		// The watches end after the server has stopped accepting requests, and before the request in flight finishes.
		for range events.ResultChan() {
			t.Error("the watch delivered an event, but nothing has been written yet")
		}
		assert.False(t, isReady(a.Sandbox, url))
		require.NoError(t, json.NewEncoder(send).Encode(a.NewRelease(core.ReleaseLifecycle{})))
		require.NoError(t, send.Close())
		assert.Equal(t, http.StatusCreated, <-status)
	})
	assert.True(t, a.Exists(a.Name, &core.Release{}))
}

func TestALeaderHandsItsLeaseOverInTheMiddleOfARun(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(version(1))
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{unscheduled(gate("migrate"))}}))
	a.AwaitPod(core.PhasePreSync, "migrate")

	for _, program := range controllers {
		restart(a, program)
	}
	a.FinishHookPod(core.PhasePreSync, "migrate", 0)

	a.AwaitReady(1)
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}

// unscheduled prevents a hook's Pod from being scheduled to the simulated node, so that the test decides when the Pod finishes.
func unscheduled(hook core.LifecycleHookSpec) core.LifecycleHookSpec {
	hook.JobTemplate.Spec.Template.Spec.SchedulerName = "none"
	return hook
}

func TestAControllerIsAliveButNotReadyWithoutTheAPI(t *testing.T) {
	a := sandbox.NewApp(t)
	url, _ := urls(t, hookExecutor)
	a.Eventually("the executor to be ready", func() bool { return isReady(a.Sandbox, url) })

	require.NoError(t, a.Signal(apiServer, syscall.SIGSTOP))
	ready := isReady(a.Sandbox, url)
	alive, _ := fetch(a.Sandbox, url+"/healthz")
	require.NoError(t, a.Signal(apiServer, syscall.SIGCONT))

	assert.False(t, ready)
	assert.Equal(t, http.StatusOK, alive)
	a.Eventually("the executor to be ready again", func() bool { return isReady(a.Sandbox, url) })
}

func TestEveryLineIsLoggedAsJSONFromStartToStop(t *testing.T) {
	a := sandbox.NewApp(t)
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job("migrate", "true")}})
	for program, library := range map[string]string{
		apiServer: "etcd", controllerManager: "controller-runtime.metrics", hookExecutor: "controller-runtime.metrics",
	} {
		restart(a, program)
		assert.Contains(t, loggers(t, filepath.Join(a.Dir, "logs", program+".log")), library)
	}
}
