package cli

import (
	"context"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// DescribeFleetDelivery returns the text that the commands print before they give a candidate to a stage.
func (c *Client) DescribeFleetDelivery(ctx context.Context, obj *core.Fleet, stage string, candidate *core.FleetCandidate) string {
	var description strings.Builder
	buffered := *c
	buffered.Out, buffered.ErrOut = &description, &description
	buffered.printDelivery(ctx, obj, stage, candidate)
	return description.String()
}

// DiffFleetMember returns what a candidate would change for one member.
func (c *Client) DiffFleetMember(ctx context.Context, obj *core.Fleet, member core.FleetMember, candidate int64) *core.DiffResult {
	return c.diffMember(ctx, obj, memberDiff{Cluster: member.Cluster, Release: member.Release, Stage: member.Stage, Candidate: candidate})
}

// NextPromotion returns the candidate that a promotion in a stage would be about, and a phrase that says what the promotion does.
func NextPromotion(obj *core.Fleet, stage *core.FleetStageStatus) (candidate int64, effect string) {
	candidate = candidateToPromote(obj, stage)
	return candidate, describePromotion(obj, stage, candidate)
}
