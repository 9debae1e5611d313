package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Sync requests a sync. It always waits for a dry run, because the only purpose of a dry run is its result.
func (c *Client) Sync(ctx context.Context, name string, spec core.SyncRequestSpec, wait Wait) (err error) {
	if spec.DryRun && wait.ForReady {
		return errors.New("--wait-for cannot be used with a dry run, because no sync starts")
	}
	release := &core.Release{}
	if wait.Enabled || spec.DryRun {
		// Read the Release first. If the user does not have permission to follow the sync, the command then fails before it
		// starts the sync.
		if release, err = c.getRelease(ctx, name); err != nil {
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
	c.printLine("release/%s sync requested", name)
	requested := &requestedSync{request: request, previousSync: protocol.CurrentSync(release).Number}
	if !protocol.IsPartial(&spec.SyncOverrides) {
		requested.renderRef = spec.RenderRef
	}
	switch {
	case wait.Enabled:
		return c.awaitSync(ctx, release, requested, wait)
	case spec.RenderRef != "":
		return c.awaitAccepted(ctx, name, request, wait.Timeout)
	default:
		return nil
	}
}

// awaitAccepted waits until the syncer has polled the source for a request, and fails if the request starts no sync.
func (c *Client) awaitAccepted(ctx context.Context, name string, request core.Request, timeout time.Duration) error {
	release, err := c.getRelease(ctx, name)
	if apierrors.IsForbidden(err) {
		c.warn("you may not get release/%s, so this command cannot tell whether the source has moved on since its last poll; if it has, no sync starts", name)
		return nil
	} else if err != nil {
		return err
	}
	return c.waitForRelease(ctx, release, timeout, func(release *core.Release) waitState {
		switch failure, render := release.Status.SyncRequestFailure, release.Status.Render; {
		case failure != nil && failure.Request == request.ID:
			return failed("the sync could not start: %s", failure.Message)
		case !protocol.Handled(release, request):
			return waitingFor("the source to be fetched and rendered")
		case render.Failure != nil:
			return failed("the sync could not start (%s): %s", render.Failure.Reason, render.Failure.Message)
		default:
			return waitState{}
		}
	})
}

func (c *Client) requestSync(ctx context.Context, name string, uid types.UID, spec core.SyncRequestSpec, dryRun ...string) (core.Request, error) {
	body := &core.SyncRequest{ObjectMeta: metav1.ObjectMeta{UID: uid}, Spec: spec}
	stored, err := c.releases().RequestSync(ctx, name, body,
		metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	return stored.Status, err
}

func (c *Client) awaitSync(ctx context.Context, release *core.Release, requested *requestedSync, wait Wait) error {
	progress := timeline.NewProgress(c.Out)
	if wait.ForReady {
		return c.awaitReady(ctx, release, requested, progress, wait.Timeout)
	}
	err := c.waitForRelease(ctx, release, wait.Timeout, func(latest *core.Release) waitState {
		release = latest
		state := requested.check(release)
		requested.showProgress(progress, release)
		return state
	})
	if err == nil {
		c.warnIfNotHealthy(release, requested.number)
	}
	return err
}

func (s *requestedSync) showProgress(progress *timeline.Progress, release *core.Release) {
	switch {
	case s.number == 0:
	case protocol.CurrentSync(release).Number < s.number:
		progress.Show(timeline.RunEvents(protocol.Unfinished(release)))
	default:
		progress.Track(release)
	}
}

// requestedSync tracks the sync that results from a sync request, from a pin, or from both.
type requestedSync struct {
	request core.Request
	// generation is the Release's generation after the pin was set, or 0 if the command set no pin. renderRef is the render
	// that was pinned or requested, if any.
	generation int64
	renderRef  string
	// previousSync is the number of the sync that was current when the command sent the request or set the pin.
	previousSync int64
	// number is the number of the resulting sync. It is zero until the syncer has handled the request or the pin.
	number int64
	// waitsForRetries is true if a failure ends the wait only when the sync will not be retried.
	waitsForRetries bool
}

// findSyncNumber sets s.number as soon as the status shows which sync results from the request or the pin. It returns a failure
// if there will be no such sync.
func (s *requestedSync) findSyncNumber(release *core.Release) waitState {
	render, current := release.Status.Render, protocol.CurrentSync(release)
	switch failure := release.Status.SyncRequestFailure; {
	case failure != nil && failure.Request == s.request.ID:
		return failed("the sync could not start: %s", failure.Message)
	case render == nil || !protocol.Handled(release, s.request) || render.ObservedGeneration < s.generation:
	case s.number != 0 && current.Number >= s.number:
	case s.number == 0 && s.request.User != "" && current.RequestedBy != "" && current.Number > s.previousSync && render.RequestedBy == "":
		// The requested sync has already started. If the request overrides the content or selects only some objects,
		// status.render already describes the following sync, so use the number of the current sync.
		s.number = current.Number
	case render.Failure != nil:
		return failed("the sync could not start (%s): %s", render.Failure.Reason, render.Failure.Message)
	case s.renderRef != "" && render.RenderRef != s.renderRef && s.generation == 0:
		return failed("a newer render has replaced the requested render before its sync started")
	case s.renderRef != "" && render.RenderRef != s.renderRef:
		return failed("the pin was changed or removed before the sync started")
	case s.request.ID != 0 && render.Number <= s.previousSync:
		return failed("the request did not start a sync; for details, run: %s", protocol.Command(release, "status"))
	case s.number == 0:
		s.number = render.Number
	}
	return waitState{}
}

// check waits until the requested sync is done. It fails if the sync cannot start, fails, is blocked or is superseded.
func (s *requestedSync) check(release *core.Release) waitState {
	if state := s.findSyncNumber(release); state.failure != nil {
		return state
	}
	sync, successful := release.Status.LastAttempted, release.Status.LastSuccessful
	if sync != nil && sync.Number == s.number && s.renderRef != "" && sync.RenderRef != s.renderRef {
		return failed("sync %d delivers the render %s, and not %s", s.number, sync.RenderRef, s.renderRef)
	}
	// A sync of selected objects never becomes status.lastSuccessful, so also check status.lastAttempted.
	if successful != nil && successful.Number == s.number || sync != nil && sync.Number == s.number && sync.Stage == core.StageDone {
		return waitState{}
	}
	if err := protocol.CheckSyncRequest(release); err != nil {
		return failed("the sync cannot continue: %w", err)
	}
	switch {
	case s.number == 0:
		return waitingFor("the source to be fetched and rendered")
	case sync == nil || sync.Number < s.number:
		return checkHold(release, s.number)
	case sync.Number > s.number && sync.RollbackCause != "":
		return failed("sync %d was rolled back: %s", s.number, sync.RollbackCause)
	case sync.Number > s.number:
		return failed("sync %d was superseded by sync %d", s.number, sync.Number)
	case sync.Failure != nil && s.waitsForRetries && willBeRetried(release):
		return waitingFor("a retry of sync %d, which %s", s.number, timeline.DescribeFailure(sync.Failure))
	case sync.Failure != nil:
		return failed("sync %d %s", s.number, timeline.DescribeFailure(sync.Failure))
	}
	if cause := stallMessage(release); cause != "" && !stallIsAboutNextSync(release) {
		return failed("sync %d is blocked: %s", s.number, cause)
	}
	detail := cmp.Or(timeline.ApprovalHint(release), ptr.Deref(sync.HeldBy, core.SyncHold{}).Message)
	return waitingFor("sync %d, which is at stage %s", s.number, text.WithDetail(string(sync.Stage), detail))
}

// checkHold waits for a sync that has not begun, and fails if only a person can end what holds the sync back.
func checkHold(release *core.Release, number int64) waitState {
	hold := ptr.Deref(release.Status.Render.HeldBy, core.SyncHold{})
	if hold.Reason == core.ReasonDependencyCycle || hold.Reason == core.ReasonDependencyTimeout {
		return failed("sync %d cannot start: %s", number, hold.Message)
	}
	return waitingFor("%s", text.WithDetail(fmt.Sprintf("sync %d to start", number), hold.Message))
}

// stallIsAboutNextSync reports whether the Release is Stalled only because the next render failed. Such a failure does not stop
// the current sync. The Release must have a Stalled condition.
func stallIsAboutNextSync(release *core.Release) bool {
	stalled := meta.FindStatusCondition(release.Status.Conditions, core.ConditionStalled)
	return stalled.Reason == core.ReasonRenderFailed && !protocol.Paused(release) && len(blockingRuns(release)) == 0
}
