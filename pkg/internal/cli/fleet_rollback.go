package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// RollBackFleet returns one stage to an earlier candidate.
func (c *Client) RollBackFleet(ctx context.Context, name string, options FleetRequestOptions) error {
	obj, stage, err := c.getStartedStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	if stage.Candidate == 0 {
		return fmt.Errorf("there is nothing to roll back: no candidate has started in stage %q of fleet/%s", stage.Name, name)
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionRollback, Stage: stage.Name, Candidate: cmp.Or(options.Candidate, stage.Candidate), To: options.To, Reason: options.Reason}
	if err := checkFleetRequest(obj, spec); err != nil {
		return err
	}
	if spec.To == 0 {
		spec.To = fleet.Previous(&obj.Status, stage).Number
	}
	target := fleet.Candidate(&obj.Status, spec.To)
	c.printDelivery(ctx, obj, stage.Name, target)
	// The newest candidate may be the fix, and the user would otherwise wait for it in vain.
	if latest := fleet.Latest(&obj.Status); latest.Number > stage.Candidate {
		c.warn("after the rollback, stage %s also does not take %s, unless you promote that candidate", stage.Name, fleet.Describe(latest))
	}
	for _, other := range obj.Status.Stages {
		if other.Candidate > spec.To && fleet.StageIndex(obj, other.Name) > fleet.StageIndex(obj, stage.Name) {
			c.warn("stage %s keeps %s; to roll it back too, run: %s", other.Name, describeCandidate(obj, other.Candidate),
				fleet.Command(obj, "rollback", "--stage", other.Name, "--candidate", fmt.Sprint(other.Candidate)))
		}
	}
	if options.DryRun {
		c.tryFleetRequest(ctx, obj, spec)
		c.printLine("fleet/%s: stage %s is not rolled back (dry run)", name, stage.Name)
		return nil
	}
	start := time.Now()
	handled, id, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout)
	if err != nil {
		return err
	}
	if !options.Wait.Enabled {
		c.printLine("fleet/%s: stage %s is returning to %s", name, stage.Name, fleet.Describe(target))
		return nil
	}
	timeout := options.Wait.Timeout
	if timeout > 0 {
		timeout = max(timeout-time.Since(start), time.Nanosecond)
	}
	if _, err := c.waitForFleet(ctx, handled, timeout, func(obj *core.Fleet) waitState { return checkFleetRollback(obj, id, spec) }); err != nil {
		return err
	}
	c.printLine("fleet/%s: stage %s is Ready on %s", name, stage.Name, fleet.Describe(target))
	return nil
}

// checkFleetRollback waits until every member of the stage is Ready on the target of the rollback.
func checkFleetRollback(obj *core.Fleet, id int64, spec core.FleetRequestSpec) waitState {
	if state := checkFleetRequestHandled(obj, id); state.waitingFor != "" || state.failure != nil {
		return state
	}
	if stage := fleet.StageStatus(&obj.Status, spec.Stage); stage == nil || stage.Candidate != spec.To {
		return failed("stage %s no longer has candidate %d; to see its state, run: %s", spec.Stage, spec.To, fleet.Command(obj, "status"))
	}
	var unfinished []string
	for _, member := range MembersOf(obj, spec.Stage) {
		if member.State == core.FleetMemberFailed && member.Candidate == spec.To {
			return failed("%s", text.WithDetail("the rollback has failed on Cluster "+member.Cluster, member.Message))
		}
		if member.State != core.FleetMemberPassed || member.Candidate != spec.To {
			unfinished = append(unfinished, text.WithDetail(member.Cluster, member.Message))
		}
	}
	if len(unfinished) > 0 && obj.Spec.Suspend {
		return waitingFor("spec.suspend to be false, so that these members return to candidate %d: %s", spec.To, text.List(unfinished))
	}
	if len(unfinished) > 0 {
		return waitingFor("these members to be Ready on candidate %d: %s", spec.To, text.List(unfinished))
	}
	return waitState{}
}
