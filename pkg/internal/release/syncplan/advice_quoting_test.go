package syncplan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestTheAdviceForAFailedHookQuotesItsName(t *testing.T) {
	run := protocol.Run{Phase: core.PhasePreSync, LifecycleHookStatus: &core.LifecycleHookStatus{Name: "job/a;id"}}
	assert.Contains(t, adviceForFailedRun(&core.Release{}, run), " 'job/a;id' --phase preSync")
}
