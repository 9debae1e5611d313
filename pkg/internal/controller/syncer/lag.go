package syncer

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// These hold back writes that only say how things are coming along, in the hope that the next write will say more.
const (
	// progressPause spaces the news of objects coming up, which comes in bursts, and just when the executor is writing too.
	progressPause = 250 * time.Millisecond
	// renderGrace is how long a new generation goes unreported while its render is not there.
	renderGrace = time.Second
)

// mayLag is true if the status need not be stored yet, and then has the Release looked at again when it does.
func (s *state) mayLag(stored *core.ReleaseStatus, until time.Time) bool {
	status := &s.release.Status
	// A hook may be waiting for health, and none may start on health that is gone.
	isAwaited := status.HookVerdict != nil && len(status.HookVerdict.Pending) > 0 && isHealthy(status)
	if !s.now.Before(until) || isAwaited || isHealthy(stored) || !isComingUp(stored) || !isComingUp(status) {
		return false
	}
	return equality.Semantic.DeepEqual(withoutProgress(*stored), withoutProgress(*status)) && !equality.Semantic.DeepEqual(stored, status) &&
		!s.hasCome(until)
}

func isHealthy(status *core.ReleaseStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, core.ConditionHealthy)
}

func isComingUp(status *core.ReleaseStatus) bool {
	return meta.IsStatusConditionFalse(status.Conditions, core.ConditionReady) &&
		!slices.ContainsFunc(status.Objects.Problems, func(problem core.ObjectProblem) bool { return problem.Health != core.ObjectProgressing })
}

func withoutProgress(status core.ReleaseStatus) core.ReleaseStatus {
	status.Objects.Healthy, status.Objects.Problems, status.Objects.UnhealthySince = 0, nil, nil
	status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), func(condition metav1.Condition) bool {
		return condition.Type == core.ConditionReady || condition.Type == core.ConditionHealthy
	})
	return status
}
