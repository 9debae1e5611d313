package syncplan

import (
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// completeEarlierWaves returns true once the awaited objects are healthy, and the objects that were deleted after the sync had
// applied them have been applied again. Until then it returns the next step, or records what the waiter is waiting for.
func (p *planner) completeEarlierWaves(waiter string, applied, awaited []manifest.Object) (step Step, complete bool) {
	awaited = p.withoutLeftOut(awaited)
	if problems := p.problems(awaited); len(problems) > 0 {
		deleted := filter(awaited, p.wasDeleted)
		if len(deleted) == 0 {
			return p.waitForHealth(waiter, problems), false
		}
		// The delay limits a fight with a controller that keeps deleting the object.
		if due := endOf(p.status.LastAttempted.ProgressedAt, time.Second); p.Now.Before(due) {
			p.requeueAt(due)
			return p.waitFor(core.ReasonWaitingForWave, fmt.Sprintf("%s is waiting for %s", waiter, describeProblems(problems))), false
		}
		return Step{Verb: Apply, Objects: deleted, reapplies: true, unblocks: true}, false
	}

	// A Job that nothing waits for is not run a second time. The sync does not wait for the other objects to reappear, because
	// some controller may be meant to delete them.
	deleted := filter(p.withoutLeftOut(applied), func(object manifest.Object) bool {
		return p.wasDeleted(object) && !runsOnce(object)
	})
	if len(deleted) == 0 || p.hasReapplied {
		return done, true
	}
	p.hasReapplied = true
	return Step{Verb: Apply, Objects: deleted, reapplies: true}, false
}

// wasDeleted reports whether an applied object is known to be missing. A Job with a TTL counts only if it had failed.
func (p *planner) wasDeleted(object manifest.Object) bool {
	live := p.Live[object.Ref]
	return !live.Found && live.Error == nil && p.healthOf(object).Problem != ""
}

// hadSucceeded reports whether a missing object is a Job, or something like it, that was last seen without a problem while the
// sync applies its waves. Such an object has done its work, so it must neither block a wave nor run a second time.
func (p *planner) hadSucceeded(object manifest.Object) bool {
	problems := p.status.Objects.Problems
	return p.status.LastAttempted.Stage == core.StageApply && runsOnce(object) && len(problems) < maxListedProblems &&
		!slices.ContainsFunc(problems, func(problem core.ObjectProblem) bool { return refOf(problem) == object.Ref })
}

// runsOnce reports whether creating the object again would repeat its work.
func runsOnce(object manifest.Object) bool {
	return isSyncHook(object) || object.Is(manifest.Workflow) || object.RunsOnce()
}
