package syncplan

import (
	"fmt"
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
		return p.wasDeleted(object) && !isSyncHook(object) && !object.RunsOnce()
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
