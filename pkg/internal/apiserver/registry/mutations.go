package registry

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// mutationsStrategy contains the rules for writes to releases/mutations.
var mutationsStrategy = fieldRules[core.Release]{
	name: "mutations",
	copy: func(to, from *core.Release) {
		canonicalizeMutationPatches(from.Mutations)
		to.Mutations = from.Mutations
	},
	desired:       releaseKind.desired,
	validate:      validation.ValidateMutations,
	sizeLimitKind: &releaseKind,
}

func canonicalizeMutationPatches(mutations []core.Mutation) {
	for _, mutation := range mutations {
		for _, patch := range mutation.Patches {
			canonicalizeJSON(patch.Value)
		}
	}
}
