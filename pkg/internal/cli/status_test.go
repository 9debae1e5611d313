package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func TestSummaryReportsTheStageOnlyOfAnUnfinishedSync(t *testing.T) {
	progressing := clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonProgressing, "")
	brokenChart := clitest.WithCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonRenderFailed, "")
	for want, release := range map[string]*core.Release{
		"is Ready":                               clitest.ReleaseAt(core.StageDone, clitest.Ready),
		"is not Ready: sync 2 is at stage Apply": clitest.ReleaseAt(core.StageApply, progressing),
		"is not Ready, although sync 2 is done":  clitest.ReleaseAt(core.StageDone, progressing),
		"is Stalled, although sync 2 is done":    clitest.ReleaseAt(core.StageDone, brokenChart),
	} {
		assert.Equal(t, want, summary(release))
	}
}
