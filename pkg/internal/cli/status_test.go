package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestSummaryBlamesNoSyncThatIsDone(t *testing.T) {
	comingUp := withCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonProgressing, "")
	brokenChart := withCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonRenderFailed, "")
	for wanted, release := range map[string]*core.Release{
		"is Ready":                               releaseAt(core.StageDone, ready),
		"is not Ready: sync 2 is at stage Apply": releaseAt(core.StageApply, comingUp),
		"is not Ready, although sync 2 is done":  releaseAt(core.StageDone, comingUp),
		"is Stalled, although sync 2 is done":    releaseAt(core.StageDone, brokenChart),
	} {
		assert.Equal(t, wanted, summary(release))
	}
}
