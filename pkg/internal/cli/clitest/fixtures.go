// Package clitest builds Releases for the tests of the plugin's packages.
package clitest

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var (
	Migrate = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}
	Seed    = core.HookReference{Phase: core.PhasePreSync, Name: "seed"}
	Smoke   = core.HookReference{Phase: core.PhasePostSync, Name: "smoke"}
)

// Second returns the time at second n of a fixed minute.
func Second(n int) *metav1.Time {
	return &metav1.Time{Time: time.Date(2026, 1, 2, 3, 4, n, 0, time.Local)}
}

// PodHook returns a Pod hook with onFailure: Fail.
func PodHook(name string, weight int32, command ...string) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{
		Name: name, Type: core.HookPod, Weight: weight, OnFailure: core.FailureFail,
		PodTemplate: &core.LifecycleHookPodTemplate{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Command: command}}}},
	}
}

// Change alters a Release that ReleaseAt builds.
type Change func(*core.Release)

// ReleaseAt returns a Release whose second sync is at the given stage. The Release has the hooks Migrate, Seed and Smoke, and an
// up-to-date status.hookVerdict.
func ReleaseAt(stage core.SyncStage, changes ...Change) *core.Release {
	release := &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "uid-1", Generation: 1},
		Lifecycle: core.ReleaseLifecycle{
			PreSync:  []core.LifecycleHookSpec{PodHook("migrate", 0), PodHook("seed", 1)},
			PostSync: []core.LifecycleHookSpec{PodHook("smoke", 0)},
		},
		Spec: core.ReleaseSpec{SyncPolicy: core.SyncPolicy{Automatic: true}},
		Status: core.ReleaseStatus{
			ObservedGeneration: 1,
			Render:             &core.RenderStatus{ObservedGeneration: 1, Number: 2},
			LastAttempted: &core.SyncStatus{
				SyncSummary:        core.SyncSummary{Number: 2, Kind: core.SyncUpgrade, Revision: strings.Repeat("0123456789", 4), StartedAt: Second(0)},
				ObservedGeneration: 1, Stage: stage,
			},
			HookVerdict: &core.HookVerdict{Sync: 2},
		},
	}
	switch stage {
	case core.StagePreSync, core.StagePostSync:
		release.Status.HookPhase = &core.OpenPhase{Sync: 2, Phase: core.HookPhase(stage)}
	case core.StageDone:
		release.Status.LastAttempted.FinishedAt = Second(9)
		release.Status.LastSuccessful = release.Status.LastAttempted.SyncSummary.DeepCopy()
	}
	release.Status.HookVerdict.Inputs = protocol.Inputs(release)
	for _, change := range changes {
		change(release)
	}
	return release
}

// WithRun adds a run to the current sync.
func WithRun(hook core.HookReference, attempt int32, state core.HookState, edits ...func(*core.LifecycleHookStatus)) Change {
	return func(release *core.Release) {
		entry := core.LifecycleHookStatus{Name: hook.Name, Sync: 2, Attempt: attempt, State: state, StartedAt: Second(1)}
		if state != core.HookRunning {
			entry.CompletedAt = Second(3)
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

// WithPending marks hooks as not started yet.
func WithPending(hooks ...core.HookReference) Change {
	return func(release *core.Release) { release.Status.HookVerdict.Pending = hooks }
}

// WithCondition sets a condition.
func WithCondition(kind string, status metav1.ConditionStatus, reason, message string) Change {
	return func(release *core.Release) {
		meta.SetStatusCondition(&release.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message})
	}
}

// Ready makes the Release Ready.
var Ready = WithCondition(core.ConditionReady, metav1.ConditionTrue, core.ReasonSucceeded, "")

// StaleVerdict makes the executor's verdict outdated.
func StaleVerdict(release *core.Release) { release.Status.HookVerdict.Inputs = "earlier" }

// Suspended suspends the Release.
func Suspended(release *core.Release) { release.Spec.Suspend = true }

// NextSync advances the Release to its third sync.
func NextSync(release *core.Release) {
	release.Status.LastAttempted.Number, release.Status.HookVerdict.Sync, release.Status.Render.Number = 3, 3, 3
}
