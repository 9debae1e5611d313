package cli

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
)

// ReleaseNames returns names to complete, or none if they cannot be read.
func (c *Client) ReleaseNames(ctx context.Context) []string {
	list, err := c.releases().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names
}

// HookNames returns the names of a Release's hooks to complete, or none if they cannot be read.
func (c *Client) HookNames(ctx context.Context, name string, filter HookFilter) []string {
	release, err := c.read(ctx, name)
	if err != nil {
		return nil
	}
	hooks := slices.Clone(pendingHooks(release))
	for run := range lifecycle.Runs(release) {
		hooks = append(hooks, run.Hook())
	}
	for _, phase := range lifecycle.Phases {
		for _, spec := range lifecycle.Hooks(&release.Lifecycle, phase) {
			hooks = append(hooks, core.HookReference{Phase: phase, Name: spec.Name})
		}
	}
	var names []string
	for _, hook := range hooks {
		// Completion scripts hand their words to the shell, and some evaluate them.
		if filter.matches(hook) && !strings.ContainsFunc(hook.Name, isUnsafe) && !strings.ContainsAny(hook.Name, "$`") {
			names = append(names, hook.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
