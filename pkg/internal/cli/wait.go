package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const pollInterval = 250 * time.Millisecond

// errReleaseDeleted is the error of a wait whose Release no longer exists.
var errReleaseDeleted = errors.New("the Release has been deleted")

// waitState is the state of a wait for one version of an object. The wait continues while waitingFor is not empty. When
// waitingFor is empty, the wait is over, and has succeeded if failure is nil.
type waitState struct {
	waitingFor string
	failure    error
}

func waitingFor(format string, args ...any) waitState {
	return waitState{waitingFor: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) waitState {
	return waitState{failure: fmt.Errorf(format, args...)}
}

// waitForRelease waits for a Release as waitFor does.
func (c *Client) waitForRelease(ctx context.Context, release *core.Release, timeout time.Duration, check func(*core.Release) waitState) error {
	from := waitSource[*core.Release]{resource: "release", get: c.getRelease, errDeleted: errReleaseDeleted}
	if c.subresource == "" {
		from.startWatch = c.releases().Watch
	}
	return waitFor(ctx, c, from, release, timeout, check)
}

// waitSource says how to read the later versions of an object.
type waitSource[T metav1.Object] struct {
	resource string
	get      func(ctx context.Context, name string) (T, error)
	// startWatch is nil if the object cannot be watched.
	startWatch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	errDeleted error
}

// waitFor calls check with the given object and with its later versions, until check reports that the wait is over. A timeout of
// zero means no limit. waitFor uses a watch if possible and polls otherwise. It keeps trying while the API server is unavailable.
func waitFor[T metav1.Object](ctx context.Context, c *Client, from waitSource[T], obj T, timeout time.Duration, check func(T) waitState) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()

	w := waiter[T]{waitSource: from, client: c, check: check, object: obj, waitState: check(obj)}
	for w.waitingFor != "" {
		if w.startWatch != nil && w.lastReadError == "" {
			w.watch(ctx)
		}
		if w.waitingFor != "" {
			w.poll(ctx)
		}
	}
	return w.failure
}

type waiter[T metav1.Object] struct {
	waitState
	waitSource[T]
	client *Client
	check  func(T) waitState
	object T
	// lastReadError is the error message of the last poll, or empty if that poll succeeded.
	lastReadError string
}

func (w *waiter[T]) observe(obj T) {
	if obj.GetUID() != w.object.GetUID() {
		w.waitState = waitState{failure: w.errDeleted}
		return
	}
	w.object, w.waitState = obj, w.check(obj)
}

// watch returns when the wait is over or the watch ends. It ignores the reason why a watch ended, because the next poll reads the
// current state of the object.
func (w *waiter[T]) watch(ctx context.Context) {
	watcher, err := w.startWatch(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, w.object.GetName()).String(),
		ResourceVersion: w.object.GetResourceVersion(),
	})
	if err != nil {
		if apierrors.IsForbidden(err) {
			w.startWatch = nil
		}
		return
	}
	defer watcher.Stop()
	for w.waitingFor != "" {
		select {
		case <-time.After(pollInterval):
			// Check the same version again, because the progress output also depends on how much time has passed.
			w.observe(w.object)
		case event := <-watcher.ResultChan():
			obj, ok := event.Object.(T)
			if !ok {
				return
			}
			if w.observe(obj); w.waitingFor != "" && event.Type == watch.Deleted {
				w.waitState = waitState{failure: w.errDeleted}
			}
		}
	}
}

func (w *waiter[T]) poll(ctx context.Context) {
	select {
	case <-ctx.Done():
		w.waitState = failed("timed out waiting for %s", text.WithDetail(w.waitingFor, w.lastReadError))
		return
	case <-time.After(pollInterval):
	}
	switch obj, err := w.get(ctx, w.object.GetName()); {
	case err == nil:
		w.lastReadError = ""
		w.observe(obj)
	case isObjectNotFound(err):
		w.waitState = waitState{failure: w.errDeleted}
	case ctx.Err() == nil:
		if w.lastReadError == "" {
			w.client.warn("cannot get %s/%s, retrying: %v", w.resource, w.object.GetName(), err)
		}
		w.lastReadError = err.Error()
	}
}

// acceptExpectedDeletion turns errReleaseDeleted into success if the Release was already being deleted when the wait started. It
// returns any other error unchanged.
func (c *Client) acceptExpectedDeletion(initial *core.Release, err error) error {
	if errors.Is(err, errReleaseDeleted) && initial.DeletionTimestamp != nil {
		c.printLine("release/%s deleted", initial.Name)
		return nil
	}
	return err
}
