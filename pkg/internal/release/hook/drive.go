package hook

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// World is all the I/O of a pass.
type World interface {
	// Observe returns what Plan needs. It may be stale.
	Observe(release *core.Release) Input
	// Do carries out an action.
	Do(release *core.Release, action Action) Outcome
	// Store writes the status, unless the Release has changed since it was read, and returns the Release as stored.
	Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error)
}

// Drive plans and acts until nothing is left to do, and returns when to look again, or the zero time.
// Whatever starts or destroys something is done only after the status that it follows from has been stored.
func Drive(release *core.Release, world World) (time.Time, error) {
	outcomes := map[Step]Outcome{}
	// Until a write succeeds, the Release may be stale.
	var confirmed bool
	for {
		input := world.Observe(release)
		input.Outcomes = outcomes
		decision := Plan(input)

		actions := slices.DeleteFunc(slices.Clone(decision.Actions), func(action Action) bool { return !action.isTentative() })
		if len(actions) == 0 {
			actions = decision.Actions
			changed := !equality.Semantic.DeepEqual(decision.Status, release.Status)
			if !changed && len(actions) == 0 {
				return decision.NextLook, nil
			}
			if changed || !confirmed {
				var err error
				if release, err = world.Store(release, decision.Status); err != nil {
					return time.Time{}, err
				}
				confirmed = true
			}
		}
		for _, action := range actions {
			outcomes[action.Step] = world.Do(release, action)
		}
	}
}
