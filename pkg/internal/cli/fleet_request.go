package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// FleetRequestOptions configures an approval, a rejection, a promotion or a rollback.
type FleetRequestOptions struct {
	Stage, Reason string
	// Candidate is the number of the candidate that the user has reviewed, or 0 for the one that the command finds.
	Candidate int64
	// MemberChanges is the status.memberChanges that the user has reviewed, or empty for the changes that the command finds.
	MemberChanges string
	// To is the target of a rollback, or 0 for the previous candidate.
	To int64
	// DryRun only prints what would be requested, and warns if the API server would reject the request.
	DryRun bool
	// Wait.Timeout also limits the wait for convoy to handle the request.
	Wait Wait
}

// getStartedStage gets a Fleet and the status of a stage that a candidate has reached. stageName may be empty if there is only one.
func (c *Client) getStartedStage(ctx context.Context, name, stageName string) (*core.Fleet, *core.FleetStageStatus, error) {
	obj, err := c.getFleetWithStage(ctx, name, stageName)
	if err != nil {
		return nil, nil, err
	}
	names := stageNames(obj)
	if stageName == "" && len(names) > 1 {
		return nil, nil, fmt.Errorf("fleet/%s has the stages %s; select one with --stage", name, strings.Join(names, ", "))
	}
	stageName = cmp.Or(stageName, names[0])
	stage := fleet.StageStatus(&obj.Status, stageName)
	if stage == nil || stage.Candidate == 0 && stage.NextCandidate == 0 {
		return nil, nil, fmt.Errorf("no candidate has reached stage %q of fleet/%s yet; to see why, run: %s", stageName, name, fleet.Command(obj, "status"))
	}
	return obj, stage, nil
}

// checkFleetRequest makes the API server's check in advance, so that a command does not describe a request that cannot succeed.
func checkFleetRequest(obj *core.Fleet, spec core.FleetRequestSpec) error {
	if err := fleet.CheckRequest(obj, core.FleetRequestStatus{FleetRequestSpec: spec}); err != nil {
		return fmt.Errorf("fleet/%s: %w", obj.Name, err)
	}
	return nil
}

// sendFleetRequest posts a request, and waits until convoy has handled it or the Fleet is suspended. It returns the Fleet as it then is.
func (c *Client) sendFleetRequest(ctx context.Context, obj *core.Fleet, spec core.FleetRequestSpec, timeout time.Duration) (_ *core.Fleet, id int64, err error) {
	request, err := c.postFleetRequest(ctx, obj, spec, metav1.CreateOptions{})
	if err != nil {
		return nil, 0, err
	}
	obj, err = c.waitForFleet(ctx, obj, timeout, func(obj *core.Fleet) waitState {
		state := checkFleetRequestHandled(obj, request.Status.ID)
		if obj.Spec.Suspend && state.failure == nil {
			c.warn("fleet/%s is suspended, so no member changes until you set spec.suspend to false", obj.Name)
			return waitState{}
		}
		return state
	})
	return obj, request.Status.ID, err
}

// tryFleetRequest asks the API server whether it would accept a request from this user. A rejection is only a warning, because
// a user who may not make the request can still want to see what it would do.
func (c *Client) tryFleetRequest(ctx context.Context, obj *core.Fleet, spec core.FleetRequestSpec) {
	if _, err := c.postFleetRequest(ctx, obj, spec, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		c.warn("the request would fail: %v", err)
	}
}

func (c *Client) postFleetRequest(ctx context.Context, obj *core.Fleet, spec core.FleetRequestSpec, options metav1.CreateOptions) (*core.FleetRequest, error) {
	post := c.fleets().RequestApproval
	switch spec.Action {
	case core.FleetActionPromote:
		post = c.fleets().RequestPromotion
	case core.FleetActionRollback:
		post = c.fleets().RequestRollback
	}
	return post(ctx, obj.Name, &core.FleetRequest{ObjectMeta: metav1.ObjectMeta{Name: obj.Name, UID: obj.UID}, Spec: spec}, options)
}

func checkFleetRequestHandled(obj *core.Fleet, id int64) waitState {
	if obj.Status.LastHandledRequest < id {
		return waitingFor("convoy-controller-manager to handle the request, which stays stored")
	}
	for _, request := range obj.Status.Requests {
		if request.ID == id && request.Failure != "" {
			return failed("the request had no effect: %s", request.Failure)
		}
	}
	return waitState{}
}
