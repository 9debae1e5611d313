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

// waitState is the state of a wait for one version of a Release. The wait continues while waitingFor is not empty. When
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

// waitForRelease calls check with the given Release and with its later versions, until check reports that the wait is over. A
// timeout of zero means no limit. waitForRelease uses a watch if possible and polls otherwise. It keeps trying while the API
// server is unavailable.
func (c *Client) waitForRelease(ctx context.Context, release *core.Release, timeout time.Duration, check func(*core.Release) waitState) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()

	w := releaseWaiter{client: c, check: check, release: release, canWatch: c.subresource == "", waitState: check(release)}
	for w.waitingFor != "" {
		if w.canWatch && w.lastReadError == "" {
			w.watch(ctx)
		}
		if w.waitingFor != "" {
			w.poll(ctx)
		}
	}
	return w.failure
}

type releaseWaiter struct {
	waitState
	client   *Client
	check    func(*core.Release) waitState
	release  *core.Release
	canWatch bool
	// lastReadError is the error message of the last poll, or empty if that poll succeeded.
	lastReadError string
}

func (w *releaseWaiter) observe(release *core.Release) {
	if release.UID != w.release.UID {
		w.waitState = waitState{failure: errReleaseDeleted}
		return
	}
	w.release, w.waitState = release, w.check(release)
}

// watch returns when the wait is over or the watch ends. It ignores the reason why a watch ended, because the next poll reads the
// current state of the Release.
func (w *releaseWaiter) watch(ctx context.Context) {
	watcher, err := w.client.releases().Watch(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, w.release.Name).String(),
		ResourceVersion: w.release.ResourceVersion,
	})
	if err != nil {
		w.canWatch = !apierrors.IsForbidden(err)
		return
	}
	defer watcher.Stop()
	for w.waitingFor != "" {
		select {
		case <-time.After(pollInterval):
			// Check the same version again, because the progress output also depends on how much time has passed.
			w.observe(w.release)
		case event := <-watcher.ResultChan():
			release, ok := event.Object.(*core.Release)
			if !ok {
				return
			}
			if w.observe(release); w.waitingFor != "" && event.Type == watch.Deleted {
				w.waitState = waitState{failure: errReleaseDeleted}
			}
		}
	}
}

func (w *releaseWaiter) poll(ctx context.Context) {
	select {
	case <-ctx.Done():
		w.waitState = failed("timed out waiting for %s", text.WithDetail(w.waitingFor, w.lastReadError))
		return
	case <-time.After(pollInterval):
	}
	switch release, err := w.client.getRelease(ctx, w.release.Name); {
	case err == nil:
		w.lastReadError = ""
		w.observe(release)
	case isObjectNotFound(err):
		w.waitState = waitState{failure: errReleaseDeleted}
	case ctx.Err() == nil:
		if w.lastReadError == "" {
			w.client.warn("cannot get release/%s, retrying: %v", w.release.Name, err)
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
