package syncer

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// withCause adds the cause in a workload's Pods to its verdict. It also returns the value for HealthTimers.SettlesAt.
func (r *reconciler) withCause(ctx context.Context, check *healthCheck, live *apply.Live, verdict health.Verdict, byRule bool) (health.Verdict, time.Time) {
	w, isHealthy := live.Workload, verdict.Problem == ""
	// The status does not report the health of an orphan, or of the objects of a Release that is being deleted.
	if w == nil || w.Is(diagnosis.CronJob) || live.Deleting || r.stored.DeletionTimestamp != nil ||
		isHealthy && byRule || !isHealthy && !r.Content.Render.Contains(w.Ref) {
		return verdict, time.Time{}
	}
	// The margin covers the time until the planner reads the clock.
	deadline := syncplan.HealthDeadline(r.Release)
	isPastDeadline := !deadline.IsZero() && time.Until(deadline) < time.Second
	found := r.causes.Observe(ctx, workload.Observation{
		Release: r.key, Workload: w, Clients: workload.ClientsOf(r.destination.Target), Budget: workload.BudgetOf(r.destination.Target),
		Healthy: isHealthy, Urgent: verdict.Problem == core.ObjectDegraded || isPastDeadline, Stored: r.storedCause(w.Ref),
	})
	if isHealthy && !found.Cause.Found() {
		return verdict, time.Time{}
	}
	check.tracked.Insert(w.UID)
	switch cause := diagnosis.OneLine(r.secrets().Redact(found.Cause.String())); {
	case found.Hint != "":
		verdict.Message += "; " + found.Hint
	case cause == "":
	case byRule || verdict.Problem == core.ObjectDegraded:
		verdict.Message = text.WithDetail(verdict.Message, cause)
	default:
		// The workload's own message only counts replicas, and the counts change with each restart.
		verdict = health.Verdict{Problem: core.ObjectProgressing, Message: cause}
	}
	return verdict, found.SettlesAt
}

// storedCause returns the cause that the status had when this process first saw the Release. Without it, a restart of the
// controller would remove each cause from the status, only to add it again a few seconds later.
func (r *reconciler) storedCause(ref manifest.Ref) diagnosis.Cause {
	if !r.memory.hasObserved {
		for _, problem := range r.stored.Status.Objects.Problems {
			if refOfProblem(problem) == ref {
				return diagnosis.Parse(problem)
			}
		}
	}
	return diagnosis.Cause{}
}

func refOfProblem(problem core.ObjectProblem) manifest.Ref {
	return manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}
}

// causeEvents returns an Event for the workloads that have a new fault. A degraded workload is named by the Event Degraded instead.
func causeEvents(before, after []core.ObjectProblem) []framework.Event {
	var faults []string
	for _, problem := range after {
		cause := diagnosis.Parse(problem)
		isKnown := func(earlier core.ObjectProblem) bool {
			return refOfProblem(earlier) == refOfProblem(problem) && diagnosis.IsSameFault(diagnosis.Parse(earlier), cause)
		}
		if problem.Health == core.ObjectProgressing && cause.IsFault() && !slices.ContainsFunc(before, isKnown) {
			faults = append(faults, text.WithDetail(refOfProblem(problem).String(), problem.Message))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return []framework.Event{{Type: corev1.EventTypeWarning, Reason: triage.ReasonUnhealthy, Message: text.List(faults)}}
}
