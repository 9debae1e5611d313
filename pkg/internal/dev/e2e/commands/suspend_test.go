package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestSuspendHoldsACommitBackUntilResume(t *testing.T) {
	a := deployed(t, config("1"))
	assert.Equal(t, "release/app suspended\n", succeeds(a, "suspend"))
	a.Commit(config("2"))
	advice := "to resume it, run: kubectl convoy release resume app -n " + a.Namespace
	assert.Contains(t, a.AwaitReason(core.ConditionApplied, core.ReasonSuspended).Message, advice)
	fails(a, advice, "sync")
	assert.Equal(t, "1", a.ConfigMapValue("config"))

	assert.Equal(t, "release/app resumed\n", succeeds(a, "resume"))
	a.AwaitReady(2)
	assert.Equal(t, "2", a.ConfigMapValue("config"))
	fails(a.Named("other"), `"other" not found`, "suspend")
}
