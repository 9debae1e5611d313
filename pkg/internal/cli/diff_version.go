package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/comment"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const restrictedNote = "you may not update the Release, so the render was restricted: it read no Secret, and could not use lookup or a plugin"

// DiffVersion prints what a sync of another version of a source would do, and reports whether it would do anything.
func (c *Client) DiffVersion(ctx context.Context, name string, spec core.DiffRequestSpec, format terminal.Format, timeout time.Duration) (differs bool, err error) {
	result, err := c.requestDiff(ctx, name, spec, timeout)
	if err != nil {
		return false, err
	}
	subject := "the local files"
	if spec.Revision != "" {
		subject = text.DescribeRevision(result.Revision)
	}
	return c.reportDiff(name, subject, result, format)
}

// reportDiff prints the result of a diff of a Release, and decides what the result means for the exit status.
func (c *Client) reportDiff(name, subject string, result *core.DiffResult, format terminal.Format) (differs bool, err error) {
	if result.Failure != "" {
		if result.Restricted {
			c.warn("%s", restrictedNote)
		}
		return false, fmt.Errorf("cannot make the diff for Release %q: %s", name, result.Failure)
	}
	if err := c.WriteDiff(name, subject, result, format); err != nil {
		return false, err
	}
	return Differs(result)
}

// ErrInconclusive is the result of a diff that is incomplete and has found nothing.
var ErrInconclusive = errors.New("could not tell whether anything would change, because the diff is incomplete; see its warnings")

// Differs reports whether a diff has found anything. A new render in which only a hook differs still starts a sync.
func Differs(result *core.DiffResult) (bool, error) {
	differs := len(result.Objects) > 0 || result.NewRender
	if !differs && result.Incomplete {
		return false, ErrInconclusive
	}
	return differs, nil
}

func (c *Client) requestDiff(ctx context.Context, name string, spec core.DiffRequestSpec, timeout time.Duration) (result *core.DiffResult, err error) {
	request := &core.DiffRequest{Spec: spec}
	err = awaitTask(ctx, fmt.Sprintf("the diff of Release %q", name), timeout, func(ctx context.Context) (bool, error) {
		response, err := c.releases().RequestDiff(ctx, name, request, metav1.CreateOptions{})
		if err == nil {
			request, result = &core.DiffRequest{Continue: response.Continue}, response.Result
		}
		return result != nil, err
	})
	return result, err
}

// WriteDiff prints the changed objects and the hooks of a diff. subject names the version that was compared, and may be empty.
func (c *Client) WriteDiff(name, subject string, result *core.DiffResult, format terminal.Format) error {
	if format == terminal.FormatYAML || format == terminal.FormatJSON {
		return terminal.WriteObject(c.Out, result, format)
	}
	if format == terminal.FormatMarkdown {
		_, err := io.WriteString(c.Out, comment.Markdown(name, subject, result))
		return err
	}
	if result.Restricted {
		c.warn("%s", restrictedNote)
	}
	c.Warn(result.Warnings)
	if differs, _ := Differs(result); differs && result.Incomplete {
		c.warn("the diff is incomplete, so a sync may make changes that it does not show")
	}
	if format == terminal.FormatTable {
		if err := writeView(c.Out, &core.ReleaseDiff{Objects: result.Objects}, "ReleaseDiff", view.DiffTable, format); err != nil {
			return err
		}
	} else {
		for _, object := range result.Objects {
			if _, err := io.WriteString(terminal.NewEscapingWriter(c.Out), object.Diff); err != nil {
				return err
			}
		}
	}
	if len(result.Hooks) == 0 {
		return nil
	}
	fmt.Fprintln(c.Out, "\nHooks of the sync:")
	rows := [][]string{{"PHASE", "HOOK", "KIND", "SOURCE", "RUNS"}}
	for _, hook := range result.Hooks {
		rows = append(rows, []string{hook.Phase, hook.Name, hook.Kind, string(hook.Source), hook.Runs})
	}
	return terminal.WriteTable(c.Out, rows)
}

// Warn prints warnings on standard error.
func (c *Client) Warn(warnings []string) {
	for _, warning := range warnings {
		c.warn("%s", warning)
	}
}
