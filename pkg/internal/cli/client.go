// Package cli holds the commands of kubectl-convoy. Each needs as few permissions as it can, since the people who
// own a Release's hooks may be allowed nothing else.
package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

const fieldManager = "kubectl-convoy"

// Client acts on the Releases of one namespace, with the caller's credentials.
type Client struct {
	genericiooptions.IOStreams
	Namespace string
	Convoy    coreclient.CoreV1alpha1Interface
	Pods      corev1client.PodsGetter
	// Namespaces serves completion alone.
	Namespaces corev1client.NamespaceInterface

	// through keeps reads to a subresource that gives the whole Release, but cannot be watched.
	through string
}

func (c *Client) releases() coreclient.ReleaseInterface {
	return c.Convoy.Releases(c.Namespace)
}

// read gets a Release through the command's subresource or, if it has none, by whichever of two routes the caller may take.
func (c *Client) read(ctx context.Context, name string) (*core.Release, error) {
	if c.through != "" {
		release := &core.Release{}
		return release, c.Convoy.RESTClient().Get().Namespace(c.Namespace).Resource("releases").Name(name).SubResource(c.through).Do(ctx).Into(release)
	}
	release, refusal := c.releases().Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsForbidden(refusal) {
		return release, refusal
	}
	release, err := c.releases().GetLifecycle(ctx, name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil, refusal
	}
	c.through = "lifecycle"
	return release, err
}

// isGone tells convoy's answer that an object does not exist from the 404 of a server that is not serving our group.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

func (c *Client) say(format string, args ...any) {
	fmt.Fprintln(c.Out, terminal.Printable(fmt.Sprintf(format, args...)))
}

func (c *Client) warn(format string, args ...any) {
	fmt.Fprintln(c.ErrOut, "Warning:", terminal.Printable(fmt.Sprintf(format, args...)))
}
