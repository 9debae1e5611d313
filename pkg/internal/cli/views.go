package cli

import (
	"context"
	"fmt"
	"io"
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

// Preview prints what a Release's inputs produce now.
func (c *Client) Preview(ctx context.Context, name string, format terminal.Format, timeout time.Duration) error {
	preview, err := onceRendered(ctx, c.releases().GetPreview, name, timeout)
	if err != nil {
		return err
	}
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

// Diff prints what a sync would change, and is true if that is anything.
func (c *Client) Diff(ctx context.Context, name string, format terminal.Format, timeout time.Duration) (differs bool, err error) {
	diff, err := onceRendered(ctx, c.releases().GetDiff, name, timeout)
	if err != nil {
		return false, err
	}
	if format != terminal.FormatDiff {
		return len(diff.Objects) > 0, writeView(c.Out, diff, "ReleaseDiff", view.DiffTable, format)
	}
	for _, object := range diff.Objects {
		if _, err := io.WriteString(terminal.Escaping(c.Out), object.Diff); err != nil {
			return false, err
		}
	}
	return len(diff.Objects) > 0, nil
}

// Health prints how each object of a Release's current sync stands.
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
		c.say("release/%s is Healthy", name)
	case metav1.ConditionFalse:
		c.say("release/%s is not Healthy", name)
	default:
		c.say("release/%s %s", name, text.Explain("is of unknown health", health.Message))
	}
	return nil
}

// History prints the syncs whose renders are kept.
func (c *Client) History(ctx context.Context, name string, format terminal.Format) error {
	history, err := c.releases().GetHistory(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(history.Syncs) == 0 && format == terminal.FormatTable {
		fmt.Fprintln(c.ErrOut, "No sync has begun.")
	}
	return writeView(c.Out, history, "ReleaseHistory", view.HistoryTable, format)
}

// onceRendered gets a view, and waits while the server refuses it because the latest edit has yet to be rendered.
// It asks for the view alone, as the caller may be allowed nothing else. A timeout of 0 is none.
func onceRendered[T any](ctx context.Context, get func(context.Context, string, metav1.GetOptions) (T, error), name string, timeout time.Duration) (T, error) {
	for began := time.Now(); ; time.Sleep(pollInterval) {
		got, err := get(ctx, name, metav1.GetOptions{})
		if !apierrors.HasStatusCause(err, view.CausePending) {
			return got, err
		}
		if timeout > 0 && time.Since(began) >= timeout {
			return got, fmt.Errorf("timed out: %w", err)
		}
	}
}

func writeView[T runtime.Object](out io.Writer, obj T, kind string, table view.Table[T], format terminal.Format) error {
	if format != terminal.FormatTable {
		// The typed client has cleared it.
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
