package notification

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Kubernetes never reports most workloads with a crash loop or a missing image as failed, and the health deadline is optional. So
// a cause in a workload's Pods counts as degraded for notifications once it has lasted for one of these delays.
const (
	// brokenDelay leaves time for a Secret, an image or a database that arrives just after the Pod.
	brokenDelay = time.Minute
	// slowDelay leaves time for a new node, a slow start, or the next attempt of a Job.
	slowDelay = 5 * time.Minute
)

// unhealthyTimers has the times at which the causes in the workloads' Pods will have lasted long enough. There are two timers,
// so that the wait for a node does not use up the delay of the container that then starts.
type unhealthyTimers struct {
	BrokenAt time.Time `json:"brokenAt,omitzero"`
	SlowAt   time.Time `json:"slowAt,omitzero"`
	// HasExpired is true once either time has passed.
	HasExpired bool `json:"hasExpired,omitempty"`
}

// DueAt returns when the status of a Release has to be written even if it has not changed, because a notification is due then. It
// returns the zero time for never.
func DueAt(release *core.Release) time.Time {
	outbox, _ := OutboxOf(release)
	switch timers := outbox.Unhealthy; {
	case timers.HasExpired:
		return time.Time{}
	case timers.BrokenAt.IsZero() || !timers.SlowAt.IsZero() && timers.SlowAt.Before(timers.BrokenAt):
		return timers.SlowAt
	default:
		return timers.BrokenAt
	}
}

// updateUnhealthyTimers starts and stops the timers, and returns the problems that have lasted long enough.
func (r *recorder) updateUnhealthyTimers() (lasting []string) {
	running := r.Unhealthy
	if sync, was := syncOf(r.after), syncOf(r.before); sync.Applied > 0 && (sync.Number != was.Number || sync.Applied > was.Applied) {
		// The objects that were just applied may be the fix.
		running = unhealthyTimers{}
	}
	r.Unhealthy = unhealthyTimers{}
	// While the health is unknown, the status keeps the last known problems.
	if conditionOf(r.after, core.ConditionHealthy).Status != metav1.ConditionFalse {
		return nil
	}
	keepOrStart := func(at time.Time, delay time.Duration) time.Time {
		if at.IsZero() {
			return r.now.Add(delay).UTC().Truncate(time.Second)
		}
		return at
	}
	for _, problem := range r.after.Status.Objects.Problems {
		var at time.Time
		switch cause := diagnosis.Parse(problem); {
		case !cause.IsFault() || problem.Health != core.ObjectProgressing:
			continue
		case cause.Kind == diagnosis.Unschedulable || cause.Kind == diagnosis.NotReady || cause.Kind == diagnosis.Exited:
			at = keepOrStart(running.SlowAt, slowDelay)
			r.Unhealthy.SlowAt = at
		default:
			at = keepOrStart(running.BrokenAt, brokenDelay)
			r.Unhealthy.BrokenAt = at
		}
		if !r.now.Before(at) {
			ref := manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}
			lasting = append(lasting, text.WithDetail(ref.String(), problem.Message))
		}
	}
	r.Unhealthy.HasExpired = len(lasting) > 0
	return lasting
}
