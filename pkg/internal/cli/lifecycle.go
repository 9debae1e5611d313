package cli

import (
	"context"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

// Wait says whether to wait for a result, and for how long. A Timeout of zero means no limit.
type Wait struct {
	Enabled bool
	Timeout time.Duration
	// ForReady extends the wait until the Release is Ready at the sync that the command is about.
	ForReady bool
}

// GetLifecycle prints a Release's hooks in a form that the lifecycle set command accepts.
func (c *Client) GetLifecycle(ctx context.Context, name string, format terminal.Format) error {
	c.subresource = "lifecycle"
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	return terminal.WriteObject(c.Out, release.Lifecycle, format)
}

// SetLifecycleOptions configures SetLifecycle.
type SetLifecycleOptions struct {
	DryRun bool
	Wait   Wait
}

// SetLifecycle replaces all of a Release's hooks.
func (c *Client) SetLifecycle(ctx context.Context, name string, hooks *core.ReleaseLifecycle, options SetLifecycleOptions) error {
	c.subresource = "lifecycle"
	before, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	for _, compileErr := range hook.Check(hooks) {
		c.warn("%s does not compile: %s", compileErr.Field, compileErr.Detail)
	}

	// Clear the resourceVersion, so that the update cannot conflict with the controllers' status updates.
	body := before.DeepCopy()
	body.Lifecycle, body.ResourceVersion = *hooks, ""
	update, suffix := updateOptions(options.DryRun)
	after, err := c.releases().UpdateLifecycle(ctx, name, body, update)
	if err != nil {
		return err
	}
	c.printLine("release/%s lifecycle %s%s", name, updateResult(before.Lifecycle, after.Lifecycle), suffix)
	if !options.Wait.Enabled {
		return nil
	}
	return c.awaitEdit(ctx, newLifecycleEdit(&before.Lifecycle, after), options.Wait.Timeout)
}

func (c *Client) awaitEdit(ctx context.Context, edit *lifecycleEdit, timeout time.Duration) error {
	progress, last := timeline.NewProgress(c.Out), edit.updated
	err := c.waitForRelease(ctx, edit.updated, timeout, func(release *core.Release) waitState {
		last = release
		progress.Show(timeline.RunEvents(edit.runs(release)))
		return edit.check(release)
	})
	if err != nil {
		return c.acceptExpectedDeletion(edit.updated, err)
	}
	for _, message := range edit.notRunMessages(last) {
		c.printLine("%s", message)
	}
	return nil
}
