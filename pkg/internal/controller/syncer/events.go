package syncer

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// eventTypes lists the reasons of the Applied and Healthy conditions that are also recorded as an Event, with the type of that Event.
var eventTypes = map[string]string{
	core.ReasonClusterNotReady:      corev1.EventTypeWarning,
	core.ReasonSourceNotReady:       corev1.EventTypeWarning,
	core.ReasonRenderFailed:         corev1.EventTypeWarning,
	core.ReasonRevisionLost:         corev1.EventTypeWarning,
	core.ReasonRevisionNotStored:    corev1.EventTypeWarning,
	core.ReasonDryRunFailed:         corev1.EventTypeWarning,
	core.ReasonApplyFailed:          corev1.EventTypeWarning,
	core.ReasonPruneFailed:          corev1.EventTypeWarning,
	core.ReasonPinNotFound:          corev1.EventTypeWarning,
	core.ReasonWaitingForApproval:   corev1.EventTypeNormal,
	core.ReasonDegraded:             corev1.EventTypeWarning,
	core.ReasonWaitingForSync:       corev1.EventTypeNormal,
	core.ReasonPolicyUnavailable:    corev1.EventTypeWarning,
	core.ReasonOutsideWindow:        corev1.EventTypeNormal,
	core.ReasonDependencyCycle:      corev1.EventTypeWarning,
	core.ReasonDependencyTimeout:    corev1.EventTypeWarning,
	core.ReasonWaitingForDependents: corev1.EventTypeNormal,
	core.ReasonSuspended:            corev1.EventTypeNormal,
}

// eventsBetween returns the Events to record for a change of the status.
func eventsBetween(before, after *core.Release) []framework.Event {
	var events []framework.Event
	add := func(eventType, reason, format string, args ...any) {
		events = append(events, framework.Event{Type: eventType, Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	sync, earlier := ptr.Deref(after.Status.LastAttempted, core.SyncStatus{}), ptr.Deref(before.Status.LastAttempted, core.SyncStatus{})
	if sync.Number != earlier.Number {
		earlier = core.SyncStatus{}
		by := ""
		if sync.RequestedBy != "" {
			by = " at the request of " + sync.RequestedBy
		}
		if sync.Overrides != nil && sync.Overrides.OverrideWindow != nil {
			add(corev1.EventTypeWarning, "WindowOverridden", "%s has overridden the windows for sync %d: %s", sync.RequestedBy, sync.Number, sync.Overrides.OverrideWindow.Reason)
		}
		add(corev1.EventTypeNormal, "SyncStarted", "Sync %d of %s started%s", sync.Number, text.DescribeRevision(sync.Revision), by)
		if sync.RollbackCause != "" {
			add(corev1.EventTypeWarning, "RollingBack", "Sync %d is rolling back to %s because %s", sync.Number, text.DescribeRevision(sync.Revision), sync.RollbackCause)
		}
	}
	for _, wave := range sync.Waves {
		isOnlyWave := len(sync.Waves) == 1 && protocol.Reached(after, core.StagePrune)
		if !isOnlyWave && !slices.ContainsFunc(earlier.Waves, func(old core.WaveStatus) bool { return old.Wave == wave.Wave }) {
			add(corev1.EventTypeNormal, "WaveApplied", "Sync %d applied wave %d", sync.Number, wave.Wave)
		}
	}
	if sync.Stage == core.StageDone && earlier.Stage != core.StageDone {
		add(corev1.EventTypeNormal, "SyncSucceeded", "Sync %d of %s succeeded", sync.Number, text.DescribeRevision(sync.Revision))
	}
	if after.Status.Deletion != nil && before.Status.Deletion == nil {
		add(corev1.EventTypeNormal, core.ReasonDeleting, "Deleting the Release")
	}
	for _, conditionType := range []string{core.ConditionApplied, core.ConditionHealthy} {
		was, is := conditionOf(before, conditionType), conditionOf(after, conditionType)
		if eventType := eventTypes[is.Reason]; eventType != "" && (is.Reason != was.Reason || is.Message != was.Message) {
			add(eventType, is.Reason, "%s", is.Message)
		}
		if was.Reason == core.ReasonDegraded && is.Status == metav1.ConditionTrue {
			add(corev1.EventTypeNormal, "Recovered", "%s", is.Message)
		}
	}
	events = append(events, causeEvents(before.Status.Objects.Problems, after.Status.Objects.Problems)...)
	return slices.Concat(events, deletionEvents(before, after), driftEvents(before.Status.Objects.Drift, after.Status.Objects.Drift), renderEvents(&before.Status, &after.Status))
}

// deletionEvents returns Events that name the objects that a sync, or the Release's deletion, has deleted between two versions of the status.
func deletionEvents(before, after *core.Release) []framework.Event {
	was, is := ptr.Deref(before.Status.LastAttempted, core.SyncStatus{}), ptr.Deref(after.Status.LastAttempted, core.SyncStatus{})
	if was.Number != is.Number {
		was.Deleted = nil
	}
	return append(framework.DeletionEvents(was.Deleted, is.Deleted), framework.DeletionEvents(
		ptr.Deref(before.Status.Deletion, core.DeletionStatus{}).Deleted, ptr.Deref(after.Status.Deletion, core.DeletionStatus{}).Deleted)...)
}

func driftEvents(was, is core.DriftStatus) []framework.Event {
	switch {
	case is.Failure != "" && is.Failure != was.Failure && is.Count > 0:
		return []framework.Event{{Type: corev1.EventTypeWarning, Reason: "RepairFailed", Message: is.Failure}}
	case is.Count > was.Count:
		return []framework.Event{{Type: corev1.EventTypeWarning, Reason: core.ReasonDrifted, Message: syncplan.DescribeDrift(is)}}
	case is.Count == 0 && was.Count > 0 && is.Repairs > 0 && is.Intact != "":
		return []framework.Event{{Type: corev1.EventTypeNormal, Reason: "DriftRepaired", Message: syncplan.DescribeDrift(was)}}
	}
	return nil
}

func renderEvents(before, after *core.ReleaseStatus) []framework.Event {
	var events []framework.Event
	if failure := after.SyncRequestFailure; failure != nil && !ptr.Equal(failure, before.SyncRequestFailure) {
		events = append(events, framework.Event{Type: corev1.EventTypeWarning, Reason: "SyncRequestFailed", Message: failure.Message})
	}
	was, is := ptr.Deref(before.Render, core.RenderStatus{}), ptr.Deref(after.Render, core.RenderStatus{})
	if len(is.Warnings) > 0 && !slices.Equal(is.Warnings, was.Warnings) {
		events = append(events, framework.Event{Type: corev1.EventTypeWarning, Reason: "RenderWarning", Message: text.List(is.Warnings)})
	}
	return events
}

func conditionOf(release *core.Release, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(release.Status.Conditions, conditionType), metav1.Condition{})
}
