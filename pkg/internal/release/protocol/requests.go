package protocol

import (
	"errors"
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Handled reports whether the responsible controller has acted on a request.
func Handled(release *core.Release, request core.Request) bool {
	if request.Action == core.ActionSync {
		return request.ID <= release.Status.LastHandledSyncRequest
	}
	return request.ID <= release.Status.LastHandledHookAction
}

// PendingSyncRequest returns the latest request for a sync that is not yet handled. One sync answers all the pending requests.
func PendingSyncRequest(release *core.Release) *core.Request {
	for _, request := range slices.Backward(release.Status.Requests) {
		if request.Action == core.ActionSync && !Handled(release, request) {
			return &request
		}
	}
	return nil
}

// PendingHookActions returns the retries, skips, decisions and requests to test that are not yet handled, oldest first.
func PendingHookActions(release *core.Release) []core.Request {
	return slices.DeleteFunc(slices.Clone(release.Status.Requests), func(request core.Request) bool {
		return request.Action == core.ActionSync || Handled(release, request)
	})
}

// CheckSyncRequest returns an error if the Release cannot begin a sync.
func CheckSyncRequest(release *core.Release) error {
	switch {
	case release.DeletionTimestamp != nil:
		return errors.New("the Release is being deleted")
	case release.Spec.Suspend:
		return errors.New("the Release is suspended; to resume it, run: " + Command(release, "resume"))
	}
	return nil
}

// CheckNewSyncRequest returns an error if the Release cannot accept a new request to sync.
func CheckNewSyncRequest(release *core.Release, spec core.SyncRequestSpec) error {
	if err := CheckSyncRequest(release); err != nil && (!spec.DryRun || release.DeletionTimestamp != nil) {
		return err
	}
	pending := PendingSyncRequest(release)
	switch sources := 1 + len(release.Spec.Additional); {
	case pending != nil && (pending.Sync != nil || !HasNoOptions(spec)):
		return fmt.Errorf("request %d by %s is still pending, and a request with options cannot share a sync with another; try again in a moment", pending.ID, pending.User)
	case len(spec.Revisions) > 0 && len(spec.Revisions) != sources:
		return fmt.Errorf("the request has %d revisions, but the Release has %d sources; give one revision for each source", len(spec.Revisions), sources)
	case spec.RenderRef != "" && !spec.Refresh && !OverridesContent(spec) && hasOtherRender(release, spec.RenderRef):
		return fmt.Errorf("the request is for the render %s, but the Release now has the render %s", spec.RenderRef, release.Status.Render.RenderRef)
	case spec.Refresh && release.Pin != nil && !OverridesContent(spec):
		return errors.New("a pinned Release is not rendered; to unpin it, run: " + Command(release, "unpin"))
	case spec.DryRun || !OverridesContent(spec):
		return nil
	case release.Spec.SyncPolicy.Automatic:
		return errors.New("the Release syncs automatically, so other content would be reverted at once; set spec.syncPolicy.automatic to false first")
	case release.Pin != nil:
		return errors.New("the Release is pinned; to unpin it, run: " + Command(release, "unpin"))
	}
	return nil
}

// hasOtherRender reports whether the status already shows that the spec does not produce a render. The syncer checks again after
// it has polled the source, but a user who may only request a sync cannot see that answer.
func hasOtherRender(release *core.Release, renderRef string) bool {
	render := release.Status.Render
	return render != nil && render.Failure == nil && render.ObservedGeneration == release.Generation &&
		(render.Origin != "" || release.Pin != nil) && render.RenderRef != renderRef
}

// CheckHookRequest returns an error if a stored request about a hook can no longer be carried out.
func CheckHookRequest(release *core.Release, request core.Request) error {
	if IsDecision(request.Action) {
		return CheckDecision(release, request)
	}
	return CheckHookAction(release, request.Action, *request.Run)
}

// CheckHookAction returns an error if a run cannot be retried or skipped, or if the tests cannot start.
func CheckHookAction(release *core.Release, action core.Action, requested core.RunReference) error {
	if current := CurrentSync(release).Number; requested.Sync != current {
		return fmt.Errorf("the request is about sync %d, but the current sync is %d", requested.Sync, current)
	}
	if action == core.ActionTest {
		return checkTest(release)
	}
	run, found := FindRun(release, requested.HookReference)
	switch {
	case !found && action == core.ActionSkip && requested.Attempt == 0 && IsPending(release, requested.HookReference):
		return nil
	case !found:
		return fmt.Errorf("%s has no run in sync %d", Describe(requested.HookReference), requested.Sync)
	case run.Attempt != requested.Attempt:
		return fmt.Errorf("the request is about attempt %d, but the latest attempt is %d", requested.Attempt, run.Attempt)
	case action == core.ActionRetry:
		return checkRetry(release, run)
	case run.State == core.HookSucceeded:
		return fmt.Errorf("%s has already succeeded", Describe(run.Hook()))
	case run.State == core.HookSkipped:
		return fmt.Errorf("%s has already been skipped", Describe(run.Hook()))
	}
	return nil
}

func checkRetry(release *core.Release, run Run) error {
	switch {
	case !run.Finished():
		return fmt.Errorf("%s is still running", Describe(run.Hook()))
	case run.Phase == core.PhaseTest:
		return errors.New("a test cannot be retried on its own; to run all tests again, run: " + Command(release, "test"))
	case !IsDeletionPhase(run.Phase) && Superseded(release):
		return fmt.Errorf("sync %d has been superseded by a new sync or by the Release's deletion", run.Sync)
	case IsOpen(release, run.Phase):
	case !IsPassed(release, run.Phase) || run.IsApproval():
		return fmt.Errorf("the Release has already left the %s phase", FieldName(run.Phase))
	case RerunAfterPhase(release, run.Source) == RerunBySync:
		return fmt.Errorf("a ReleasePolicy selects the Release, so its hooks and those of its chart run only during a sync; to start one, run: %s", Command(release, "sync"))
	}
	return nil
}

// IsPending reports whether the executor has listed the hook as due in the current sync, but not started.
func IsPending(release *core.Release, hook core.HookReference) bool {
	verdict := release.Status.HookVerdict
	return verdict != nil && verdict.Sync == CurrentSync(release).Number && slices.Contains(verdict.Pending, hook)
}
