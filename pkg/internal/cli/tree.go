package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Tree prints a Release's objects, and the ReplicaSets, Jobs and Pods below them.
func (c *Client) Tree(ctx context.Context, name string, spec core.TreeRequestSpec, format terminal.Format, timeout time.Duration) error {
	result, err := c.RequestTree(ctx, name, spec, timeout)
	switch {
	case err != nil:
		return err
	case result.Failure != "":
		return fmt.Errorf("cannot read the tree of Release %q: %s", name, result.Failure)
	case format != terminal.FormatTable:
		err = terminal.WriteObject(c.Out, result, format)
	case result.Sync == 0:
		fmt.Fprintln(c.ErrOut, "No objects found, because no sync has started.")
	case len(result.Nodes) == 0:
		fmt.Fprintf(c.ErrOut, "No objects found in sync %d.\n", result.Sync)
	default:
		err = terminal.WriteTable(c.Out, treeRows(result.Nodes, c.Namespace))
	}
	c.Warn(result.Warnings)
	if result.Omitted > 0 {
		c.warn("the tree is too large, and does not show %s; to see one object and all that is below it, run: kubectl convoy release tree %s KIND/NAME -n %s",
			text.Count(int(result.Omitted), "object"), name, c.Namespace)
	}
	return err
}

// RequestTree asks the controller manager for the tree of a Release, and waits for the answer.
func (c *Client) RequestTree(ctx context.Context, name string, spec core.TreeRequestSpec, timeout time.Duration) (result *core.TreeResult, err error) {
	request := &core.TreeRequest{Spec: spec}
	err = awaitTask(ctx, fmt.Sprintf("the tree of Release %q", name), timeout, func(ctx context.Context) (bool, error) {
		response, err := c.releases().RequestTree(ctx, name, request, metav1.CreateOptions{})
		if err == nil {
			request, result = &core.TreeRequest{Continue: response.Continue}, response.Result
		}
		return result != nil, err
	})
	return result, err
}

// treeRow is a row of the table before its branches are drawn.
type treeRow struct {
	depth int32
	cells []string
}

// treeRows returns the table of a tree. An object at the top shows its namespace if that is not the Release's.
func treeRows(nodes []core.TreeNode, namespace string) [][]string {
	var rows []treeRow
	for i, node := range nodes {
		name, age, message := node.Kind+"/"+node.Name, terminal.EmptyCell, node.Message
		if node.Depth == 0 && node.Namespace != "" && node.Namespace != namespace {
			name = node.Kind + "/" + node.Namespace + "/" + node.Name
		}
		if node.CreatedAt != nil {
			age = metatable.ConvertToHumanReadableDateType(*node.CreatedAt)
		}
		if node.Orphaned {
			message = text.WithDetail("no longer in the render", message)
		} else if node.Drifted {
			message = text.WithDetail("drifted", message)
		}
		rows = append(rows, treeRow{node.Depth, []string{name, string(node.Health), cmp.Or(node.Summary, terminal.EmptyCell), age, message}})

		// A child that has the same problem shows it in a better place.
		childShowsIt := i+1 < len(nodes) && nodes[i+1].Depth > node.Depth && nodes[i+1].ChildrenUnknown
		if node.ChildrenUnknown && !childShowsIt {
			rows = append(rows, treeRow{node.Depth + 1, []string{"?", string(core.ObjectUnknown), terminal.EmptyCell, terminal.EmptyCell, "could not be read; see the warning"}})
		}
		if node.OmittedChildren > 0 {
			rows = append(rows, treeRow{node.Depth + 1, []string{fmt.Sprintf("(%d not shown)", node.OmittedChildren), "", "", "", ""}})
		}
	}
	drawBranches(rows)
	table := [][]string{{"OBJECT", "HEALTH", "STATUS", "AGE", "MESSAGE"}}
	for _, row := range rows {
		table = append(table, row.cells)
	}
	return table
}

// drawBranches goes upwards, because the branch of a row depends on whether siblings follow it.
func drawBranches(rows []treeRow) {
	hasLaterRow := map[int32]bool{}
	for i := len(rows) - 1; i >= 0; i-- {
		depth := rows[i].depth
		var branch strings.Builder
		for level := int32(1); level <= depth; level++ {
			switch {
			case level == depth && hasLaterRow[level]:
				branch.WriteString("├─")
			case level == depth:
				branch.WriteString("└─")
			case hasLaterRow[level]:
				branch.WriteString("│ ")
			default:
				branch.WriteString("  ")
			}
		}
		rows[i].cells[0] = branch.String() + rows[i].cells[0]
		hasLaterRow[depth], hasLaterRow[depth+1] = true, false
	}
}
