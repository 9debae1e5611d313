// Package cli implements the commands of kubectl-convoy. Each command uses as few permissions as possible, because the people who
// own a Release's hooks may have no other access to the Release.
package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	extensionsclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

const fieldManager = "kubectl-convoy"

// Client acts on the Releases of one namespace, with the caller's credentials.
type Client struct {
	genericiooptions.IOStreams
	Namespace  string
	Convoy     coreclient.CoreV1alpha1Interface
	Policies   extensionsclient.ReleasePolicyInterface
	Pods       corev1client.PodsGetter
	Namespaces corev1client.NamespaceInterface
	// Config is for the commands that need clients for other kinds.
	Config *rest.Config

	// subresource, if not empty, is the subresource through which getRelease reads. Such a subresource returns the complete
	// Release, but does not support watches.
	subresource string
	// reviewed is the version of the Release that getRelease returns next. See WithReviewed.
	reviewed *core.Release
}

// WithReviewed returns a Client whose next command starts from a version of a Release that the user has already seen. The
// command's request then names the run, the render and the objects of that version, and fails if those have been replaced.
func (c *Client) WithReviewed(release *core.Release) *Client {
	bound := *c
	bound.reviewed = release
	return &bound
}

func (c *Client) releases() coreclient.ReleaseInterface {
	return c.Convoy.Releases(c.Namespace)
}

// getRelease gets a Release through c.subresource, if that is set. Otherwise it tries the main resource first. If the user does
// not have permission for the main resource, getRelease uses the lifecycle subresource, for this call and for all later calls.
func (c *Client) getRelease(ctx context.Context, name string) (*core.Release, error) {
	if release := c.reviewed; release != nil {
		c.reviewed = nil
		return release, nil
	}
	if c.subresource != "" {
		release := &core.Release{}
		return release, c.Convoy.RESTClient().Get().Namespace(c.Namespace).Resource("releases").Name(name).SubResource(c.subresource).Do(ctx).Into(release)
	}
	release, getErr := c.releases().Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsForbidden(getErr) {
		return release, getErr
	}
	release, err := c.releases().GetLifecycle(ctx, name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil, getErr
	}
	c.subresource = "lifecycle"
	return release, err
}

// isObjectNotFound reports whether convoy's API server answered that the object does not exist. It returns false for the 404 from
// a server that does not serve convoy's API group at all.
func isObjectNotFound(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

func (c *Client) printLine(format string, args ...any) {
	fmt.Fprintln(c.Out, terminal.Printable(fmt.Sprintf(format, args...)))
}

func (c *Client) warn(format string, args ...any) {
	fmt.Fprintln(c.ErrOut, "Warning:", terminal.Printable(fmt.Sprintf(format, args...)))
}
