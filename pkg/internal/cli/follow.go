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

// errGone ends a wait whose Release no longer exists.
var errGone = errors.New("the Release has been deleted")

// standing is how a wait stands at one version of a Release. It is over when there is nothing left to wait for.
type standing struct {
	waitingFor string
	failure    error
}

func waitingFor(format string, args ...any) standing {
	return standing{waitingFor: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) standing {
	return standing{failure: fmt.Errorf(format, args...)}
}

// follow shows judge the Release and its later versions until the wait is over. A timeout of 0 is none.
// It watches where it can and polls where it cannot, and outlasts a server that is away.
func (c *Client) follow(ctx context.Context, release *core.Release, timeout time.Duration, judge func(*core.Release) standing) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()

	f := follower{client: c, judge: judge, release: release, mayWatch: c.through == "", standing: judge(release)}
	for f.waitingFor != "" {
		if f.mayWatch && f.trouble == "" {
			f.watch(ctx)
		}
		if f.waitingFor != "" {
			f.poll(ctx)
		}
	}
	return f.failure
}

type follower struct {
	standing
	client   *Client
	judge    func(*core.Release) standing
	release  *core.Release
	mayWatch bool
	// trouble is why the last read failed.
	trouble string
}

func (f *follower) observe(release *core.Release) {
	if release.UID != f.release.UID {
		f.standing = standing{failure: errGone}
		return
	}
	f.release, f.standing = release, f.judge(release)
}

// watch returns when the wait is over or the watch breaks. Whatever broke it, the next poll catches up.
func (f *follower) watch(ctx context.Context) {
	watcher, err := f.client.releases().Watch(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, f.release.Name).String(),
		ResourceVersion: f.release.ResourceVersion,
	})
	if err != nil {
		f.mayWatch = !apierrors.IsForbidden(err)
		return
	}
	defer watcher.Stop()
	for f.waitingFor != "" {
		select {
		case <-time.After(pollInterval):
			// What is shown depends on the time, too.
			f.observe(f.release)
		case event := <-watcher.ResultChan():
			release, ok := event.Object.(*core.Release)
			if !ok {
				return
			}
			if f.observe(release); f.waitingFor != "" && event.Type == watch.Deleted {
				f.standing = standing{failure: errGone}
			}
		}
	}
}

func (f *follower) poll(ctx context.Context) {
	select {
	case <-ctx.Done():
		f.standing = failed("timed out waiting for %s", text.Explain(f.waitingFor, f.trouble))
		return
	case <-time.After(pollInterval):
	}
	switch release, err := f.client.read(ctx, f.release.Name); {
	case err == nil:
		f.trouble = ""
		f.observe(release)
	case isGone(err):
		f.standing = standing{failure: errGone}
	case ctx.Err() == nil:
		if f.trouble == "" {
			f.client.warn("cannot read the Release, and will keep trying: %v", err)
		}
		f.trouble = err.Error()
	}
}

// settleDeletion takes the end of a Release for a success if its deletion had begun before the wait did.
func (c *Client) settleDeletion(began *core.Release, err error) error {
	if errors.Is(err, errGone) && began.DeletionTimestamp != nil {
		c.say("release/%s deleted", began.Name)
		return nil
	}
	return err
}
