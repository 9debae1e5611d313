package fleetplan

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

var promoteCommand = regexp.MustCompile(`fleet promote shop --stage (\S+)(?: --candidate (\d+))?`)

// checkSuggestions requires that each suggested promotion names its candidate, and would be accepted.
func (w *world) checkSuggestions(status core.FleetStatus) {
	obj := *w.fleet
	obj.Status = status
	for _, stage := range status.Stages {
		if match := promoteCommand.FindStringSubmatch(stage.Message); match != nil {
			number, err := strconv.ParseInt(match[2], 10, 64)
			require.NoError(w.t, err, stage.Message)
			spec := core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: match[1], Candidate: number}
			require.NoError(w.t, fleet.CheckRequest(&obj, core.FleetRequestStatus{FleetRequestSpec: spec}), stage.Message)
		}
	}
}

func TestTheSuggestedCommandsNameTheirCandidate(t *testing.T) {
	const promoteDev, promoteProd = "promote shop --stage dev --candidate 2 --reason REASON -n shop$", "promote shop --stage prod --candidate 2 --reason REASON -n shop$"
	request := func(w *world, user string, action core.FleetAction, stage string) {
		require.NoError(w.t, w.request(user, action, stage, 2))
	}
	soak := func(w *world) { w.pass("dev-a") }
	offer := func(w *world) { soak(w); request(w, "bo", core.FleetActionPromote, "dev") }
	rollBack := func(w *world) { request(w.install(), "bo", core.FleetActionRollback, "prod") }
	for name, test := range map[string]struct {
		act   func(*world)
		stage int
		want  string
	}{
		"soaking":                      {soak, 0, promoteDev},
		"halted":                       {func(w *world) { w.fail("dev-a") }, 0, promoteDev},
		"empty":                        {func(w *world) { w.label("dev-a", ""); w.settle() }, 0, promoteDev},
		"two missing approvals":        {offer, 1, "needs 2 more approvals from .* --candidate 2"},
		"one missing approval":         {func(w *world) { offer(w); request(w, "ada", core.FleetActionApprove, "prod") }, 1, "needs 1 more approval from"},
		"rejected":                     {func(w *world) { offer(w); request(w, "ada", core.FleetActionReject, "prod") }, 1, promoteProd},
		"rolled back":                  {rollBack, 1, promoteProd},
		"the first of two rolled back": {func(w *world) { rollBack(w); request(w, "bo", core.FleetActionRollback, "dev") }, 0, promoteDev},
		"the last of two rolled back":  {func(w *world) { rollBack(w); request(w, "bo", core.FleetActionRollback, "dev") }, 1, "; push a fix$"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, stagesYAML(stageYAML("dev", "soak: 1m"), stageYAML("prod", "approval: {count: 2}")), "dev-a", "prod-a").install()
			w.push()
			test.act(w)
			assert.Regexp(t, test.want, w.fleet.Status.Stages[test.stage].Message)
			w.checkSuggestions(w.fleet.Status)
		})
	}
}
