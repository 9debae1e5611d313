package syncplan

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	// applyBatch limits how many objects are applied between two writes of the status, and so how many are applied again after a crash.
	applyBatch = 500
	// maxListedWaves keeps the status small.
	maxListedWaves = 20
)

// advanceWaves returns the next objects to apply, once their wave may start. After the last wave it enters the prune stage.
func (p *planner) advanceWaves() Step {
	sync, objects := p.status.LastAttempted, p.Content.Objects()
	next := int(sync.Applied)
	if next == len(objects) {
		if step, complete := p.completeEarlierWaves("the prune", objects, filter(objects, isSyncHook)); !complete {
			return step
		}
		p.enterStage(core.StagePrune)
		sync.AppliedAt = p.timestamp()
		p.status.LastApplied = sync.SyncSummary.DeepCopy()
		return done
	}

	first, earlier := objects[next], objects[:next]
	wave := fmt.Sprintf("wave %d", first.Wave)
	var awaited []manifest.Object
	if next > 0 && earlier[next-1].Wave != first.Wave {
		if first.Entry == core.WaitForHealthyWithTimeout {
			timeout := endOf(sync.ProgressedAt, first.Timeout)
			if problems := p.problemsOfApplied(earlier); len(problems) > 0 && p.Now.Before(timeout) {
				p.requeueAt(timeout)
				return p.waitFor(core.ReasonWaitingForWave, fmt.Sprintf("%s is waiting up to %s for %s", wave, first.Timeout, describeProblems(problems)))
			}
		}
		// Every wave waits for the Sync hooks of the earlier waves, whatever its strategy is.
		if awaited = earlier; first.Entry != core.WaitForHealthy {
			awaited = filter(earlier, isSyncHook)
		}
	}
	if step, complete := p.completeEarlierWaves(wave, earlier, awaited); !complete {
		return step
	}
	return p.send(Apply, objects[next:min(manifest.WaveEnd(objects, next), next+applyBatch)])
}

// problemsOfApplied returns the health problems of the objects, except for those that the current sync leaves out.
func (p *planner) problemsOfApplied(objects []manifest.Object) []core.ObjectProblem {
	return p.problems(p.withoutLeftOut(objects))
}

func (p *planner) withoutLeftOut(objects []manifest.Object) []manifest.Object {
	overrides := p.overrides()
	return filter(objects, func(object manifest.Object) bool { return !protocol.LeavesOut(overrides, object) })
}

// waitForHealth records that a wave or the prune waits for unhealthy objects. It fails the sync if one of them is degraded.
func (p *planner) waitForHealth(waiter string, problems []core.ObjectProblem) Step {
	if slices.ContainsFunc(problems, isDegraded) {
		return p.fail(fmt.Sprintf("%s cannot start because of %s", waiter, describeProblems(problems)))
	}
	return p.waitFor(core.ReasonWaitingForWave, fmt.Sprintf("%s is waiting for %s", waiter, describeProblems(problems)))
}

// recordApplied counts more objects as applied, and lists their wave in the status if it is now complete.
func (p *planner) recordApplied(count int) {
	if count == 0 {
		return
	}
	sync, objects := p.status.LastAttempted, p.Content.Objects()
	sync.Applied += int32(count)
	sync.ProgressedAt = p.timestamp()
	// The health deadline starts again, so that the new objects get all of it.
	p.status.Objects.UnhealthySince = nil

	last := int(sync.Applied) - 1
	if wave := objects[last].Wave; manifest.WaveEnd(objects, last) == last+1 {
		first := slices.IndexFunc(objects, func(object manifest.Object) bool { return object.Wave == wave })
		applied := len(p.withoutLeftOut(objects[first : last+1]))
		sync.Waves = append(sync.Waves, core.WaveStatus{Wave: wave, Objects: int32(applied), AppliedAt: *p.timestamp()})
		sync.Waves = sync.Waves[max(0, len(sync.Waves)-maxListedWaves):]
	}
}
