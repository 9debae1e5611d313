package cli

import (
	"context"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

// Wait says whether to wait for a result, and for how long. A Timeout of 0 is no limit.
type Wait struct {
	Enabled bool
	Timeout time.Duration
}

// GetLifecycle prints a Release's hooks in the form that SetLifecycle takes.
func (c *Client) GetLifecycle(ctx context.Context, name string, format terminal.Format) error {
	c.through = "lifecycle"
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	return terminal.WriteObject(c.Out, release.Lifecycle, format)
}

// SetOptions says how to replace a Release's hooks.
type SetOptions struct {
	DryRun bool
	Wait   Wait
}

// SetLifecycle replaces all of a Release's hooks.
func (c *Client) SetLifecycle(ctx context.Context, name string, hooks *core.ReleaseLifecycle, options SetOptions) error {
	c.through = "lifecycle"
	before, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	for _, broken := range hook.Check(hooks) {
		c.warn("%s is broken: %s", broken.Field, broken.Detail)
	}

	// With no resourceVersion, the write cannot lose a race against the controllers' writes of the status.
	body := before.DeepCopy()
	body.Lifecycle, body.ResourceVersion = *hooks, ""
	update, suffix := updateOptions(options.DryRun)
	after, err := c.releases().UpdateLifecycle(ctx, name, body, update)
	if err != nil {
		return err
	}
	c.say("release/%s lifecycle %s%s", name, effect(before.Lifecycle, after.Lifecycle), suffix)
	if !options.Wait.Enabled {
		return nil
	}
	return c.awaitEdit(ctx, newEdit(&before.Lifecycle, after), options.Wait.Timeout)
}

func (c *Client) awaitEdit(ctx context.Context, edit *edit, timeout time.Duration) error {
	progress, last := timeline.NewProgress(c.Out), edit.written
	err := c.follow(ctx, edit.written, timeout, func(release *core.Release) standing {
		last = release
		progress.Show(timeline.RunEvents(edit.runs(release)))
		return edit.judge(release)
	})
	if err != nil {
		return c.settleDeletion(edit.written, err)
	}
	for _, remark := range edit.remarks(last) {
		c.say("%s", remark)
	}
	return nil
}
