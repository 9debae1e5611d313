package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/workqueue"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// parallelDiffs leaves most of a namespace's limit of pending diffs to other users.
const parallelDiffs = 4

// FleetDiffOptions selects the members and the candidate of a diff.
type FleetDiffOptions struct {
	// Stage and Clusters select all members if they are empty.
	Stage    string
	Clusters []string
	// Candidate is 0 for the candidate that Stage is waiting to have approved, or else for the newest one.
	Candidate int64
	Format    terminal.Format
	Timeout   time.Duration
}

// memberDiff is an item of the output as JSON or YAML.
type memberDiff struct {
	Cluster   string           `json:"cluster"`
	Release   string           `json:"release"`
	Stage     string           `json:"stage"`
	Candidate int64            `json:"candidate"`
	Result    *core.DiffResult `json:"result"`
}

// DiffFleet prints what a candidate would change for each selected member, and reports whether it would change anything.
func (c *Client) DiffFleet(ctx context.Context, name string, options FleetDiffOptions) (differs bool, err error) {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, options.Timeout)
	defer cancel()
	obj, err := c.getFleetWithStage(ctx, name, options.Stage)
	if err != nil {
		return false, err
	}
	obj, err = c.waitForFleet(ctx, obj, 0, func(obj *core.Fleet) waitState {
		if options.Candidate != 0 || fleet.AwaitingApproval(obj, options.Stage) != nil {
			return checkFleetIsCurrent(obj)
		}
		state := checkNewestCandidate(obj)
		if state.waitingFor != "" && obj.Spec.Suspend {
			return failed("fleet/%s is suspended, and has no candidate with its current template and sources; resume it, or select a candidate with --candidate", name)
		}
		return state
	})
	if err != nil {
		return false, err
	}
	diffs, err := selectDiffs(obj, options)
	if err != nil {
		return false, err
	}
	errs := make([]error, len(diffs))
	// The context is not passed on, because a member that is skipped after the timeout would have no result.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelDiffs, len(diffs), func(i int) {
		// An error becomes the Failure of the result, so that one unreachable Cluster does not hide the other diffs.
		if diffs[i].Result, errs[i] = c.DiffMember(ctx, obj, diffs[i].Cluster, diffs[i].Candidate); errs[i] != nil {
			diffs[i].Result = &core.DiffResult{Failure: errs[i].Error()}
		}
	})
	// A missing permission is not the problem of a member, and would be repeated for each of them.
	if !slices.ContainsFunc(errs, func(err error) bool { return !apierrors.IsForbidden(err) }) {
		return false, errs[0]
	}
	return c.reportFleetDiff(obj, diffs, options.Format)
}

// selectDiffs returns an item without a result for each selected member, in the order of the stages.
func selectDiffs(obj *core.Fleet, options FleetDiffOptions) (diffs []memberDiff, err error) {
	candidate := fleet.Candidate(&obj.Status, options.Candidate)
	if options.Candidate == 0 {
		if candidate = fleet.AwaitingApproval(obj, options.Stage); candidate == nil {
			candidate = fleet.Latest(&obj.Status)
		}
	}
	if candidate == nil {
		return nil, fmt.Errorf("fleet/%s has no candidate %d; to list its candidates, run: %s", obj.Name, options.Candidate, fleet.Command(obj, "history"))
	}
	members, scope := MembersOf(obj, options.Stage), "fleet/"+obj.Name
	if options.Stage != "" {
		scope = fmt.Sprintf("stage %q of %s", options.Stage, scope)
	}
	for _, cluster := range options.Clusters {
		if !slices.Contains(clustersOf(members), cluster) {
			return nil, fmt.Errorf("%s has no member for the Cluster %q; to list the members, run: %s", scope, cluster, fleet.Command(obj, "status"))
		}
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%s has no members to compare; check its clusterSelector", scope)
	}
	for _, member := range members {
		if len(options.Clusters) == 0 || slices.Contains(options.Clusters, member.Cluster) {
			diffs = append(diffs, memberDiff{Cluster: member.Cluster, Release: member.Release, Stage: member.Stage, Candidate: candidate.Number})
		}
	}
	slices.SortStableFunc(diffs, func(a, b memberDiff) int { return fleet.StageIndex(obj, a.Stage) - fleet.StageIndex(obj, b.Stage) })
	return diffs, nil
}

// DiffMember returns what a candidate would change for the member of a Cluster.
func (c *Client) DiffMember(ctx context.Context, obj *core.Fleet, cluster string, candidate int64) (*core.DiffResult, error) {
	metadata := metav1.ObjectMeta{Name: obj.Name, UID: obj.UID}
	request := &core.FleetDiffRequest{ObjectMeta: metadata, Spec: core.FleetDiffRequestSpec{Cluster: cluster, Candidate: candidate}}
	var result *core.DiffResult
	err := awaitTask(ctx, fmt.Sprintf("the diff for Cluster %q", cluster), 0, func(ctx context.Context) (bool, error) {
		response, err := c.fleets().RequestDiff(ctx, obj.Name, request, metav1.CreateOptions{})
		if err == nil {
			request, result = &core.FleetDiffRequest{ObjectMeta: metadata, Continue: response.Continue}, response.Result
		}
		return result != nil, err
	})
	return result, err
}

// reportFleetDiff combines what reportDiff decides for each member. A failure counts most, then a difference, and then a diff
// that could not tell.
func (c *Client) reportFleetDiff(obj *core.Fleet, diffs []memberDiff, format terminal.Format) (differs bool, err error) {
	var failures, undecided []error
	isObject := format == terminal.FormatJSON || format == terminal.FormatYAML
	for _, member := range diffs {
		var out bytes.Buffer
		buffered := *c
		buffered.Out = &out
		subject := describeCandidate(obj, member.Candidate)
		if !isObject {
			c.printLine("# release/%s in stage %s, with %s", member.Release, member.Stage, subject)
		}
		switch memberDiffers, err := buffered.reportDiff(member.Release, subject, member.Result, format); {
		case member.Result.Failure != "":
			failures = append(failures, err)
			fmt.Fprintln(&out, "The diff has failed.")
		case err != nil:
			undecided = append(undecided, fmt.Errorf("release/%s: %w", member.Release, err))
		case memberDiffers:
			differs = true
		default:
			out.Reset()
			fmt.Fprintln(&out, "No changes.")
		}
		if !isObject {
			if _, err := out.WriteTo(c.Out); err != nil {
				return false, err
			}
		}
	}
	if isObject {
		failures = append(failures, terminal.WriteObject(c.Out, diffs, format))
	}
	if err := errors.Join(failures...); err != nil || differs {
		return differs, err
	}
	return false, errors.Join(undecided...)
}
