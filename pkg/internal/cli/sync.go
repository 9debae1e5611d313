package cli

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
)

// Sync asks for a sync, in which every hook runs.
func (c *Client) Sync(ctx context.Context, name string, wait Wait) error {
	body := &core.SyncRequest{}
	var release *core.Release
	if wait.Enabled {
		// A caller who could not follow the sync learns so before having started it.
		var err error
		if release, err = c.read(ctx, name); err != nil {
			return err
		}
		body.UID = release.UID
	}
	stored, err := c.releases().RequestSync(ctx, name, body, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}
	c.say("release/%s sync requested", name)
	if !wait.Enabled {
		return nil
	}

	progress, asked := newProgress(c.Out), &requestedSync{request: stored.Status}
	return c.follow(ctx, release, wait.Timeout, func(release *core.Release) standing {
		standing := asked.judge(release)
		switch {
		case asked.number == 0:
		case lifecycle.CurrentSync(release).Number < asked.number:
			progress.show(runEvents(lifecycle.Unfinished(release)))
		default:
			progress.track(release)
		}
		return standing
	})
}

// requestedSync follows a request to the end of the sync that serves it.
type requestedSync struct {
	request core.Request
	// number is that of the sync, once the syncer has answered.
	number int64
}

func (s *requestedSync) judge(release *core.Release) standing {
	render, sync := release.Status.Render, release.Status.LastAttempted
	if render != nil && lifecycle.Handled(release, s.request) {
		if render.Failure != nil && (s.number == 0 || lifecycle.CurrentSync(release).Number < s.number) {
			return failed("there is nothing to sync (%s): %s", render.Failure.Reason, render.Failure.Message)
		}
		if s.number == 0 {
			s.number = render.Number
		}
	}
	if successful := release.Status.LastSuccessful; successful != nil && successful.Number == s.number {
		return standing{}
	}
	if err := lifecycle.CheckSyncRequest(release); err != nil {
		return failed("the sync cannot go on: %w", err)
	}
	switch {
	case s.number == 0:
		return waitingFor("the source to be fetched and rendered")
	case sync == nil || sync.Number < s.number:
		return waitingFor("sync %d to begin", s.number)
	case sync.Number > s.number:
		return failed("sync %d gave way to sync %d", s.number, sync.Number)
	case sync.Failure != nil:
		return failed("sync %d %s", s.number, describeFailure(sync.Failure))
	}
	if cause := stallOf(release); cause != "" {
		return failed("sync %d is blocked: %s", s.number, cause)
	}
	return waitingFor("sync %d, which is at stage %s", s.number, sync.Stage)
}
