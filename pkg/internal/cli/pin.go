package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const digestPrefix = "sha256:"

// Pin holds a Release at a stored render, which the start of its digest is enough to name. The default is the one last applied.
func (c *Client) Pin(ctx context.Context, name string, pin core.Pin) error {
	c.through = "pin"
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if pin.RenderRef, err = c.resolveRender(ctx, release, pin.RenderRef); err != nil {
		return err
	}
	if release, err = c.writePin(ctx, release, &pin); err != nil {
		return err
	}
	c.say("release/%s pinned to %s", name, pin.RenderRef)
	if !release.Spec.SyncPolicy.Automatic && pin.RenderRef != protocol.CurrentSync(release).RenderRef {
		c.say("It does not sync automatically. To deliver that render: %s", timeline.Command("sync", release))
	}
	return nil
}

func (c *Client) resolveRender(ctx context.Context, release *core.Release, typed string) (string, error) {
	if typed == "" {
		if deployed := protocol.DeployedSync(release).RenderRef; deployed != "" {
			return deployed, nil
		}
		return "", errors.New("nothing has been applied, so there is no render to hold on to")
	}
	typed = digestPrefix + strings.TrimPrefix(typed, digestPrefix)
	history, err := c.releases().GetHistory(ctx, release.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		c.warn("you may not read the history, so it is not known whether that render is kept")
		return typed, nil
	}
	if err != nil {
		return "", err
	}
	kept := sets.New[string]()
	for _, sync := range history.Syncs {
		kept.Insert(sync.RenderRef)
	}
	// One that waits for its sync is stored too.
	if render := release.Status.Render; render != nil {
		kept.Insert(render.RenderRef)
	}
	return matchRender(sets.List(kept), typed)
}

func matchRender(kept []string, prefix string) (string, error) {
	matches := slices.DeleteFunc(kept, func(ref string) bool { return !strings.HasPrefix(ref, prefix) })
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("no sync in the Release's history has the render %s", prefix)
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s is the start of several renders: %s", prefix, text.List(matches))
}

// Unpin lets a Release follow its source and its spec again.
func (c *Client) Unpin(ctx context.Context, name string) error {
	c.through = "pin"
	release, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if release.Pin == nil {
		c.say("release/%s is not pinned", name)
		return nil
	}
	if _, err := c.writePin(ctx, release, nil); err != nil {
		return err
	}
	c.say("release/%s unpinned", name)
	return nil
}

func (c *Client) writePin(ctx context.Context, release *core.Release, pin *core.Pin) (*core.Release, error) {
	body := release.DeepCopy()
	body.Pin, body.ResourceVersion = pin, ""
	update, _ := updateOptions(false)
	return c.releases().UpdatePin(ctx, release.Name, body, update)
}
