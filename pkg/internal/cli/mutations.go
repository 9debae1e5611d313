package cli

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
)

// conflictBackoff retries for long enough to get past a burst of status updates during a sync. Each status update can make the
// command's own update fail with a conflict.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.3, Jitter: 0.5}

// GetMutations prints a Release's mutations in a form that the mutations set command accepts.
func (c *Client) GetMutations(ctx context.Context, name string, format terminal.Format) error {
	c.subresource = "mutations"
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	return terminal.WriteObject(c.Out, append([]core.Mutation{}, release.Mutations...), format)
}

// MutationOptions configures SetMutations.
type MutationOptions struct {
	// Append adds the mutations after the existing mutations instead of replacing them.
	Append bool
	DryRun bool
}

// SetMutations replaces a Release's mutations, or adds to them.
func (c *Client) SetMutations(ctx context.Context, name string, mutations []core.Mutation, options MutationOptions) error {
	c.subresource = "mutations"
	update, suffix := updateOptions(options.DryRun)
	var before, after *core.Release
	err := retry.RetryOnConflict(conflictBackoff, func() (err error) {
		if before, err = c.getRelease(ctx, name); err != nil {
			return err
		}
		body := before.DeepCopy()
		if options.Append {
			body.Mutations = append(body.Mutations, mutations...)
		} else {
			body.Mutations, body.ResourceVersion = mutations, ""
		}
		after, err = c.releases().UpdateMutations(ctx, name, body, update)
		return err
	})
	if err != nil {
		return err
	}
	for _, compileErr := range mutation.Check(after.Mutations) {
		c.warn("%s does not compile: %s", compileErr.Field, compileErr.Detail)
	}
	c.printLine("release/%s mutations %s%s", name, updateResult(before.Mutations, after.Mutations), suffix)
	return nil
}

// updateOptions returns the options for an update request, and a suffix for the line that reports the result.
func updateOptions(dryRun bool) (options metav1.UpdateOptions, suffix string) {
	options = metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun, suffix = []string{metav1.DryRunAll}, " (server dry run)"
	}
	return options, suffix
}

// updateResult returns the word that kubectl apply prints for the result of an update.
func updateResult[T any](before, after T) string {
	if equality.Semantic.DeepEqual(before, after) {
		return "unchanged"
	}
	return "configured"
}
