package faults

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
)

func TestALeaderThatWasFrozenDuringAWaveAppliesNoFurtherObjects(t *testing.T) {
	// parallelWrites is the number of objects that the syncer applies concurrently.
	const objects, parallelWrites = 300, 8
	replicas, a := sandbox.StartStandby(t, controllerManager, leaseFlags...), sandbox.NewApp(t)
	commit := func(value string) {
		var manifests strings.Builder
		for i := range objects {
			manifests.WriteString(harness.ConfigMap(fmt.Sprint("config-", i), value))
		}
		a.Commit(harness.Files{"app/all.yaml": manifests.String()})
	}
	var oldWrites atomic.Int32
	frozen := make(chan struct{})
	unblock := sync.OnceFunc(func() { close(frozen) })
	defer unblock()
	a.Intercept(&corev1.ConfigMap{}, func(request *admissionv1.AdmissionRequest) error {
		if bytes.Contains(request.Object.Raw, []byte("old-render")) {
			oldWrites.Add(1)
			<-frozen
		}
		return nil
	})
	commit("old-render")
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.Eventually("all concurrent writes to be blocked in admission", func() bool { return oldWrites.Load() >= parallelWrites })
	resume := freeze(a, leaderOf(a, replicas))
	unblock()

	commit("new-render")
	a.AwaitReady(2)
	before := oldWrites.Load()
	resume()
	assert.Equal(t, before, oldWrites.Load())
}

func TestALeaderThatWasFrozenBeforeARetryDoesNotApplyADeletedRelease(t *testing.T) {
	replicas, a := sandbox.StartStandby(t, controllerManager, leaseFlags...), sandbox.NewApp(t)
	var accepts atomic.Bool
	a.Intercept(&corev1.ConfigMap{}, func(*admissionv1.AdmissionRequest) error {
		if accepts.Load() {
			return nil
		}
		return errors.New("not now")
	})
	// The retry races with the watch event for the deletion. Several Releases make it likely that a retry wins the race.
	apps := make([]*harness.App, 8)
	for i := range apps {
		apps[i] = a.Named(fmt.Sprint("app-", i))
		a.Commit(harness.Files{apps[i].Name + "/config.yaml": harness.ConfigMap(apps[i].Name, "x")})
		release := apps[i].NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content.Manifests.Paths = []string{apps[i].Name}
		release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 4 * time.Second}, Factor: ptr.To[int32](1)}
		a.Create(release)
	}
	for _, app := range apps {
		app.AwaitReason(core.ConditionApplied, core.ReasonApplyFailed)
	}
	resume := freeze(a, leaderOf(a, replicas))
	for _, app := range apps {
		app.Delete()
		app.AwaitDeleted()
	}
	accepts.Store(true)
	resume()
	for _, app := range apps {
		assert.Empty(t, a.ConfigMapValue(app.Name), app.Name)
	}
}

func TestAnExecutorThatWasFrozenDoesNotOverwriteHookRuns(t *testing.T) {
	replicas, a := sandbox.StartStandby(t, executor, leaseFlags...), sandbox.NewApp(t)
	apps := make([]*harness.App, 16)
	for i := range apps {
		apps[i] = a.Named(fmt.Sprint("app-", i))
		a.Commit(harness.Files{apps[i].Name + "/config.yaml": harness.ConfigMap(apps[i].Name, "x")})
		release := apps[i].NewRelease(withMigration())
		release.Spec.Content.Manifests.Paths = []string{apps[i].Name}
		a.Create(release)
	}
	for _, app := range apps {
		app.AwaitPod(core.PhasePreSync, "migrate")
	}
	resume := freeze(a, leaderOf(a, replicas))
	for _, app := range apps {
		app.FinishHookPod(core.PhasePreSync, "migrate", 0)
	}
	for _, app := range apps {
		app.AwaitReady(1)
		app.AwaitExecutor()
	}
	var jobs batchv1.JobList
	var before, after core.HookRunList
	require.NoError(t, a.Client.List(t.Context(), &jobs, client.InNamespace(a.Namespace)))
	require.Empty(t, jobs.Items)
	require.NoError(t, a.Client.List(t.Context(), &before, client.InNamespace(a.Namespace)))
	require.Len(t, before.Items, len(apps))

	resume()
	require.NoError(t, a.Client.List(t.Context(), &after, client.InNamespace(a.Namespace)))
	assert.Equal(t, before.Items, after.Items)
}
