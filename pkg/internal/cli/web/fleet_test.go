package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAFleetThatHasFailedWithoutStallingIsNotShownAsProgressing(t *testing.T) {
	for reason, want := range map[string]badge{
		"Progressing":    {toneRunning, "Progressing"},
		"Soaking":        {toneRunning, "Progressing"},
		"Degraded":       {toneBad, "Degraded"},
		"SourceNotReady": {toneBad, "Source not ready"},
		"Halted":         {toneBad, "Halted"},
	} {
		obj := &core.Fleet{Status: core.FleetStatus{Conditions: []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionFalse, Reason: reason}}}}
		assert.Equal(t, want, summarizeFleet(obj).Badge, reason)
	}
}
