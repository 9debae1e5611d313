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

// againstStatusWrites outlasts a sync's bursts of writes to the status, each of which is a conflict.
var againstStatusWrites = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.3, Jitter: 0.5}

// GetMutations prints a Release's mutations in the form that SetMutations takes.
func (c *Client) GetMutations(ctx context.Context, name string, format terminal.Format) error {
	c.through = "mutations"
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	return terminal.WriteObject(c.Out, append([]core.Mutation{}, release.Mutations...), format)
}

// MutationOptions says how to write a Release's mutations.
type MutationOptions struct {
	// Append keeps those that are there.
	Append bool
	DryRun bool
}

// SetMutations replaces a Release's mutations, or adds to them.
func (c *Client) SetMutations(ctx context.Context, name string, mutations []core.Mutation, options MutationOptions) error {
	c.through = "mutations"
	update, suffix := updateOptions(options.DryRun)
	var before, after *core.Release
	err := retry.RetryOnConflict(againstStatusWrites, func() (err error) {
		if before, err = c.read(ctx, name); err != nil {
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
	for _, broken := range mutation.Check(after.Mutations) {
		c.warn("%s is broken: %s", broken.Field, broken.Detail)
	}
	c.say("release/%s mutations %s%s", name, effect(before.Mutations, after.Mutations), suffix)
	return nil
}

// updateOptions returns the options of a write, and what to add to the line that reports it.
func updateOptions(dryRun bool) (options metav1.UpdateOptions, suffix string) {
	options = metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun, suffix = []string{metav1.DryRunAll}, " (server dry run)"
	}
	return options, suffix
}

// effect is kubectl's word for what a write did.
func effect[T any](before, after T) string {
	if equality.Semantic.DeepEqual(before, after) {
		return "unchanged"
	}
	return "configured"
}
