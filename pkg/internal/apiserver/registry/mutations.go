package registry

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// mutationsStrategy governs releases/mutations.
var mutationsStrategy = fieldRules[core.Release]{
	name: "mutations",
	copy: func(to, from *core.Release) {
		respellPatches(from.Mutations)
		to.Mutations = from.Mutations
	},
	desired:   releaseKind.desired,
	validate:  validation.ValidateMutations,
	limitedAs: &releaseKind,
}

func respellPatches(mutations []core.Mutation) {
	for _, mutation := range mutations {
		for _, patch := range mutation.Patches {
			respell(patch.Value)
		}
	}
}
