package delivery

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// watchReleases returns the writes to the App's Releases after a resourceVersion. The channel is closed after harness.Patience.
func watchReleases(a *harness.App, after string) <-chan watch.Event {
	writes, err := a.Client.Watch(a.T.Context(), &core.ReleaseList{}, client.InNamespace(a.Namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: after}})
	require.NoError(a.T, err)
	timer := time.AfterFunc(harness.WaitTimeout, writes.Stop)
	a.T.Cleanup(func() { timer.Stop() })
	return writes.ResultChan()
}

// failureTimes waits until the Release's sync has failed count times, and returns the time of each failure.
func failureTimes(a *harness.App, writes <-chan watch.Event, count int) (times []time.Time) {
	for write := range writes {
		if sync := write.Object.(*core.Release).Status.LastAttempted; sync != nil && sync.Failure != nil && int(sync.Failure.Count) > len(times) {
			if times = append(times, sync.Failure.FailedAt.Time); len(times) == count {
				break
			}
		}
	}
	require.Len(a.T, times, count)
	return times
}

func TestRetriesAreAtLeastASecondApart(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("Not_A_Name", "x"))
	writes := watchReleases(a, "0")
	create(a, func(release *core.Release) {
		release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: duration(time.Millisecond), Factor: ptr.To[int32](1)}
	})
	times := failureTimes(a, writes, 4)
	assert.GreaterOrEqual(t, times[3].Sub(times[0]), 3*time.Second)
	a.Delete()
}

func TestEditsThatDoNotChangeTheDriftCauseNoWrites(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one")+harness.ConfigMap("last", "one"), withoutSelfHeal)
	patch(a, &corev1.ConfigMap{}, "config", `{"data": {"value": "drifted"}}`)
	drifted := a.Await("the drift to be compared", func(release *core.Release) bool {
		return release.Status.Objects.Drift.Count == 1 && release.Status.Objects.Comparison != ""
	})
	writes := watchReleases(a, drifted.ResourceVersion)
	for i := range 150 {
		patch(a, &corev1.ConfigMap{}, "config", fmt.Sprintf(`{"metadata": {"annotations": {"example.com/seen": "%d"}}}`, i))
	}
	// If the edits above had caused a status write, that write would come before the write that reports this drift.
	patch(a, &corev1.ConfigMap{}, "last", `{"data": {"value": "drifted"}}`)
	first := <-writes
	require.NotNil(t, first.Object)
	status := first.Object.(*core.Release).Status
	assert.EqualValues(t, 2, status.Objects.Drift.Count, diff.Diff(drifted.Status, status))
}

func TestWaitingForATerminatingObjectDoesNotReapplyItsTier(t *testing.T) {
	a := newApp(t)
	deploy(a, immutableConfigMap("one")+harness.ConfigMap("neighbour", "one", wave(1)), func(release *core.Release) { release.Spec.SyncPolicy.Options.Recreate = true })
	removeFinalizer := addFinalizer(a, "frozen")
	var applies atomic.Int32
	a.Intercept(&corev1.ConfigMap{}, func(request *admissionv1.AdmissionRequest) error {
		if request.Name == "neighbour" {
			applies.Add(1)
		}
		return nil
	})
	commit(a, immutableConfigMap("two"), harness.ConfigMap("neighbour", "two", wave(1)))
	awaitMessage(a, core.ConditionApplied, core.ReasonProgressing, "frozen")
	before := applies.Load()
	// Each change to the spec causes a reconcile, and the observed generation shows when that reconcile has finished.
	for i := range 5 {
		a.Edit(func(release *core.Release) {
			release.Spec.Info = []core.NameValue{{Name: "round", Value: strings.Repeat("x", i+1)}}
		})
		awaitMessage(a, core.ConditionApplied, core.ReasonProgressing, "frozen")
	}
	assert.Equal(t, before, applies.Load())

	removeFinalizer()
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("frozen"))
}
