package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Preview prints the objects and hooks of a Release's latest render.
func (c *Client) Preview(ctx context.Context, name string, format terminal.Format, timeout time.Duration) error {
	preview, err := getWhenRendered(ctx, c.releases().GetPreview, name, timeout)
	if err != nil {
		return err
	}
	return c.WritePreview(preview, format)
}

// WritePreview prints the objects and hooks of a render.
func (c *Client) WritePreview(preview *core.ReleasePreview, format terminal.Format) error {
	if format != terminal.FormatManifests {
		return writeView(c.Out, preview, "ReleasePreview", view.PreviewTable, format)
	}
	for _, obj := range preview.Objects {
		fmt.Fprintln(c.Out, "---")
		if err := terminal.WriteObject(c.Out, obj, terminal.FormatYAML); err != nil {
			return err
		}
	}
	return nil
}

// Diff prints what a sync would change, and reports whether there are any differences.
func (c *Client) Diff(ctx context.Context, name string, format terminal.Format, timeout time.Duration) (differs bool, err error) {
	diff, err := getWhenRendered(ctx, c.releases().GetDiff, name, timeout)
	if err != nil {
		return false, err
	}
	changes := slices.Concat(diff.Objects, diff.Hooks)
	if format == terminal.FormatMarkdown {
		return len(changes) > 0, c.WriteDiff(name, "", &core.DiffResult{Objects: changes}, format)
	}
	if format != terminal.FormatDiff {
		return len(changes) > 0, writeView(c.Out, diff, "ReleaseDiff", view.DiffTable, format)
	}
	for _, change := range changes {
		if _, err := io.WriteString(terminal.NewEscapingWriter(c.Out), change.Diff); err != nil {
			return false, err
		}
	}
	return len(changes) > 0, nil
}

// Health prints the health of each object in a Release's current sync.
func (c *Client) Health(ctx context.Context, name string, format terminal.Format) error {
	health, err := c.releases().GetHealth(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := writeView(c.Out, health, "ReleaseHealth", view.HealthTable, format); err != nil || format != terminal.FormatTable {
		return err
	}
	switch health.Healthy {
	case metav1.ConditionTrue:
		c.printLine("release/%s is Healthy", name)
	case metav1.ConditionFalse:
		c.printLine("release/%s is not Healthy", name)
	default:
		c.printLine("release/%s %s", name, text.WithDetail("has unknown health", health.Message))
	}
	return nil
}

// History prints the syncs whose renders are still stored.
func (c *Client) History(ctx context.Context, name string, format terminal.Format) error {
	history, err := c.releases().GetHistory(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(history.Syncs) == 0 && format == terminal.FormatTable {
		fmt.Fprintln(c.ErrOut, "No syncs found.")
	}
	return writeView(c.Out, history, "ReleaseHistory", view.HistoryTable, format)
}

// getWhenRendered gets a view of a Release. It retries while the API server answers that the latest generation has not been
// rendered yet. It reads only the subresource of the view, because the user may have no other permission. A timeout of zero means
// no limit.
func getWhenRendered[T any](ctx context.Context, get func(context.Context, string, metav1.GetOptions) (T, error), name string, timeout time.Duration) (T, error) {
	for start := time.Now(); ; time.Sleep(pollInterval) {
		got, err := get(ctx, name, metav1.GetOptions{})
		if !apierrors.HasStatusCause(err, view.CausePending) {
			return got, err
		}
		if timeout > 0 && time.Since(start) >= timeout {
			return got, fmt.Errorf("timed out: %w", err)
		}
	}
}

func writeView[T runtime.Object](out io.Writer, obj T, kind string, table view.Table[T], format terminal.Format) error {
	if format != terminal.FormatTable {
		// The typed client clears apiVersion and kind, so set them again.
		obj.GetObjectKind().SetGroupVersionKind(core.SchemeGroupVersion.WithKind(kind))
		return terminal.WriteObject(out, obj, format)
	}
	rows := table.Rows(obj)
	if len(rows) == 0 {
		return nil
	}
	header := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		header[i] = strings.ToUpper(column)
	}
	return terminal.WriteTable(out, append([][]string{header}, rows...))
}
