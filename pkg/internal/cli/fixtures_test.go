package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var (
	migrate = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}
	seed    = core.HookReference{Phase: core.PhasePreSync, Name: "seed"}
	smoke   = core.HookReference{Phase: core.PhasePostSync, Name: "smoke"}
)

func second(n int) *metav1.Time {
	return &metav1.Time{Time: time.Date(2026, 1, 2, 3, 4, n, 0, time.Local)}
}

func podHook(name string, weight int32, command ...string) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{
		Name: name, Type: core.HookPod, Weight: weight, OnFailure: core.FailureFail,
		PodTemplate: &core.LifecycleHookPodTemplate{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Command: command}}}},
	}
}

type change func(*core.Release)

// releaseAt returns a Release in its second sync, with the three hooks and a verdict that matches them.
func releaseAt(stage core.SyncStage, changes ...change) *core.Release {
	release := &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "uid-1", Generation: 1},
		Lifecycle: core.ReleaseLifecycle{
			PreSync:  []core.LifecycleHookSpec{podHook("migrate", 0), podHook("seed", 1)},
			PostSync: []core.LifecycleHookSpec{podHook("smoke", 0)},
		},
		Spec: core.ReleaseSpec{SyncPolicy: core.SyncPolicy{Automatic: true}},
		Status: core.ReleaseStatus{
			ObservedGeneration: 1,
			Render:             &core.RenderStatus{ObservedGeneration: 1, Number: 2},
			LastAttempted: &core.SyncStatus{
				SyncSummary:        core.SyncSummary{Number: 2, Kind: core.SyncUpgrade, Revision: strings.Repeat("0123456789", 4), StartedAt: second(0)},
				ObservedGeneration: 1, Stage: stage,
			},
			HookVerdict: &core.HookVerdict{Sync: 2},
		},
	}
	switch stage {
	case core.StagePreSync, core.StagePostSync:
		release.Status.HookPhase = &core.OpenPhase{Sync: 2, Phase: core.HookPhase(stage)}
	case core.StageDone:
		release.Status.LastAttempted.FinishedAt = second(9)
		release.Status.LastSuccessful = release.Status.LastAttempted.SyncSummary.DeepCopy()
	}
	release.Status.HookVerdict.Inputs = protocol.Inputs(release)
	for _, change := range changes {
		change(release)
	}
	return release
}

func withRun(hook core.HookReference, attempt int32, state core.HookState, edits ...func(*core.LifecycleHookStatus)) change {
	return func(release *core.Release) {
		entry := core.LifecycleHookStatus{Name: hook.Name, Sync: 2, Attempt: attempt, State: state, StartedAt: second(1)}
		if state != core.HookRunning {
			entry.CompletedAt = second(3)
		}
		if state == core.HookFailed {
			entry.Message, entry.FollowUpAction = "exit code 3", core.FailureFail
		}
		for _, edit := range edits {
			edit(&entry)
		}
		entries := protocol.Entries(&release.Status.Lifecycle, hook.Phase)
		*entries = append(*entries, entry)
	}
}

func withPending(hooks ...core.HookReference) change {
	return func(release *core.Release) { release.Status.HookVerdict.Pending = hooks }
}

func withCondition(kind string, status metav1.ConditionStatus, reason, message string) change {
	return func(release *core.Release) {
		meta.SetStatusCondition(&release.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message})
	}
}

var ready = withCondition(core.ConditionReady, metav1.ConditionTrue, core.ReasonSucceeded, "")

func staleVerdict(release *core.Release) { release.Status.HookVerdict.Inputs = "earlier" }
func suspended(release *core.Release)    { release.Spec.Suspend = true }
func nextSync(release *core.Release) {
	release.Status.LastAttempted.Number, release.Status.HookVerdict.Sync, release.Status.Render.Number = 3, 3, 3
}

// outcome is a part of what a wait says that it waits for, or of its error. If both are empty, it has succeeded.
type outcome struct{ waiting, err string }

func (want outcome) check(t *testing.T, got standing) {
	t.Helper()
	if want.err != "" {
		assert.ErrorContains(t, got.failure, want.err)
		return
	}
	assert.Equal(t, want.waiting == "", got.waitingFor == "", "it waits for %q", got.waitingFor)
	assert.Contains(t, got.waitingFor, want.waiting)
	assert.NoError(t, got.failure)
}
