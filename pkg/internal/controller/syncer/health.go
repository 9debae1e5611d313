package syncer

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	listedProblems = 100
	// problemLength keeps a hundred of them small.
	problemLength = 300
)

// judge counts the objects, and lists those with a problem. One that this sync has yet to apply is judged
// as an earlier sync left it, so that a blocked upgrade still shows how the running version is doing.
func (s *state) judge() {
	sync, counts := s.release.Status.LastAttempted, &s.release.Status.Objects
	if sync == nil || s.unavailable != "" {
		return
	}
	var judged []manifest.Object
	counts.Total = 0
	for i, object := range s.content.Objects() {
		applied := i < int(sync.Applied)
		if isPerSync(object) && (!applied || protocol.Reached(s.release, core.StagePrune) || isLeftOut(object, sync.Overrides)) {
			continue
		}
		if counts.Total++; applied || s.live[object.Ref].Live != nil {
			judged = append(judged, object)
		}
	}
	problems := s.problems(judged)
	counts.Healthy, counts.Orphaned = int32(len(judged)-len(problems)), s.countOrphans()
	counts.Problems = slices.Clip(problems[:min(len(problems), listedProblems)])
	if len(problems) == 0 {
		counts.UnhealthySince = nil
		s.noteHealthy()
	} else if counts.UnhealthySince == nil {
		counts.UnhealthySince = s.stamp()
		s.isPastDeadline()
	}
}

// problems returns those of the objects that are not healthy, the degraded ones first.
func (s *state) problems(objects []manifest.Object) []core.ObjectProblem {
	var degraded, others []core.ObjectProblem
	for _, object := range objects {
		verdict := s.verdict(object)
		if verdict.Problem == "" {
			continue
		}
		problem := core.ObjectProblem{
			APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
			Health: verdict.Problem, Message: text.ClipTo(verdict.Message, problemLength),
		}
		if problem.Health == core.ObjectProgressing && s.isPastDeadline() {
			problem.Health, problem.Message = core.ObjectDegraded, text.Explain("the deadline has passed", problem.Message)
		}
		if isDegraded(problem) {
			degraded = append(degraded, problem)
		} else {
			others = append(others, problem)
		}
	}
	return append(degraded, others...)
}

func (s *state) verdict(object manifest.Object) health.Verdict {
	seen := s.live[object.Ref]
	switch {
	case seen.err != nil:
		s.lookIn(retryPause)
		return health.Verdict{Problem: core.ObjectProgressing, Message: seen.err.Error()}
	case seen.Live != nil:
		return seen.health
	case !object.SelfDeleting:
		return health.Verdict{Problem: core.ObjectMissing, Message: "it is gone, or no longer this Release's"}
	}
	// A Job that has outlived its time to live keeps the outcome that it was last seen with.
	for _, problem := range s.release.Status.Objects.Problems {
		if isDegraded(problem) && refOf(problem) == object.Ref {
			return health.Verdict{Problem: problem.Health, Message: problem.Message}
		}
	}
	return health.Verdict{}
}

func (s *state) isPastDeadline() bool {
	deadline, since := s.release.Spec.HealthAssessment.Deadline, s.release.Status.Objects.UnhealthySince
	return deadline != nil && since != nil && s.hasLasted(since, deadline.Duration)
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
