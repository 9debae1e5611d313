package syncer

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	// batchSize bounds what is applied between two writes of the status, and so what a crash has to repeat.
	batchSize = 500
	// listedWaves keeps the status small.
	listedWaves = 20
)

// advanceWaves returns the next objects to apply once their wave may start, and enters the prune after the last.
func (s *state) advanceWaves() step {
	sync, objects := s.release.Status.LastAttempted, s.content.Objects()
	next := int(sync.Applied)
	if next == len(objects) {
		if s.awaitHealth("the prune", objects, isPerSync) {
			s.enter(core.StagePrune)
			sync.AppliedAt = s.stamp()
			s.release.Status.LastApplied = sync.SyncSummary.DeepCopy()
		}
		return step{verb: wait}
	}
	first := objects[next]
	if next > 0 && objects[next-1].Wave != first.Wave && !s.mayEnter(first, objects[:next]) {
		return step{verb: wait}
	}
	return step{verb: applyWave, objects: objects[next:min(manifest.WaveEnd(objects, next), next+batchSize)]}
}

// mayEnter is true once the entry condition of an object's wave holds for the objects before it.
func (s *state) mayEnter(first manifest.Object, earlier []manifest.Object) bool {
	wave := fmt.Sprintf("wave %d", first.Wave)
	switch first.Entry {
	case core.WaitForHealthy:
		return s.awaitHealth(wave, earlier, anyObject)
	case core.WaitForHealthyWithTimeout:
		problems := s.awaited(earlier, anyObject)
		if len(problems) > 0 && !s.hasLasted(s.release.Status.LastAttempted.ProgressedAt, first.Timeout) {
			s.waitFor(core.ReasonWaitingForWave, fmt.Sprintf("%s waits up to %s for %s", wave, first.Timeout, describeProblems(problems)))
			return false
		}
	}
	return s.awaitHealth(wave, earlier, isPerSync)
}

// awaitHealth is true once the chosen objects are healthy. It fails the sync if one is degraded.
func (s *state) awaitHealth(waiter string, objects []manifest.Object, chosen func(manifest.Object) bool) bool {
	problems := s.awaited(objects, chosen)
	if len(problems) == 0 {
		return true
	}
	if slices.ContainsFunc(problems, isDegraded) {
		s.fail(fmt.Sprintf("%s cannot start because of %s", waiter, describeProblems(problems)))
	} else {
		s.waitFor(core.ReasonWaitingForWave, fmt.Sprintf("%s waits for %s", waiter, describeProblems(problems)))
	}
	return false
}

func anyObject(manifest.Object) bool { return true }

// awaited returns the problems of those chosen objects that this sync has applied.
func (s *state) awaited(objects []manifest.Object, chosen func(manifest.Object) bool) []core.ObjectProblem {
	overrides := s.overrides()
	return s.problems(slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return !chosen(object) || isLeftOut(object, overrides) }))
}

func (s *state) recordApplied(count int) {
	if count == 0 {
		return
	}
	status, objects := &s.release.Status, s.content.Objects()
	sync := status.LastAttempted
	sync.Applied += int32(count)
	sync.ProgressedAt = s.stamp()
	// What has just been applied gets the whole deadline.
	status.Objects.UnhealthySince = nil

	last := int(sync.Applied) - 1
	if manifest.WaveEnd(objects, last) == last+1 {
		first := slices.IndexFunc(objects, func(object manifest.Object) bool { return object.Wave == objects[last].Wave })
		taken := slices.DeleteFunc(slices.Clone(objects[first:last+1]), func(object manifest.Object) bool { return isLeftOut(object, sync.Overrides) })
		sync.Waves = append(sync.Waves, core.WaveStatus{Wave: objects[last].Wave, Objects: int32(len(taken)), AppliedAt: *s.stamp()})
		sync.Waves = sync.Waves[max(0, len(sync.Waves)-listedWaves):]
	}
}
