package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// printDelivery prints what changes for a stage if it gets a candidate.
func (c *Client) printDelivery(ctx context.Context, obj *core.Fleet, stage string, candidate *core.FleetCandidate) {
	var current *core.FleetCandidate
	if status := fleet.StageStatus(&obj.Status, stage); status != nil {
		current = fleet.Candidate(&obj.Status, status.Candidate)
	}
	for _, line := range DescribeDelivery(obj, stage, current, candidate) {
		c.printLine("%s", line)
	}
	if current == nil || current.FleetRevision == candidate.FleetRevision {
		return
	}
	before, beforeErr := c.getTemplate(ctx, obj, current)
	after, afterErr := c.getTemplate(ctx, obj, candidate)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		c.warn("cannot show how the template has changed: %v", err)
	} else if change, differs := diff.Objects(before, after); differs {
		fmt.Fprint(terminal.NewEscapingWriter(c.Out), change.Diff)
	}
}

// getTemplate returns a Fleet that has only the template of a candidate.
func (c *Client) getTemplate(ctx context.Context, obj *core.Fleet, candidate *core.FleetCandidate) (*unstructured.Unstructured, error) {
	revision, err := c.Convoy.FleetRevisions(c.Namespace).Get(ctx, candidate.FleetRevision, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&revision.Spec.Template)
	result := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"template": fields}}}
	result.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Fleet"))
	result.SetNamespace(obj.Namespace)
	result.SetName(obj.Name)
	return result, err
}

// DescribeDelivery describes a candidate for a stage. current is nil if the stage has no candidate yet.
func DescribeDelivery(obj *core.Fleet, stage string, current, candidate *core.FleetCandidate) []string {
	lines := []string{fmt.Sprintf("Stage %s would get %s.", stage, fleet.Describe(candidate))}
	if current != nil {
		lines[0] = fmt.Sprintf("Stage %s would go from %s to %s.", stage, fleet.Describe(current), fleet.Describe(candidate))
	}
	for _, source := range candidate.Sources {
		lines = append(lines, "  "+describeSource(source, current))
	}
	if current == nil || current.TemplateGeneration != candidate.TemplateGeneration {
		lines = append(lines, fmt.Sprintf("  Template: generation %d, written by %s", candidate.TemplateGeneration, cmp.Or(strings.Join(candidate.Authors, ", "), "an unknown user")))
	}
	// An approver must see if an earlier stage was skipped, and has not really tested the candidate.
	for _, record := range candidate.Stages {
		if record.Phase == core.FleetPhasePassed && record.Name != stage {
			lines = append(lines, "  "+text.WithDetail("Passed stage "+record.Name, record.Message))
			for _, hook := range record.UntestedHooks {
				lines = append(lines, fmt.Sprintf("  Not tested in stage %s: no member there has run this version of the hook %s", record.Name, hook))
			}
		}
	}
	// A stage that has passed is not halted again, so only its members show that the candidate has since failed there.
	for _, member := range MembersOf(obj, "") {
		if member.Stage != stage && member.Candidate == candidate.Number && member.State == core.FleetMemberFailed {
			lines = append(lines, "  "+text.WithDetail(fmt.Sprintf("Failing now on Cluster %s of stage %s", member.Cluster, member.Stage), member.Message))
		}
	}
	for _, request := range obj.Status.Requests {
		if request.Action == core.FleetActionPromote && request.Candidate == candidate.Number && request.Failure == "" {
			if record := fleet.Record(candidate, request.Stage); record != nil && record.Message == "" {
				lines = append(lines, fmt.Sprintf("  Promoted in stage %s by user %q: %s", request.Stage, request.User, request.Reason))
			}
		}
	}
	return append(lines, "  Clusters: "+cmp.Or(strings.Join(clustersOf(MembersOf(obj, stage)), ", "), "none"))
}

// describeSource also says what the current candidate has, if that differs. Otherwise, with several sources, nothing would show
// which of them has changed. current may be nil.
func describeSource(source core.FleetSource, current *core.FleetCandidate) string {
	line := fmt.Sprintf("%s %s: %s", source.Kind, strings.TrimSuffix(source.Name+"/"+source.Artifact, "/"), source.Revision)
	if current == nil {
		return line
	}
	// A template can read several refs of one source, and an edit can change the ref.
	earlier := slices.DeleteFunc(slices.Clone(current.Sources), func(other core.FleetSource) bool {
		return other.Kind != source.Kind || other.Name != source.Name || other.Artifact != source.Artifact
	})
	if len(earlier) > 1 {
		earlier = slices.DeleteFunc(earlier, func(other core.FleetSource) bool { return other.Ref != source.Ref })
	}
	switch {
	case len(earlier) == 0:
		return line + " (new)"
	case earlier[0].Revision != source.Revision:
		return fmt.Sprintf("%s (was %s)", line, earlier[0].Revision)
	case earlier[0].Digest != source.Digest && earlier[0].Digest != "" && source.Digest != "":
		return line + " (the same version with other content)"
	}
	return line
}
