package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	watchtools "k8s.io/client-go/tools/watch"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	extensionsclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// TestNotifier has the controller manager send a sample through a Notifier or a GlobalNotifier, and waits for the result. A timeout
// of zero means no limit.
func (c *Client) TestNotifier(ctx context.Context, name string, isGlobal bool, timeout time.Duration) error {
	api, err := extensionsclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	if isGlobal {
		return testNotifier(ctx, c, api.GlobalNotifiers(), name, timeout)
	}
	err = testNotifier(ctx, c, api.Notifiers(c.Namespace), name, timeout)
	if isObjectNotFound(err) {
		return fmt.Errorf("%w in namespace %q; to test a GlobalNotifier, add --global", err, c.Namespace)
	}
	return err
}

type notifierClient[T any] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Patch(ctx context.Context, name string, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
}

func testNotifier[T any](ctx context.Context, c *Client, notifiers notifierClient[T], name string, timeout time.Duration) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	requestedAt := time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, extensions.AnnotationTestRequestedAt, requestedAt)
	if _, err := notifiers.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	var notifier notification.Notifier
	err := wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
		obj, err := notifiers.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, ifPermanent(err)
		}
		notifier, _ = notification.NotifierOf(obj)
		if test := notifier.Status.Test; test != nil && test.RequestedAt == requestedAt {
			return true, nil
		}
		if notifier.Annotations[extensions.AnnotationTestRequestedAt] != requestedAt {
			return false, errors.New("another test has replaced this one; run the command again")
		}
		return false, nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("there is no result after %s; check that convoy's controller manager is running", timeout)
	case err != nil:
		return err
	case notifier.Status.Test.Error != "":
		return fmt.Errorf("%s %q did not deliver the sample: %s", notifier.Kind, name, notifier.Status.Test.Error)
	}
	c.printLine("%s/%s delivered a sample", strings.ToLower(notifier.Kind), name)
	return nil
}

// ifPermanent returns nil for an error that may only mean that the API server is restarting.
func ifPermanent(err error) error {
	if isObjectNotFound(err) || apierrors.IsForbidden(err) {
		return err
	}
	return nil
}
