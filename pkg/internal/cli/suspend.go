package cli

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// Suspend stops convoy from starting syncs, repairs, rollbacks and hook runs for a Release.
func (c *Client) Suspend(ctx context.Context, name string) error {
	release, err := c.patchRelease(ctx, name, `{"spec":{"suspend":true}}`)
	if err != nil {
		return err
	}
	c.printLine("release/%s suspended", name)
	if running := protocol.Unfinished(release); len(running) > 0 {
		c.warn("suspending does not stop a hook that has started: %s", protocol.DescribeRuns(running...))
	}
	return nil
}

// Resume undoes Suspend.
func (c *Client) Resume(ctx context.Context, name string) error {
	if _, err := c.patchRelease(ctx, name, `{"spec":{"suspend":false}}`); err != nil {
		return err
	}
	c.printLine("release/%s resumed", name)
	return nil
}

func (c *Client) patchRelease(ctx context.Context, name, mergePatch string) (*core.Release, error) {
	return c.releases().Patch(ctx, name, types.MergePatchType, []byte(mergePatch), metav1.PatchOptions{FieldManager: fieldManager})
}
