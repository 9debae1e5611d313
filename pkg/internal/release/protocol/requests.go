package protocol

import (
	"errors"
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Handled is true once the controller concerned has echoed the request's ID.
func Handled(release *core.Release, request core.Request) bool {
	if request.Action == core.ActionSync {
		return request.ID <= release.Status.LastHandledSyncRequest
	}
	return request.ID <= release.Status.LastHandledHookAction
}

// PendingSyncRequest returns the latest request for a sync that is not yet handled. One sync serves all of them.
func PendingSyncRequest(release *core.Release) *core.Request {
	for _, request := range slices.Backward(release.Status.Requests) {
		if request.Action == core.ActionSync && !Handled(release, request) {
			return &request
		}
	}
	return nil
}

// PendingHookActions returns the retries and skips that are not yet handled, oldest first.
func PendingHookActions(release *core.Release) []core.Request {
	return slices.DeleteFunc(slices.Clone(release.Status.Requests), func(request core.Request) bool {
		return request.Action == core.ActionSync || Handled(release, request)
	})
}

// CheckSyncRequest says why the Release cannot begin a sync.
func CheckSyncRequest(release *core.Release) error {
	switch {
	case release.DeletionTimestamp != nil:
		return errors.New("the Release is being deleted")
	case release.Spec.Suspend:
		return errors.New("the Release is suspended")
	}
	return nil
}

// CheckAsked says why the Release cannot take a new request.
func CheckAsked(release *core.Release, asked core.SyncRequestSpec) error {
	if err := CheckSyncRequest(release); err != nil && (!asked.DryRun || release.DeletionTimestamp != nil) {
		return err
	}
	pending := PendingSyncRequest(release)
	switch sources := 1 + len(release.Spec.Additional); {
	case pending != nil && (pending.Sync != nil || !IsPlain(asked)):
		return fmt.Errorf("request %d of %s has yet to be handled, and one sync cannot serve both", pending.ID, pending.User)
	case len(asked.Revisions) > 0 && len(asked.Revisions) != sources:
		return fmt.Errorf("the request has %d revisions, and the Release %d sources", len(asked.Revisions), sources)
	case asked.DryRun || !OverridesContent(asked):
		return nil
	case release.Spec.SyncPolicy.Automatic:
		return errors.New("the Release syncs automatically, which would undo other content at once")
	case release.Pin != nil:
		return errors.New("the Release is pinned")
	}
	return nil
}

// CheckHookAction says why a retry or a skip of a run cannot be carried out.
func CheckHookAction(release *core.Release, action core.Action, meant core.RunReference) error {
	if current := CurrentSync(release).Number; meant.Sync != current {
		return fmt.Errorf("the request is about sync %d, and the current sync is %d", meant.Sync, current)
	}
	run, found := FindRun(release, meant.HookReference)
	switch {
	case !found && action == core.ActionSkip && meant.Attempt == 0 && isPending(release, meant.HookReference):
		return nil
	case !found:
		return fmt.Errorf("%s has no run in sync %d", Describe(meant.HookReference), meant.Sync)
	case run.Attempt != meant.Attempt:
		return fmt.Errorf("the request is about attempt %d, and the latest is %d", meant.Attempt, run.Attempt)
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
	case !OfDeletion(run.Phase) && Superseded(release):
		return fmt.Errorf("sync %d has given way to a new sync or to the Release's deletion", run.Sync)
	case !IsOpen(release, run.Phase) && !IsPassed(release, run.Phase):
		return fmt.Errorf("the Release has moved on from %s", FieldName(run.Phase))
	}
	return nil
}

func isPending(release *core.Release, hook core.HookReference) bool {
	verdict := release.Status.HookVerdict
	return verdict != nil && verdict.Sync == CurrentSync(release).Number && slices.Contains(verdict.Pending, hook)
}
