package syncplan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These limits keep the status small.
const (
	maxListedProblems = 100
	maxProblemLength  = 500
)

// assessHealth counts the objects of the current sync, and lists those that are not healthy. An object that this sync has
// not applied yet is assessed as an earlier sync left it, so that a blocked upgrade still shows how the running version is doing.
func (p *planner) assessHealth() {
	sync, counts := p.status.LastAttempted, &p.status.Objects
	if sync == nil || p.unavailable() != "" {
		return
	}
	var assessed []manifest.Object
	counts.Total = 0
	for i, object := range p.Content.Objects() {
		applied, live := i < int(sync.Applied), p.Live[object.Ref]
		if isSyncHook(object) && (!applied || protocol.Reached(p.Release, core.StagePrune) || protocol.LeavesOut(sync.Overrides, object)) {
			continue
		}
		if counts.Total++; applied || live.Found {
			assessed = append(assessed, object)
		}
		if applied && live.Error != nil || live.RetryHealth {
			p.requeueAfter(retryInterval)
		}
		p.requeueAt(live.StatusDue)
		p.retryAt(live.SettlesAt)
	}
	problems := p.problems(assessed)
	counts.Healthy, counts.Orphaned = int32(len(assessed)-len(problems)), p.countOrphans()
	counts.Problems = slices.Clip(problems[:min(len(problems), maxListedProblems)])
	// The deadline does not run for a grace period, because a short deadline would then fail an object that never gets a status.
	if slices.ContainsFunc(problems, func(problem core.ObjectProblem) bool { return !p.awaitsStatus(refOf(problem)) }) {
		counts.UnhealthySince = cmp.Or(counts.UnhealthySince, p.timestamp())
		p.requeueAt(HealthDeadline(p.Release))
		return
	}
	counts.UnhealthySince = nil
	if len(problems) == 0 && sync.Stage == core.StageDone && !protocol.IsPartial(sync.Overrides) {
		p.status.LastHealthy = &core.SyncSummary{Number: sync.Number, RenderRef: sync.RenderRef, Revision: sync.Revision}
	}
}

// problems returns a problem for each of the objects that is not healthy. The degraded objects come first.
func (p *planner) problems(objects []manifest.Object) []core.ObjectProblem {
	var degraded, others []core.ObjectProblem
	for _, object := range objects {
		health := p.healthOf(object)
		if health.Problem == "" {
			continue
		}
		problem := core.ObjectProblem{
			APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
			Health: health.Problem, Message: text.TruncateTo(health.Message, maxProblemLength),
		}
		if problem.Health == core.ObjectProgressing && p.isPastHealthDeadline() && !p.awaitsStatus(object.Ref) && !p.mayHaveRecovered(object.Ref) {
			problem.Health, problem.Message = core.ObjectDegraded, text.WithDetail(pastDeadline, problem.Message)
		}
		if isDegraded(problem) {
			degraded = append(degraded, problem)
		} else {
			others = append(others, problem)
		}
	}
	return append(degraded, others...)
}

const pastDeadline = "not healthy within spec.healthAssessment.deadline"

func (p *planner) healthOf(object manifest.Object) Health {
	switch live := p.Live[object.Ref]; {
	case live.Error != nil:
		return Health{core.ObjectProgressing, live.Error.Message}
	case p.awaitsStatus(object.Ref):
		return Health{core.ObjectProgressing, protocol.NoStatusYet}
	case live.Found:
		return live.Health
	case p.hadSucceeded(object):
		return Health{}
	case !object.SelfDeleting:
		return Health{core.ObjectMissing, "the object was deleted, or no longer belongs to this Release"}
	}
	// A Job that was deleted after its ttlSecondsAfterFinished keeps the result that it was last seen with.
	for _, problem := range p.status.Objects.Problems {
		if isDegraded(problem) && refOf(problem) == object.Ref {
			return Health{problem.Health, problem.Message}
		}
	}
	return Health{}
}

// awaitsStatus reports whether an object is in the grace period in which its controller may write the first status.
func (p *planner) awaitsStatus(ref manifest.Ref) bool {
	return p.Now.Before(p.Live[ref].StatusDue)
}

// mayHaveRecovered reports whether a workload that is not degraded yet is only waiting to show that its crash loop is over.
// The deadline does not fail such a workload before its next crash.
func (p *planner) mayHaveRecovered(ref manifest.Ref) bool {
	return !p.Live[ref].SettlesAt.IsZero() &&
		!slices.ContainsFunc(p.status.Objects.Problems, func(problem core.ObjectProblem) bool { return isDegraded(problem) && refOf(problem) == ref })
}

// isOnlySettling reports whether all objects look healthy, but some were in a crash loop a moment ago.
func (p *planner) isOnlySettling() bool {
	return !slices.ContainsFunc(p.status.Objects.Problems, func(problem core.ObjectProblem) bool { return p.Live[refOf(problem)].SettlesAt.IsZero() })
}

// HealthDeadline returns when the objects that are still progressing count as degraded. It returns the zero time for never.
func HealthDeadline(release *core.Release) time.Time {
	deadline, since := release.Spec.HealthAssessment.Deadline, release.Status.Objects.UnhealthySince
	if deadline == nil || since == nil {
		return time.Time{}
	}
	return endOf(since, deadline.Duration)
}

func (p *planner) isPastHealthDeadline() bool {
	deadline := HealthDeadline(p.Release)
	return !deadline.IsZero() && !p.Now.Before(deadline)
}

func isDegraded(problem core.ObjectProblem) bool {
	return problem.Health == core.ObjectDegraded
}

func isMissing(problem core.ObjectProblem) bool {
	return problem.Health == core.ObjectMissing
}

func refOf(problem core.ObjectProblem) manifest.Ref {
	return manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}
}

func describeProblems(problems []core.ObjectProblem) string {
	described := make([]string, len(problems))
	for i, problem := range problems {
		described[i] = fmt.Sprintf("%s (%s)", refOf(problem), problem.Message)
	}
	return text.List(described)
}
