package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const digestPrefix = "sha256:"

// Pin pins a Release to a stored render. pin.RenderRef can be a prefix of the digest of the render. If pin.RenderRef is empty,
// Pin uses the render that was last applied.
func (c *Client) Pin(ctx context.Context, name string, pin core.Pin) error {
	c.subresource = "pin"
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if pin.RenderRef, err = c.resolveRender(ctx, release, pin.RenderRef); err != nil {
		return err
	}
	if release, err = c.writePin(ctx, release, &pin); err != nil {
		return err
	}
	c.printLine("release/%s pinned to %s", name, pin.RenderRef)
	if !release.Spec.SyncPolicy.Automatic && pin.RenderRef != protocol.CurrentSync(release).RenderRef {
		c.printLine("The Release does not sync automatically. To apply the pinned render, run: %s", protocol.Command(release, "sync"))
	}
	return nil
}

func (c *Client) resolveRender(ctx context.Context, release *core.Release, prefix string) (string, error) {
	if prefix == "" {
		if deployed := protocol.DeployedSync(release).RenderRef; deployed != "" {
			return deployed, nil
		}
		return "", fmt.Errorf("release/%s has not applied a render yet, so there is no render to pin", release.Name)
	}
	prefix = digestPrefix + strings.TrimPrefix(prefix, digestPrefix)
	history, err := c.releases().GetHistory(ctx, release.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		c.warn("cannot check that the render is still stored, because you do not have permission to get releases/history")
		return prefix, nil
	}
	if err != nil {
		return "", err
	}
	stored := sets.New[string]()
	for _, sync := range history.Syncs {
		stored.Insert(sync.RenderRef)
	}
	// A render that has not been synced yet is also stored.
	if render := release.Status.Render; render != nil {
		stored.Insert(render.RenderRef)
	}
	return matchRender(release, sets.List(stored), prefix)
}

func matchRender(release *core.Release, stored []string, prefix string) (string, error) {
	matches := slices.DeleteFunc(stored, func(ref string) bool { return !strings.HasPrefix(ref, prefix) })
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("no sync in the Release's history has the render %s; to list the renders, run: %s",
			prefix, protocol.Command(release, "history"))
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s matches more than one render; use a longer prefix of one of these digests: %s", prefix, text.List(matches))
}

// Unpin removes the pin from a Release, so that the Release follows its source and its spec again.
func (c *Client) Unpin(ctx context.Context, name string) error {
	c.subresource = "pin"
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if release.Pin == nil {
		c.printLine("release/%s is not pinned", name)
		return nil
	}
	if _, err := c.writePin(ctx, release, nil); err != nil {
		return err
	}
	c.printLine("release/%s unpinned", name)
	return nil
}

func (c *Client) writePin(ctx context.Context, release *core.Release, pin *core.Pin) (*core.Release, error) {
	body := release.DeepCopy()
	body.Pin, body.ResourceVersion = pin, ""
	update, _ := updateOptions(false)
	return c.releases().UpdatePin(ctx, release.Name, body, update)
}
