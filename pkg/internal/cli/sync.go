package cli

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Sync asks for a sync. A dry run is always waited for, as its answer is all that comes of it.
func (c *Client) Sync(ctx context.Context, name string, spec core.SyncRequestSpec, wait Wait) (err error) {
	release := &core.Release{}
	if wait.Enabled || spec.DryRun {
		// A caller who could not follow the sync learns so before having started it.
		if release, err = c.read(ctx, name); err != nil {
			return err
		}
	}
	request, err := c.requestSync(ctx, name, release.UID, spec)
	if err != nil {
		return err
	}
	if spec.DryRun {
		return c.awaitDryRun(ctx, release, request, wait.Timeout)
	}
	c.say("release/%s sync requested", name)
	if !wait.Enabled {
		return nil
	}
	return c.awaitSync(ctx, release, &requestedSync{request: request, after: protocol.CurrentSync(release).Number}, wait.Timeout)
}

func (c *Client) requestSync(ctx context.Context, name string, uid types.UID, spec core.SyncRequestSpec, dryRun ...string) (core.Request, error) {
	body := &core.SyncRequest{ObjectMeta: metav1.ObjectMeta{UID: uid}, Spec: spec}
	stored, err := c.releases().RequestSync(ctx, name, body,
		metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	return stored.Status, err
}

func (c *Client) awaitSync(ctx context.Context, release *core.Release, asked *requestedSync, timeout time.Duration) error {
	progress := timeline.NewProgress(c.Out)
	return c.follow(ctx, release, timeout, func(release *core.Release) standing {
		standing := asked.judge(release)
		switch {
		case asked.number == 0:
		case protocol.CurrentSync(release).Number < asked.number:
			progress.Show(timeline.RunEvents(protocol.Unfinished(release)))
		default:
			progress.Track(release)
		}
		return standing
	})
}

// requestedSync follows a request, a pin or both to the end of the sync that serves them.
type requestedSync struct {
	request core.Request
	// generation and renderRef are those of the pin.
	generation int64
	renderRef  string
	// after is the number of the sync that was current when they were made.
	after int64
	// number is that of the sync, once the syncer has answered.
	number int64
}

// identify learns the sync's number, or that there will be no sync.
func (s *requestedSync) identify(release *core.Release) standing {
	render, current := release.Status.Render, protocol.CurrentSync(release)
	switch refusal := release.Status.SyncRequestFailure; {
	case refusal != nil && refusal.Request == s.request.ID:
		return failed("there is nothing to sync: %s", refusal.Message)
	case render == nil || !protocol.Handled(release, s.request) || render.ObservedGeneration < s.generation:
	case s.number != 0 && current.Number >= s.number:
	case s.number == 0 && s.request.User != "" && current.RequestedBy != "" && current.Number > s.after && render.RequestedBy == "":
		// It has begun. If it delivers other content, or only a part, status.render is already about the sync after it.
		s.number = current.Number
	case render.Failure != nil:
		return failed("there is nothing to sync (%s): %s", render.Failure.Reason, render.Failure.Message)
	case s.renderRef != "" && render.RenderRef != s.renderRef:
		return failed("the pin has been changed")
	case s.request.ID != 0 && render.Number <= s.after:
		return failed("the request began no sync")
	case s.number == 0:
		s.number = render.Number
	}
	return standing{}
}

func (s *requestedSync) judge(release *core.Release) standing {
	if refusal := s.identify(release); refusal.failure != nil {
		return refusal
	}
	sync, successful := release.Status.LastAttempted, release.Status.LastSuccessful
	// A sync of chosen resources comes to its end without becoming the last successful one.
	if successful != nil && successful.Number == s.number || sync != nil && sync.Number == s.number && sync.Stage == core.StageDone {
		return standing{}
	}
	if err := protocol.CheckSyncRequest(release); err != nil {
		return failed("the sync cannot go on: %w", err)
	}
	switch {
	case s.number == 0:
		return waitingFor("the source to be fetched and rendered")
	case sync == nil || sync.Number < s.number:
		return waitingFor("sync %d to begin", s.number)
	case sync.Number > s.number && sync.RollbackCause != "":
		return failed("sync %d was rolled back: %s", s.number, sync.RollbackCause)
	case sync.Number > s.number:
		return failed("sync %d gave way to sync %d", s.number, sync.Number)
	case sync.Failure != nil:
		return failed("sync %d %s", s.number, timeline.DescribeFailure(sync.Failure))
	}
	if cause := stallOf(release); cause != "" && !stallIsAboutNextSync(release) {
		return failed("sync %d is blocked: %s", s.number, cause)
	}
	return waitingFor("sync %d, which is at stage %s", s.number, text.Explain(string(sync.Stage), timeline.ApprovalAwaited(release)))
}

// stallIsAboutNextSync is true of a failure to render that leaves the current sync free to go on.
func stallIsAboutNextSync(release *core.Release) bool {
	stalled := meta.FindStatusCondition(release.Status.Conditions, core.ConditionStalled)
	return stalled.Reason == core.ReasonRenderFailed && !protocol.Paused(release) && len(blockers(release)) == 0
}
