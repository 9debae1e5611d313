package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

var errFleetDeleted = errors.New("the Fleet has been deleted")

func (c *Client) fleets() coreclient.FleetInterface {
	return c.Convoy.Fleets(c.Namespace)
}

func (c *Client) getFleet(ctx context.Context, name string) (*core.Fleet, error) {
	return c.fleets().Get(ctx, name, metav1.GetOptions{})
}

// waitForFleet waits for a Fleet as waitFor does, and returns the last version that it has checked.
func (c *Client) waitForFleet(ctx context.Context, obj *core.Fleet, timeout time.Duration, check func(*core.Fleet) waitState) (*core.Fleet, error) {
	from := waitSource[*core.Fleet]{resource: "fleet", get: c.getFleet, startWatch: c.fleets().Watch, errDeleted: errFleetDeleted}
	err := waitFor(ctx, c, from, obj, timeout, func(latest *core.Fleet) waitState {
		obj = latest
		return check(latest)
	})
	return obj, err
}

// getFleetWithStage gets a Fleet, and checks that it has the stage, unless stage is empty.
func (c *Client) getFleetWithStage(ctx context.Context, name, stage string) (*core.Fleet, error) {
	obj, err := c.getFleet(ctx, name)
	if err != nil {
		return nil, err
	}
	return obj, checkStageExists(obj, stage)
}

func checkStageExists(obj *core.Fleet, stage string) error {
	if stage != "" && fleet.StageIndex(obj, stage) < 0 {
		return fmt.Errorf("fleet/%s has no stage %q; its stages are %s", obj.Name, stage, strings.Join(stageNames(obj), ", "))
	}
	return nil
}

func stageNames(obj *core.Fleet) (names []string) {
	for _, stage := range fleet.Stages(obj) {
		names = append(names, stage.Name)
	}
	return names
}

// MembersOf returns the members that get the candidates of a stage, or of any stage if stage is empty.
func MembersOf(obj *core.Fleet, stage string) (members []core.FleetMember) {
	for _, member := range obj.Status.Members {
		if fleet.IsInStage(member) && (stage == "" || member.Stage == stage) {
			members = append(members, member)
		}
	}
	return members
}

func clustersOf(members []core.FleetMember) (names []string) {
	for _, member := range members {
		names = append(names, member.Cluster)
	}
	return names
}

// describeCandidate also accepts the number of a candidate that is not stored.
func describeCandidate(obj *core.Fleet, number int64) string {
	if candidate := fleet.Candidate(&obj.Status, number); candidate != nil {
		return fleet.Describe(candidate)
	}
	return fmt.Sprint("candidate ", number)
}

// FleetHistory prints what has happened to each stored candidate of a Fleet, and what users have requested.
func (c *Client) FleetHistory(ctx context.Context, name string, format terminal.Format) error {
	history, err := c.fleets().GetHistory(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(history.Candidates) == 0 && format == terminal.FormatTable {
		fmt.Fprintln(c.ErrOut, "No candidates found.")
	}
	if err := writeView(c.Out, history, "FleetHistory", fleet.HistoryTable, format); err != nil || format != terminal.FormatTable || len(history.Requests) == 0 {
		return err
	}
	fmt.Fprintln(c.Out)
	return writeView(c.Out, history, "FleetHistory", fleet.RequestTable, format)
}

// FleetNames returns the names of the Fleets for shell completion. It returns nil if the Fleets cannot be listed.
func (c *Client) FleetNames(ctx context.Context) []string {
	return namesIn(c.fleets().List(ctx, metav1.ListOptions{}))
}

// FleetWords are the values that shell completion offers for the flags of a command about a Fleet.
type FleetWords struct {
	Stages, Clusters, Candidates []string
}

// FleetWords returns no words if the Fleet cannot be read.
func (c *Client) FleetWords(ctx context.Context, name string) FleetWords {
	obj, err := c.getFleet(ctx, name)
	if err != nil {
		return FleetWords{}
	}
	words := FleetWords{Stages: stageNames(obj), Clusters: clustersOf(MembersOf(obj, ""))}
	for _, candidate := range obj.Status.Candidates {
		words.Candidates = append(words.Candidates, fmt.Sprint(candidate.Number))
	}
	return words
}
