package cli

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ReleaseNames returns the names of the Releases for shell completion. It returns nil if the Releases cannot be listed.
func (c *Client) ReleaseNames(ctx context.Context) []string {
	return namesIn(c.releases().List(ctx, metav1.ListOptions{}))
}

// NamespaceNames returns the names of the namespaces for shell completion. It returns nil if the namespaces cannot be listed.
func (c *Client) NamespaceNames(ctx context.Context) []string {
	return namesIn(c.Namespaces.List(ctx, metav1.ListOptions{}))
}

func namesIn(list runtime.Object, err error) []string {
	if err != nil {
		return nil
	}
	var names []string
	// EachListItem cannot fail here, because a typed client always returns a list of objects.
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(metav1.Object).GetName())
		return nil
	})
	return names
}

// HookNames returns the names of a Release's hooks for shell completion. It returns nil if the Release cannot be read.
func (c *Client) HookNames(ctx context.Context, name string, filter HookFilter) []string {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return nil
	}
	hooks := slices.Clone(timeline.PendingHooks(release))
	for run := range protocol.Runs(release) {
		hooks = append(hooks, run.Hook())
	}
	for _, phase := range protocol.Phases {
		for _, spec := range slices.Concat(protocol.Hooks(&release.Lifecycle, phase), protocol.SpecsOf(release, phase)) {
			hooks = append(hooks, core.HookReference{Phase: phase, Name: spec.Name})
		}
	}
	var names []string
	for _, hook := range hooks {
		// Completion scripts pass these names to the shell, and some scripts evaluate them, so omit names that could run a
		// command or control the terminal.
		if filter.matches(hook) && !strings.ContainsFunc(hook.Name, terminal.IsUnsafe) && !strings.ContainsAny(hook.Name, "$`") {
			names = append(names, hook.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
