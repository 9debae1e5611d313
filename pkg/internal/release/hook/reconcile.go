package hook

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Environment performs all the I/O of a reconcile. The executor implements it with API clients, and tests implement it in memory.
type Environment interface {
	// Observe returns the input for Plan. The input may be stale.
	Observe(release *core.Release) Input
	// Do carries out an action.
	Do(release *core.Release, action Action) Outcome
	// Store writes the status and returns the updated Release. It fails if the Release has changed since it was read.
	Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error)
}

// Reconcile calls Plan and carries out its actions until there is nothing left to do. It returns when to requeue the
// Release, or the zero time.
//
// An action that starts or destroys something is carried out only after the status that led to the action has been stored.
func Reconcile(release *core.Release, env Environment) (time.Time, error) {
	outcomes := map[Step]Outcome{}
	// The Release may be stale. Only a successful write confirms that it is current.
	var confirmed bool
	for {
		input := env.Observe(release)
		input.Outcomes = outcomes
		decision := Plan(input)

		actions := slices.DeleteFunc(slices.Clone(decision.Actions), func(action Action) bool { return !action.isSafeBeforeStore() })
		if len(actions) == 0 {
			actions = decision.Actions
			changed := !equality.Semantic.DeepEqual(decision.Status, release.Status)
			if !changed && len(actions) == 0 {
				return decision.RequeueAt, nil
			}
			if changed || !confirmed {
				var err error
				if release, err = env.Store(release, decision.Status); err != nil {
					return time.Time{}, err
				}
				confirmed = true
			}
		}
		for _, action := range actions {
			outcomes[action.Step] = env.Do(release, action)
		}
	}
}
