package syncplan

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// World does the I/O of a reconcile. The Input that it is given has the status that has been decided so far.
type World interface {
	// Time returns the current time.
	Time() time.Time
	// Observe returns what the watches show of the objects. The answer may be out of date.
	Observe(ctx context.Context, objects []manifest.Ref) map[manifest.Ref]Observation
	// Do carries out a step. It returns an error only if convoy's own API fails. Errors of the target cluster are in the Outcome.
	Do(ctx context.Context, input Input, step Step) (Outcome, error)
	// Store writes the Release's status, and returns the Release as stored. It fails if the Release has changed since it was read.
	Store(ctx context.Context, input Input) (*core.Release, error)
	// Confirm returns an error if the Release has changed since it was read. It must not use a cache.
	Confirm(ctx context.Context) error
}

// Reconcile runs one reconcile. It plans and acts until nothing more can be done without waiting. It returns the last Decision,
// also with an error.
//
// Reconcile changes the cluster only after a write or an uncached read has shown that the Release is up to date. A cached
// Release may not show yet that its sync was superseded, or that the Release was suspended or deleted.
func Reconcile(ctx context.Context, input Input, world World) (Decision, error) {
	input.Stored = &input.Release.Status
	isUpToDate := false
	for {
		if needsObservation(input.last.Verb) {
			input.Live = withSharedCRDs(world.Observe(ctx, objectsToObserve(input)), input.Revisions)
		}
		input.Now = world.Time()
		decision := Plan(input)

		release := *input.Release
		release.Status = decision.Status
		input.Release, input.Revisions, input.DriftChecks, input.Progress = &release, decision.Revisions, decision.DriftChecks, decision.Progress

		if decision.Store && !equality.Semantic.DeepEqual(&decision.Status, input.Stored) {
			stored, err := world.Store(ctx, input)
			if err != nil {
				return decision, err
			}
			input.Release, input.Stored, input.StoredAt, isUpToDate = stored, &stored.Status, world.Time(), true
		}
		step := decision.Step
		if step.Verb.ChangesCluster() && !isUpToDate {
			if err := world.Confirm(ctx); err != nil {
				return decision, err
			}
			isUpToDate = true
		}

		switch step.Verb {
		case None:
			return decision, nil
		case Observe, StoreStatus:
			input.Outcome = Outcome{}
		default:
			var err error
			if input.Outcome, err = world.Do(ctx, input, step); err != nil || step.Verb == RemoveFinalizer {
				return decision, err
			}
		}
	}
}

// needsObservation reports whether the objects are observed again after a step. The result of a check is about the objects
// as they were last observed, so the decision that follows a check is made from that same observation.
func needsObservation(after Verb) bool {
	return after != CheckOtherReleases && after != CheckDrift && after != StoreComparison
}
