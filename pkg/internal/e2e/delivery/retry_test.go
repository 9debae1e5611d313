package delivery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

func TestRetriesBackOffAndEndAtTheLimit(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "frozen"}, Immutable: ptr.To(true)})
	commit(a, frozen("one"))
	writes, err := a.Client.Watch(t.Context(), &core.ReleaseList{}, client.InNamespace(a.Namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	require.NoError(t, err)
	defer time.AfterFunc(harness.Patience, writes.Stop).Stop()
	const initial = 200 * time.Millisecond
	create(a, func(release *core.Release) {
		release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: duration(initial), Factor: ptr.To[int32](3), Limit: ptr.To[int32](3)}
	})

	failedAt := map[int32]time.Time{}
	for write := range writes.ResultChan() {
		if sync := write.Object.(*core.Release).Status.LastAttempted; sync != nil && sync.Failure != nil {
			if failedAt[sync.Failure.Count] = sync.Failure.FailedAt.Time; sync.Failure.Count == 4 {
				break
			}
		}
	}
	require.Len(t, failedAt, 4)
	for count, pause := range map[int32]time.Duration{2: initial, 3: 3 * initial, 4: 9 * initial} {
		assert.GreaterOrEqual(t, failedAt[count].Sub(failedAt[count-1]), pause)
	}
	awaitMessage(a, core.ConditionStalled, core.ReasonDryRunFailed, "no retries are left")

	// With the cause gone and no pause to wait out, the limit alone holds the sync.
	a.MustKubectl("delete", "configmap", "frozen")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.RetryBackoff.Max = duration(time.Millisecond) })
	release := awaitMessage(a, core.ConditionStalled, core.ReasonDryRunFailed)
	assert.EqualValues(t, 4, release.Status.LastAttempted.Failure.Count)
	a.Sync()
	a.AwaitReady(2)
}

func TestARetryResumesTheSameSyncAtTheWaveThatFailed(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("early", "one"), slowPod,
		harness.ConfigMap("frozen", "one", wave(1), core.AnnotationSyncStrategy+": waitForHealthy"))
	create(a, withMigration, quickRetries, withoutHealing)
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForWave)
	// It comes too late for the dry run.
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "frozen"}, Immutable: ptr.To(true)})
	patch(a, &corev1.ConfigMap{}, "early", `{"data": {"value": "applied once"}}`)
	makeReady(a)
	awaitMessage(a, core.ConditionApplied, core.ReasonApplyFailed, "frozen", "immutable")

	a.MustKubectl("delete", "configmap", "frozen")
	assert.Nil(t, a.AwaitReady(1).Status.LastAttempted.Failure)
	assert.Equal(t, []string{"applied once", "one"}, []string{a.Value("early"), a.Value("frozen")})
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}
