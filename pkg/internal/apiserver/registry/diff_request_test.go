package registry

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhoMayCollectADiff(t *testing.T) {
	type spec = core.DiffTaskSpec
	for name, test := range map[string]struct {
		caller, task spec
		want         bool
	}{
		"the user who has asked":                 {spec{User: "ci", ReleaseUID: "1"}, spec{User: "ci", ReleaseUID: "1"}, true},
		"not another user, even if unrestricted": {spec{User: "ada", ReleaseUID: "1", Unrestricted: true}, spec{User: "ci", ReleaseUID: "1"}, false},
		"not through another Release":            {spec{User: "ci", ReleaseUID: "2"}, spec{User: "ci", ReleaseUID: "1"}, false},
		"not after losing the permission":        {spec{User: "ci", ReleaseUID: "1"}, spec{User: "ci", ReleaseUID: "1", Unrestricted: true}, false},
		"after gaining the permission to update": {spec{User: "ci", ReleaseUID: "1", Unrestricted: true}, spec{User: "ci", ReleaseUID: "1"}, true},
	} {
		assert.Equal(t, test.want, mayCollect(test.caller, test.task), name)
	}
}
