package chaos

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// violationKind is something that must never happen.
type violationKind string

const (
	duplicateRun  violationKind = "duplicate runs"
	secondPod     violationKind = "Job hooks with backoffLimit 0 that started more than one Pod"
	missingRun    violationKind = "runs missing from a completed sync, rollback or deletion"
	pastFailure   violationKind = "applies or deletions past a failed blocking hook"
	stuckRelease  violationKind = "stuck Releases"
	overlap       violationKind = "overlapping runs"
	outOfOrder    violationKind = "runs out of order"
	outdatedWrite violationKind = "writes of an outdated render"
	wrongDeletion violationKind = "deletions of an object that the current render holds"
	missingRecord violationKind = "missing HookRuns"
	wrongRecord   violationKind = "HookRuns that disagree with the Pod"

	beforeGate       violationKind = "changes to the cluster before a gate had passed"
	wrongApproval    violationKind = "approvals that were missing, or were used for another sync or render"
	withoutPolicy    violationKind = "syncs or deletions without a hook of their policy"
	beforeDependency violationKind = "Releases deployed before their dependency, or deleted before a dependant"

	lostNotification       violationKind = "lost notifications"
	notificationOutOfOrder violationKind = "notifications out of order"
	repeatWithOtherID      violationKind = "notifications that were repeated with another ID, or never stored"
)

// historyViolations are the kinds that check finds. The receiver finds the others.
var historyViolations = []violationKind{
	duplicateRun, secondPod, missingRun, pastFailure, stuckRelease, overlap, outOfOrder, outdatedWrite, wrongDeletion, missingRecord, wrongRecord,
	beforeGate, wrongApproval, withoutPolicy, beforeDependency,
}

var violationKinds = append(slices.Clip(historyViolations), lostNotification, notificationOutOfOrder, repeatWithOtherID)

// eventKind is something that the test tries to make happen.
type eventKind string

const (
	completedSync       eventKind = "syncs completed"
	appliedObject       eventKind = "objects applied"
	prunedObject        eventKind = "objects pruned"
	automaticRollback   eventKind = "automatic rollbacks"
	pinnedRollback      eventKind = "rollbacks by a pin"
	deletedRelease      eventKind = "Releases deleted"
	startedRun          eventKind = "runs started"
	syncFailedRun       eventKind = "syncFailed runs"
	timedOutRun         eventKind = "runs stopped at their timeout"
	failedPreSyncHook   eventKind = "failed blocking preSync hooks"
	failedPreDeleteHook eventKind = "failed blocking preDelete hooks"
	retriedRun          eventKind = "runs retried"
	skippedRun          eventKind = "runs skipped"
	withdrawnRun        eventKind = "runs withdrawn"

	failedGate         eventKind = "failed gates of a Release"
	failedPolicyGate   eventKind = "failed gates of a policy"
	policySync         eventKind = "syncs completed under a policy"
	policyRun          eventKind = "runs of a policy without runAs"
	runAsRun           eventKind = "runs of a policy with runAs"
	editedPolicyRun    eventKind = "runs of an edited policy"
	releasedSync       eventKind = "syncs completed after their policy was deleted"
	grantedApproval    eventKind = "approvals granted"
	rejectedApproval   eventKind = "approvals rejected"
	dependantSync      eventKind = "syncs that had to follow a dependency"
	dependencyDeletion eventKind = "deletions of a dependency"

	deliveredNotification eventKind = "notifications delivered"
	repeatedNotification  eventKind = "notifications repeated with the same ID"

	neverStartedWorkload eventKind = "workloads that were never let start"
	extraPod             eventKind = "extra Pods of a Job that never started"
	lateWrite            eventKind = "late writes that were in flight at a freeze"
)

var (
	requiredEvents = []eventKind{
		completedSync, appliedObject, prunedObject, automaticRollback, pinnedRollback, deletedRelease, startedRun, syncFailedRun,
		timedOutRun, failedPreSyncHook, failedPreDeleteHook, retriedRun, skippedRun, withdrawnRun,
		failedGate, failedPolicyGate, policySync, policyRun, runAsRun, editedPolicyRun, releasedSync, grantedApproval, rejectedApproval,
		dependantSync, dependencyDeletion, deliveredNotification, repeatedNotification,
	}
	// optionalEvents happen only if a fault hits within a window of a few milliseconds, so a test run may have none of them.
	optionalEvents = []eventKind{neverStartedWorkload, extraPod, lateWrite}
)

// findings is the checker's result.
type findings struct {
	violations map[violationKind][]string
	events     map[eventKind]int
}

// checker replays the history. It tracks the state of the cluster at the change that it is checking.
type checker struct {
	history
	*findings
	releases map[types.UID]*releaseState
	// runs is keyed by the UID of the workload.
	runs map[types.UID]*run
	// suspendedOrGated contains the workloads that have not been allowed to start.
	suspendedOrGated sets.Set[types.UID]
	// timedOut contains the runs that have timed out according to their HookRun. checkRecords verifies that they really did.
	timedOut sets.Set[runID]
	// stored contains the last change to each object of an application.
	stored     map[types.UID]change
	lateWrites sets.Set[lateWriteKey]
	// renderRefs contains the render of each sync, according to its workloads.
	renderRefs map[syncID]string
	// deployments contains the periods in which all objects of a Release had the same version.
	deployments []*deployment
}

type releaseState struct {
	*releaseInstance
	// runs are in the order in which they started.
	runs []*run
	// current is the newest sync that is known to have started. versions contains the version of each sync that has started.
	current  int64
	versions map[int64]string
	// applied is the newest sync that has written an object.
	applied int64
	// objects contains the version of each object. Outdated and late writes are ignored.
	objects map[part]string
	// deployed is the entry of checker.deployments that has not ended, or nil.
	deployed *deployment
	// deleting is set once a delete hook has started.
	deleting bool
}

// check finds the violations and counts the events in a history. Its result depends only on the history.
func check(h history) *findings {
	k := &checker{
		history: h, findings: &findings{violations: map[violationKind][]string{}, events: map[eventKind]int{}},
		releases: map[types.UID]*releaseState{}, runs: map[types.UID]*run{}, suspendedOrGated: sets.New[types.UID](),
		timedOut: sets.New[runID](), stored: map[types.UID]change{}, lateWrites: sets.New[lateWriteKey](), renderRefs: map[syncID]string{},
	}
	for uid, instance := range h.requested.instances {
		k.releases[uid] = &releaseState{releaseInstance: instance, versions: map[int64]string{}, objects: map[part]string{}}
	}
	for _, record := range h.reported.records {
		if record.spec.State == core.HookTimedOut && record.spec.CompletedAt != nil {
			k.timedOut.Insert(record.runID)
		}
	}
	for _, change := range h.changes {
		switch {
		case change.hook.Name == "":
			k.checkObjectChange(change)
		case change.job != "":
			k.checkJobPodChange(change)
		default:
			k.checkWorkloadChange(change)
		}
	}
	for id, report := range h.reported.syncs {
		k.checkSync(id, report)
		k.checkPolicyHooksRan(id, report)
	}
	for _, release := range k.releases {
		k.checkRelease(release)
	}
	k.checkRecords()
	k.countRuns()
	return k.findings
}

func (k *checker) violation(kind violationKind, release types.UID, format string, args ...any) {
	k.violations[kind] = append(k.violations[kind], fmt.Sprintf("%s (%s): ", k.releases[release].name, release)+fmt.Sprintf(format, args...))
}

func (k *checker) count(kind eventKind, happened bool) {
	if happened {
		k.events[kind]++
	}
}

// isExpectedIn reports whether a hook must run in a sync. An automatic rollback runs only the chart hooks of its render.
func (k *checker) isExpectedIn(hook *hookPlan, id syncID) bool {
	if k.reported.syncs[id].automaticRollback {
		return hook.inChart
	}
	return (!hook.added || id.number > hook.addedIn) && (!hook.removed || id.number < hook.removedIn)
}

func (k *checker) checkSync(id syncID, report syncReport) {
	release := k.releases[id.release]
	k.count(completedSync, report.completed)
	k.count(automaticRollback, report.automaticRollback)
	k.count(pinnedRollback, report.pinnedRollback)
	isRolledBack := k.reported.syncs[syncID{id.release, id.number + 1}].automaticRollback
	for _, hook := range release.hooks {
		// A hook that was added during a sync is required to run in that sync only if the Release became idle afterwards.
		expected := k.isExpectedIn(hook, id) || !hook.removed && id.number == release.idleSync && !report.automaticRollback
		switch {
		case !expected || hook.kind == core.HookApproval || k.hasRun(id, hook.HookReference):
		case report.completed && (hook.Phase == core.PhasePreSync || hook.Phase == core.PhasePostSync):
			k.violation(missingRun, id.release, "sync %d completed without %s", id.number, hook.Name)
		case isRolledBack && report.lastFailure == core.StageApply && hook.Phase == core.PhaseSyncFailed:
			k.violation(missingRun, id.release, "sync %d was rolled back without %s", id.number, hook.Name)
		}
	}
}

func (k *checker) checkRelease(release *releaseState) {
	var lastSync int64
	for _, r := range release.runs {
		lastSync = max(lastSync, r.sync)
	}
	allowed := release.requestedSyncs
	for number := range lastSync {
		if k.reported.syncs[syncID{release.uid, number + 1}].automaticRollback {
			allowed++
		}
	}
	if lastSync > allowed {
		k.violation(duplicateRun, release.uid, "hooks ran for sync %d, and the requests and rollbacks explain only %d syncs", lastSync, allowed)
	}
	if !release.removedFromStore {
		return
	}
	k.events[deletedRelease]++
	for _, hook := range release.hooks {
		if isDeletePhase(hook.Phase) && !k.hasRun(syncID{release.uid, lastSync}, hook.HookReference) {
			k.violation(missingRun, release.uid, "the deletion completed without %s", hook.Name)
		}
	}
	if len(release.objects) > 0 {
		k.violation(stuckRelease, release.uid, "the Release has been deleted, but its objects %v still exist", release.objects)
	}
}

func isDeletePhase(phase core.HookPhase) bool {
	return phase == core.PhasePreDelete || phase == core.PhasePostDelete
}

func (f *findings) total() (total int) {
	for _, violations := range f.violations {
		total += len(violations)
	}
	return total
}

func (f *findings) report() string {
	var text strings.Builder
	text.WriteString("What happened:\n")
	for _, kind := range slices.Concat(requiredEvents, optionalEvents) {
		fmt.Fprintf(&text, "%7d %s\n", f.events[kind], kind)
	}
	text.WriteString("What must be 0:\n")
	for _, kind := range violationKinds {
		fmt.Fprintf(&text, "%7d %s\n", len(f.violations[kind]), kind)
	}
	return text.String()
}
