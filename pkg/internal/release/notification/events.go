package notification

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Events lists the events that a Notifier can select.
var Events = slices.Concat(releaseEvents, fleetEvents)

var releaseEvents = []extensions.NotificationEvent{
	extensions.EventSourceFailed, extensions.EventRenderFailed, extensions.EventSyncStarted, extensions.EventSyncFailed,
	extensions.EventHookFailed, extensions.EventHookSkipped, extensions.EventApprovalRequested, extensions.EventSyncSucceeded,
	extensions.EventReady, extensions.EventDegraded, extensions.EventRolledBack, extensions.EventDrifted, extensions.EventRecovered,
	extensions.EventDeleted,
}

// These are the entries of Outbox.Announced that more than one rule uses.
const (
	announcedReady    = "ready"
	announcedDegraded = "degraded"
	// Each failure that is retried has an entry with this prefix.
	announcedFailure = "failed/"
)

// driftQuietTime is how long after a repair new drift counts as the same drift.
const driftQuietTime = 5 * time.Minute

func (r *recorder) recordEvents() {
	r.recordSyncStart()
	r.recordRenderFailure()
	r.recordHooks()
	r.recordSyncFailure()
	r.recordDeletionApproval()
	r.recordSyncEnd()
	r.recordDegraded()
	r.recordDrift()
	r.recordReady()
}

// once reports whether a state is not yet announced in this sync, and marks it as announced.
func (r *recorder) once(state string) bool {
	if slices.Contains(r.Announced, state) {
		return false
	}
	r.Announced = append(r.Announced, state)
	return true
}

func (r *recorder) forget(prefix string) {
	r.Announced = slices.DeleteFunc(r.Announced, func(state string) bool { return strings.HasPrefix(state, prefix) })
}

// about returns a Message about a sync.
func (r *recorder) about(sync core.SyncSummary, event extensions.NotificationEvent, outcome Outcome, summary string) Message {
	return Message{
		Event: string(event), Outcome: outcome, Sync: sync.Number, Sources: sourcesOf(r.after, sync.Revision, sync.Sources),
		Summary: summary, Command: protocol.Command(r.after, "status"),
	}
}

func (r *recorder) aboutSync(event extensions.NotificationEvent, outcome Outcome, predicate string) Message {
	sync := protocol.CurrentSync(r.after)
	return r.about(sync, event, outcome, fmt.Sprintf("sync %d %s", sync.Number, predicate))
}

// aboutRender returns a Message that names the latest revisions of the sources.
func (r *recorder) aboutRender(event extensions.NotificationEvent, outcome Outcome, summary string) Message {
	render := renderOf(r.after)
	return r.about(core.SyncSummary{Revision: render.Revision, Sources: render.Sources}, event, outcome, summary)
}

// fail adds a failure that the event Recovered will end.
func (r *recorder) fail(message Message, cause string) {
	message.Cause = cause
	r.markFailing()
	r.add(Item{Message: message})
}

func (r *recorder) markFailing() {
	r.Failing = true
	r.forget(announcedReady)
}

func (r *recorder) recordSyncStart() {
	sync := protocol.CurrentSync(r.after)
	// An older syncer may have begun the sync, without changing the outbox.
	if sync.Number == r.Sync {
		return
	}
	r.Sync, r.Announced = sync.Number, nil
	message := r.aboutSync(extensions.EventSyncStarted, Pending, "has started")
	switch {
	case sync.RollbackCause != "":
		message.Summary, message.Cause = message.Summary+" to roll back", sync.RollbackCause
	case sync.RequestedBy != "":
		message.Summary += " at the request of " + sync.RequestedBy
	}
	r.add(Item{Message: message})
}

// recordRenderFailure records the failures that keep the next sync from beginning.
func (r *recorder) recordRenderFailure() {
	render, earlier := renderOf(r.after), renderOf(r.before)
	if isStalled(render.HeldBy) && r.once(announcedFailure+"dependency") {
		r.fail(r.aboutRender(extensions.EventSyncFailed, Failure, "the next sync cannot begin"), render.HeldBy.Message)
	}
	failure, was := render.Failure, ptr.Deref(earlier.Failure, core.RenderFailure{})
	if failure == nil {
		return
	}
	isEdited := render.ObservedGeneration != earlier.ObservedGeneration && failure.Message != was.Message
	if failure.Reason == was.Reason && (isOutage(failure) || render.Revision == earlier.Revision && !isEdited) {
		return
	}
	event := extensions.EventRenderFailed
	switch failure.Reason {
	case core.ReasonSourceNotReady:
		event = extensions.EventSourceFailed
	case core.ReasonClusterNotReady:
		event = extensions.EventSyncFailed
	}
	r.fail(r.aboutRender(event, Failure, describeRenderFailure(failure)), failure.Message)
}

func (r *recorder) recordHooks() {
	earlier := map[core.RunReference]core.HookState{}
	for run := range protocol.Runs(r.before) {
		earlier[run.Reference()] = run.State
	}
	for _, run := range blockingRuns(r.after) {
		// An older executor may have recorded the failure, without changing the outbox.
		if run.Failed() {
			delete(earlier, run.Reference())
		}
	}
	for _, run := range protocol.CurrentRuns(r.after) {
		// A chart's tests run on request, and the user who asked gets the result.
		if earlier[run.Reference()] == run.State || run.Phase == core.PhaseTest {
			continue
		}
		about := func(event extensions.NotificationEvent, outcome Outcome, predicate string) Message {
			message := r.about(protocol.CurrentSync(r.after), event, outcome, protocol.Describe(run.Hook())+" "+predicate)
			message.Hook, message.Cause = run.Name, run.Message
			return message
		}
		switch {
		case run.Failed():
			r.recordFailedRun(run, about(extensions.EventHookFailed, Failure, "has failed"))
		case run.State == core.HookSkipped:
			message := about(extensions.EventHookSkipped, Pending, "was skipped")
			if run.Request != nil {
				message.Summary, message.Cause = message.Summary+" by "+run.Request.User, run.Request.Reason
			}
			r.add(Item{Message: message})
		case run.IsApproval() && !run.Finished():
			message := about(extensions.EventApprovalRequested, Pending, "is waiting for approval")
			message.Command = protocol.HookCommand(r.after, "approve", run.Name, "--reason", "TEXT")
			r.add(Item{Message: message})
		}
	}
}

func (r *recorder) recordFailedRun(run protocol.Run, message Message) {
	// The Release goes on after the failure of any other hook, so there would be nothing to recover from.
	if run.Blocks() && run.Phase != core.PhaseSyncFailed {
		r.markFailing()
	}
	if !r.once(announcedFailure + naming.Hash(run.Hook())) {
		return
	}
	item := Item{Message: message}
	if !run.IsApproval() && run.ResourceUID != "" {
		item.Run = &FailedRun{RunReference: run.Reference(), WorkloadNamespace: run.ResourceNamespace, RunAs: run.RunAs != nil}
		item.Message.Command = protocol.HookCommand(r.after, "hook logs", run.Name, "--phase", protocol.FieldName(run.Phase))
	}
	r.add(item)
}

func (r *recorder) recordSyncFailure() {
	sync, applied := syncOf(r.after), conditionOf(r.after, core.ConditionApplied)
	// A failure without a count is that of a hook, which has its own event.
	if failure := sync.Failure; failure != nil && failure.Count > 0 && r.once(announcedFailure+string(failure.Stage)) {
		r.fail(r.aboutSync(extensions.EventSyncFailed, Failure, describeSyncFailure(failure)), failure.Message)
	}
	// Only the condition shows these two failures.
	isOtherFailure := applied.Reason == core.ReasonRevisionLost || applied.Reason == core.ReasonApplyFailed && sync.Stage == core.StageDone
	if isOtherFailure && renderOf(r.after).Failure == nil && applied.Reason != conditionOf(r.before, core.ConditionApplied).Reason &&
		r.once(announcedFailure+applied.Reason) {
		r.fail(r.aboutSync(extensions.EventSyncFailed, Failure, "cannot be applied"), applied.Message)
	}
}

func (r *recorder) recordDeletionApproval() {
	waiting := r.after.Status.AwaitingApproval
	if waiting == nil || r.before.Status.AwaitingApproval != nil || !r.once("approval/"+naming.Hash(waiting, r.after.DeletionTimestamp != nil)) {
		return
	}
	message := r.aboutSync(extensions.EventApprovalRequested, Pending, "is waiting for approval to prune objects")
	if r.after.DeletionTimestamp != nil {
		message.Summary = "the deletion is waiting for approval"
	}
	names := make([]string, len(waiting.Objects))
	for i, object := range waiting.Objects {
		names[i] = manifest.Ref(object.ObjectReference).String()
	}
	message.Cause, message.Command = "an approval deletes "+text.List(names), protocol.Command(r.after, "approve")
	r.add(Item{Message: message})
}

func (r *recorder) recordSyncEnd() {
	sync := syncOf(r.after)
	hasJustReached := func(stage core.SyncStage) bool {
		return protocol.Reached(r.after, stage) && (sync.Number != syncOf(r.before).Number || !protocol.Reached(r.before, stage))
	}
	rolledBack := "has rolled back to " + text.DescribeRevision(sync.Revision)
	if sync.RollbackCause != "" {
		// An automatic rollback is the end of a failure, so it is not also announced as a success.
		if hasJustReached(core.StagePostSync) {
			message := r.aboutSync(extensions.EventRolledBack, Failure, rolledBack)
			if renderOf(r.after).RolledBack {
				// People need to know which commit to fix.
				message.Sources = latestSources(r.after)
			}
			r.fail(message, sync.RollbackCause)
		}
		return
	}
	if sync.Kind == core.SyncRollback && hasJustReached(core.StagePostSync) {
		message := r.aboutSync(extensions.EventRolledBack, Pending, rolledBack)
		if pin := r.after.Pin; pin != nil {
			message.Cause = text.WithDetail(pin.PinnedBy+" has pinned the Release", pin.Reason)
		}
		r.add(Item{Message: message})
	}
	if hasJustReached(core.StageDone) {
		r.add(Item{Message: r.aboutSync(extensions.EventSyncSucceeded, Success, "has succeeded")})
	}
}

func (r *recorder) recordDegraded() {
	wasDegraded := isDegraded(r.before) || r.Unhealthy.HasExpired
	switch healthy, lasting := conditionOf(r.after, core.ConditionHealthy), r.updateUnhealthyTimers(); {
	case healthy.Status == metav1.ConditionTrue:
		r.forget(announcedDegraded)
	case isDegraded(r.after):
		r.degradedBy = &healthy.Message
	case len(lasting) > 0:
		r.degradedBy = new(text.List(lasting))
	}
	if r.degradedBy != nil && !wasDegraded && r.once(announcedDegraded) {
		r.fail(r.about(protocol.DeployedSync(r.after), extensions.EventDegraded, Failure, "the Release is degraded"), *r.degradedBy)
	}
}

func (r *recorder) recordDrift() {
	drift, earlier := r.after.Status.Objects.Drift, r.before.Status.Objects.Drift
	// Another controller that keeps undoing the repairs causes one notification, and not one for each repair.
	isUndoneRepair := earlier.RepairedAt != nil && r.now.Before(earlier.RepairedAt.Add(driftQuietTime))
	if drift.Count == 0 || earlier.Count > 0 || !r.once("drifted") && isUndoneRepair {
		return
	}
	message := r.about(protocol.DeployedSync(r.after), extensions.EventDrifted, Pending, "objects have drifted from the render")
	names := make([]string, drift.Count)
	for i, object := range drift.Objects[:min(len(drift.Objects), len(names))] {
		names[i] = text.WithDetail(manifest.Ref(object.ObjectReference).String(), cmp.Or(strings.Join(object.Fields, ", "), "deleted"))
	}
	message.Cause, message.Command = text.List(names), protocol.Command(r.after, "diff")
	r.add(Item{Message: message})
}

func (r *recorder) recordReady() {
	about := func(event extensions.NotificationEvent, summary string) Item {
		message := r.aboutRender(event, Success, summary)
		message.Sync = protocol.CurrentSync(r.after).Number
		return Item{Message: message}
	}
	isReady := isReady(r.after)
	if isReady && r.once(announcedReady) {
		r.add(about(extensions.EventReady, "the Release is Ready"))
	}
	if r.Failing && (isReady || isOnlyHeld(r.after)) {
		r.Failing = false
		r.forget(announcedFailure)
		r.add(about(extensions.EventRecovered, "the Release has recovered"))
	}
}

func conditionOf(release *core.Release, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(release.Status.Conditions, conditionType), metav1.Condition{})
}
