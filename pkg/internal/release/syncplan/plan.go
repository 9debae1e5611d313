// Package syncplan decides what the syncer does with a Release: when a sync begins, which objects are applied or deleted
// next, when drift is repaired, and what the conditions say. It does no I/O.
//
// Plan is a pure function from what the syncer has observed to the next status and the next step. Reconcile is the loop of one
// reconcile: it calls Plan, has a World carry out the step, and calls Plan again with the outcome.
package syncplan

import (
	"fmt"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Input is everything that a decision is made from. Plan changes none of it.
type Input struct {
	Now time.Time
	// Release has the status that this reconcile has decided so far.
	Release *core.Release
	// Stored is the status that the API server has, and StoredAt is when this process last wrote it.
	Stored   *core.ReleaseStatus
	StoredAt time.Time
	Revisions
	// ClusterProblem says why the target cluster cannot be used. It is empty if the cluster can be used.
	ClusterProblem string
	// Render is what the Release's sources render to now. It is nil unless NeedsRender reports true.
	Render *RenderResult
	// Live holds what the watches show of the Release's objects.
	Live map[manifest.Ref]Observation
	// DriftChecks are those of the last Decision about this Release. They may be nil, as they are after a restart.
	DriftChecks DriftChecks
	// LastComparison is the ID of the last comparison with the cluster that this process has made for the Release.
	LastComparison string
	// PostDeleteNeeds are the objects that the postDelete hooks use. A deletion leaves them until those hooks have run.
	PostDeleteNeeds []manifest.Object
	// Policies are read from a cache, and may be out of date.
	Policies Policies
	// DependencyWait says why a next sync has to wait for another Release. It is set only if MayBeginSync reports true.
	DependencyWait *dependency.Wait
	// Dependents are the Releases that depend on this one. They are set only while a deletion has not reached its hooks.
	Dependents []core.Dependent
	// HasOtherShards is true if other processes may sync Releases at the same time.
	HasOtherShards bool
	// GiveUpAfter is how long a deletion waits for a cluster that cannot be reached.
	GiveUpAfter time.Duration

	// Progress comes from the previous Decision of this reconcile, and Outcome is the result of that Decision's step.
	// Both are zero at the start of a reconcile.
	Progress
	Outcome Outcome
}

// Revisions are the stored contents of the syncs that a reconcile deals with.
type Revisions struct {
	// Content is the content of the current sync. It is empty before the first sync, and if ContentLost is true.
	Content *revision.Content
	// ContentLost is true if the ReleaseRevision of the current sync has been deleted.
	ContentLost bool
	// Deployed is the content of the sync that DriftBaseline names. It is empty if there is no such sync.
	Deployed *revision.Content
}

// Decision is the next status of a Release, the next step, and when to reconcile the Release again.
type Decision struct {
	Status core.ReleaseStatus
	// Store is true if Status has to be stored now, before Step is carried out.
	Store bool
	// Step has the verb None if the reconcile is over.
	Step Step
	// RequeueAt is when to reconcile the Release again even if no watch reports a change. It may be the zero time.
	RequeueAt time.Time

	// These fields go into the next Input.
	Revisions   Revisions
	DriftChecks DriftChecks
	Progress    Progress
}

// Progress is what one reconcile remembers between two calls of Plan. It is never stored.
type Progress struct {
	// task is an index into syncTasks or deletionTasks. last is the step that this task asked for in the previous call,
	// and has the verb None when the task begins.
	task int
	last Step
	// earliestRequeue is the earliest time that any task has asked to be requeued at.
	earliestRequeue time.Time
	// waiting says what the Release is waiting for. It becomes the reason and the message of a condition.
	waiting cause
	// unreported is true if the reconcile ends without a write of the status.
	unreported bool

	// next is the content of the next sync, if this reconcile has stored it.
	next *revision.Content
	// beforeRender is the status to go back to if the next sync's content cannot be stored.
	beforeRender *core.ReleaseStatus
	// hasReapplied is true once this reconcile has applied the deleted objects that no wave is waiting for.
	hasReapplied bool
	// replacing is set while objects are deleted to make room for new ones.
	replacing replacement

	// others is nil until a CheckOtherReleases step has been carried out.
	others *OtherReleases
	// leftForOthers says why the prune has left some orphans for other Releases.
	leftForOthers []string
	// unreachable says why a deletion cannot reach its objects.
	unreachable string
}

// cause is the reason and the message of a condition.
type cause struct {
	reason, message string
}

// A task is one part of a reconcile. It returns a step, and is called again with the step's outcome, until it returns done.
type task func(*planner) Step

// done is the step of a task that has nothing more to do in this reconcile.
var done = Step{}

// The tasks of a reconcile, in their order.
var (
	syncTasks = []task{
		(*planner).recoverDeletions,
		(*planner).updatePolicies,
		(*planner).takeRender,
		(*planner).beginNextSync,
		(*planner).advanceSync,
		(*planner).rollBack,
		(*planner).reconcileDrift,
		(*planner).updateComparison,
	}
	deletionTasks = []task{
		(*planner).recoverDeletions,
		(*planner).updatePolicies,
		(*planner).deleteRelease,
	}
)

// Plan decides the syncer's next step for a Release.
func Plan(input Input) Decision {
	p := newPlanner(input)
	step := p.nextStep()
	p.last = step
	store := p.prepareStatus(step)
	return Decision{
		Status: *p.status, Store: store, Step: step, RequeueAt: p.earliestRequeue,
		Revisions: p.Revisions, DriftChecks: p.DriftChecks, Progress: p.Progress,
	}
}

// planner is the working copy of an Input. Its methods are of two kinds. Those that are named for a fact or a value, such as
// isRetryDue and orphans, change nothing. Those that are named for an action, such as enterStage and waitFor, change the
// status or the progress.
type planner struct {
	Input
	// status is the status of Release, which is a copy.
	status *core.ReleaseStatus
}

func newPlanner(input Input) *planner {
	release := *input.Release
	release.Status = *release.Status.DeepCopy()
	input.Release = &release
	return &planner{Input: input, status: &release.Status}
}

func (p *planner) nextStep() Step {
	p.recordDriftChecks(p.Outcome.DriftChecks)
	p.forgetChecksOfFailedWrites()
	p.retryAt(p.Outcome.RetryAt)
	if step := p.deleteObstacles(); step.Verb != None {
		return step
	}
	tasks := syncTasks
	if p.Release.DeletionTimestamp != nil {
		tasks = deletionTasks
	}
	for ; p.task < len(tasks) && !p.unreported; p.task++ {
		if step := tasks[p.task](p); step.Verb != None {
			return step
		}
		p.last, p.Outcome = Step{}, Outcome{}
	}
	return done
}

// unavailable says why the current sync cannot be worked on. It is empty if the sync can.
func (p *planner) unavailable() string {
	if !p.ContentLost {
		return p.ClusterProblem
	}
	lost := fmt.Sprintf("the ReleaseRevision of sync %d was deleted, so the list of applied objects is lost", protocol.CurrentSync(p.Release).Number)
	if p.Release.DeletionTimestamp != nil {
		return lost
	}
	return lost + "; to render and apply the objects again, run: " + protocol.Command(p.Release, "sync")
}

// overrides returns the options that were requested for the current sync only.
func (p *planner) overrides() *core.SyncOverrides {
	return protocol.CurrentSync(p.Release).Overrides
}

func (p *planner) policy() core.SyncPolicy {
	return protocol.Policy(p.Release, p.overrides())
}

// waitFor records what the Release is waiting for, and ends the task.
func (p *planner) waitFor(reason, message string) Step {
	p.waiting = cause{reason, message}
	return done
}
