package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

func findReleaseAction(r *request, id string) (action, error) {
	release, err := r.getRelease()
	if err != nil {
		return action{}, err
	}
	actions := slices.Concat(generalActions(release), deletionApproval(release))
	for _, run := range protocol.CurrentRuns(release) {
		actions = slices.Concat(actions, hookActions(release, run.Reference()), decisions(release, run))
	}
	for _, hook := range timeline.PendingHooks(release) {
		actions = append(actions, hookActions(release, core.RunReference{HookReference: hook, Sync: protocol.CurrentSync(release).Number})...)
	}
	if strings.HasPrefix(id, "rollback-") {
		history, err := r.client.Convoy.Releases(release.Namespace).GetHistory(r.ctx, release.Name, metav1.GetOptions{})
		if err != nil {
			return action{}, err
		}
		for _, sync := range history.Syncs {
			actions = append(actions, rollbackTo(release, sync)...)
		}
	}
	r.client = r.client.WithReviewed(release)
	return actionWithID(actions, id)
}

// releaseAction returns an action that only has its identity.
func releaseAction(release *core.Release, verb, label string, boundTo ...any) action {
	return action{ID: actionID(verb, release.UID, boundTo), Path: releasePath(release.Namespace, release.Name), Label: label}
}

// generalActions returns the actions that do not belong to a hook or to an earlier sync.
func generalActions(release *core.Release) (actions []action) {
	if protocol.CheckSyncRequest(release) == nil {
		actions = append(actions, syncAction(release))
	}
	if release.Pin != nil {
		actions = append(actions, unpinAction(release))
	}
	return append(actions, suspendOrResume(release))
}

func syncAction(release *core.Release) action {
	var spec core.SyncRequestSpec
	var flags []string
	effect := "convoy polls the source, runs the hooks, and applies all objects."
	// A Release that syncs automatically delivers every new commit anyway. Any other delivers only the render on the screen.
	if render := release.Status.Render; !release.Spec.SyncPolicy.Automatic && render != nil && render.Failure == nil && render.RenderRef != "" {
		spec.RenderRef, flags = render.RenderRef, []string{"--render-ref", render.RenderRef}
		effect = fmt.Sprintf("convoy runs the hooks, and applies %s. If the source has moved on, no sync starts.", text.DescribeRevision(render.Revision))
	}
	a := releaseAction(release, "sync", "Sync", spec.RenderRef)
	a.Question, a.Effect, a.Command = fmt.Sprintf("Sync %s?", release.Name), effect, protocol.Command(release, "sync", flags...)
	a.needs = []permission{permissionOn(release, "create", "releases/sync")}
	a.run = func(ctx context.Context, client *cli.Client, _ string) error {
		return client.Sync(ctx, release.Name, spec, cli.Wait{Timeout: actionTimeout})
	}
	return a
}

func unpinAction(release *core.Release) action {
	a := releaseAction(release, "unpin", "Unpin", release.Pin)
	a.Question, a.Command, a.IsDangerous = fmt.Sprintf("Unpin %s?", release.Name), protocol.Command(release, "unpin"), true
	a.Effect = "The Release follows its source again. Unless the source has been fixed, the next sync delivers the version that the pin has kept away."
	a.Details = []string{text.WithDetail("Pinned by "+release.Pin.PinnedBy, release.Pin.Reason)}
	a.needs = []permission{permissionOn(release, "update", "releases/pin")}
	a.run = func(ctx context.Context, client *cli.Client, _ string) error { return client.Unpin(ctx, release.Name) }
	return a
}

func suspendOrResume(release *core.Release) action {
	verb, label, run := "suspend", "Suspend", (*cli.Client).Suspend
	effect := "convoy starts no sync, drift repair, rollback or hook until the Release is resumed. A running hook finishes."
	if release.Spec.Suspend {
		verb, label, run = "resume", "Resume", (*cli.Client).Resume
		effect = "convoy goes on with whatever is pending, such as a sync or a drift repair."
	}
	a := releaseAction(release, verb, label)
	a.Question, a.Effect, a.Command = fmt.Sprintf("%s %s?", label, release.Name), effect, protocol.Command(release, verb)
	a.needs = []permission{permissionOn(release, "patch", "releases")}
	a.run = func(ctx context.Context, client *cli.Client, _ string) error { return run(client, ctx, release.Name) }
	return a
}

// rollbackTo returns no action if the Release cannot sync, or already has the sync's render.
func rollbackTo(release *core.Release, sync core.SyncStatus) []action {
	if protocol.CheckSyncRequest(release) != nil || sync.RenderRef == protocol.CurrentSync(release).RenderRef {
		return nil
	}
	a := releaseAction(release, "rollback", "Roll back", sync.Number, protocol.CurrentSync(release).Number)
	a.Question, a.Reason, a.IsDangerous = fmt.Sprintf("Roll %s back to sync %d?", release.Name, sync.Number), reasonRequired, true
	a.Effect = fmt.Sprintf("convoy runs the hooks, deploys %s again, and ignores the source until the Release is unpinned. "+
		"A rollback does not undo a database migration.",
		text.DescribeRevision(sync.Revision))
	if sync.BecameHealthy != nil && !*sync.BecameHealthy {
		a.Details = []string{fmt.Sprintf("Sync %d never became healthy.", sync.Number)}
	}
	a.Command = protocol.Command(release, "rollback", "--to", fmt.Sprint(sync.Number), "--reason", "TEXT")
	a.needs = []permission{permissionOn(release, "update", "releases/pin")}
	if !release.Spec.SyncPolicy.Automatic {
		a.needs = append(a.needs, permissionOn(release, "create", "releases/sync"))
	}
	a.run = func(ctx context.Context, client *cli.Client, reason string) error {
		return client.Rollback(ctx, release.Name, cli.RollbackOptions{To: sync.Number, Reason: reason})
	}
	return []action{a}
}

// hookActions returns the retry and the skip of a run, as far as its state allows them. Attempt 0 is a hook that has not started.
func hookActions(release *core.Release, run core.RunReference) (actions []action) {
	for _, kind := range []core.Action{core.ActionRetry, core.ActionSkip} {
		if protocol.CheckHookAction(release, kind, run) != nil {
			continue
		}
		verb := strings.ToLower(string(kind))
		a := releaseAction(release, verb, string(kind), run)
		a.Question = fmt.Sprintf("%s the %s?", kind, protocol.Describe(run.HookReference))
		a.Command = protocol.HookCommand(release, "hook "+verb, run.Name, "--phase", protocol.FieldName(run.Phase), "--reason", "TEXT")
		a.needs = []permission{permissionOn(release, "create", "releases/hookaction")}
		a.Effect, a.Reason = fmt.Sprintf("The hook runs again, as attempt %d.", run.Attempt+1), reasonOptional
		if last, _ := protocol.FindRun(release, run.HookReference); kind == core.ActionRetry && last.State == core.HookSucceeded {
			a.Effect, a.Reason, a.IsDangerous = "The hook has already succeeded. "+a.Effect, reasonRequired, true
		}
		if kind == core.ActionSkip {
			a.Effect, a.Reason, a.IsDangerous = "convoy goes on as if the hook had succeeded. A running hook is stopped first.", reasonRequired, true
			if policy, isOfPolicy := protocol.PolicyOf(run.Name); isOfPolicy {
				a.needs = append(a.needs, permission{Verb: extensions.VerbOverride, Group: extensions.GroupName, Resource: "releasepolicies", Name: policy})
			}
		}
		a.run = func(ctx context.Context, client *cli.Client, reason string) error {
			return client.RetryOrSkip(ctx, release.Name, cli.ActionOptions{
				Action: kind, Hook: cli.HookFilter{Name: run.Name, Phase: run.Phase}, Reason: reason, Wait: cli.Wait{Timeout: actionTimeout},
			})
		}
		actions = append(actions, a)
	}
	return actions
}

// decisions returns Approve and Reject, if the run is waiting for a decision.
func decisions(release *core.Release, run protocol.Run) []action {
	if !slices.ContainsFunc(protocol.OpenApprovals(release), func(open protocol.Run) bool { return open.Reference() == run.Reference() }) {
		return nil
	}
	subject, flags := "the deletion of "+release.Name, []string{"--phase", protocol.FieldName(run.Phase), "--reason", "TEXT"}
	effect := "The deletion goes on when it has enough approvals."
	if !protocol.IsDeletionPhase(run.Phase) {
		subject, flags = fmt.Sprintf("sync %d of %s", run.Sync, release.Name), append(flags, "--render-ref", run.RenderRef)
		effect = fmt.Sprintf("The approval counts only for %s, with the render %s.",
			text.DescribeRevision(protocol.CurrentSync(release).Revision), text.ShortRevision(run.RenderRef))
	}
	decision := func(kind core.Action, send func(context.Context, *cli.Client, cli.DecisionOptions) error) action {
		verb := strings.ToLower(string(kind))
		a := releaseAction(release, verb, string(kind), run.Reference(), run.RenderRef)
		a.Question, a.Command = fmt.Sprintf("%s %s?", kind, subject), protocol.HookCommand(release, verb, run.Name, flags...)
		a.needs = []permission{permissionOn(release, "create", "releases/approval")}
		a.checkUser = func(user authenticationv1.UserInfo) error {
			request := core.Request{Action: kind, User: user.Username, Run: new(run.Reference())}
			return cmp.Or(protocol.CheckApprover(release, request, user.Groups), protocol.CheckDecision(release, request))
		}
		a.run = func(ctx context.Context, client *cli.Client, reason string) error {
			return send(ctx, client, cli.DecisionOptions{Hook: cli.HookFilter{Name: run.Name, Phase: run.Phase}, Reason: reason, Timeout: actionTimeout})
		}
		return a
	}
	approve := decision(core.ActionApprove, func(ctx context.Context, client *cli.Client, options cli.DecisionOptions) error {
		return client.Approve(ctx, release.Name, cli.ApproveOptions{DecisionOptions: options})
	})
	approve.Effect, approve.Reason = effect, reasonOptional
	reject := decision(core.ActionReject, func(ctx context.Context, client *cli.Client, options cli.DecisionOptions) error {
		return client.Reject(ctx, release.Name, options)
	})
	reject.Effect, reject.Reason, reject.IsDangerous = "The hook fails, and convoy does not go on.", reasonRequired, true
	return []action{approve, reject}
}

// deletionApproval returns the approval of the objects that a prune or a deletion is about to delete, if there are any.
func deletionApproval(release *core.Release) []action {
	objects, dependents := cli.Unapproved(release), cli.UnapprovedDependents(release)
	// Until the syncer has seen that the Release is being deleted, the list still describes the last sync.
	isOutdated := release.DeletionTimestamp != nil && release.Status.Deletion == nil
	if len(objects)+len(dependents) == 0 || isOutdated || len(protocol.OpenApprovals(release)) > 0 {
		return nil
	}
	a := releaseAction(release, "delete", "Approve", release.DeletionTimestamp, objects, dependents)
	a.Question, a.Command, a.IsDangerous = fmt.Sprintf("Approve the prune of %s?", release.Name), protocol.Command(release, "approve"), true
	if release.DeletionTimestamp != nil {
		a.Question = fmt.Sprintf("Approve the deletion of %s?", release.Name)
	}
	a.Effect = "This cannot be undone. The approval covers only what is listed here."
	if list := release.Status.AwaitingApproval; list != nil && int(list.Count) > len(list.Objects) {
		a.Details = append(a.Details, fmt.Sprintf("The list has no room for %s, for which convoy asks next", text.Count(int(list.Count)-len(list.Objects), "more object")))
	}
	for _, object := range objects {
		a.Details = append(a.Details, fmt.Sprintf("%s will be deleted", deletion.RefOf(object)))
	}
	for _, dependent := range dependents {
		a.Details = append(a.Details, fmt.Sprintf("Release %s/%s depends on this Release, and cannot sync without it", dependent.Namespace, dependent.Name))
	}
	a.needs = []permission{permissionOn(release, "patch", "releases")}
	a.run = func(ctx context.Context, client *cli.Client, _ string) error {
		return client.Approve(ctx, release.Name, cli.ApproveOptions{DecisionOptions: cli.DecisionOptions{Timeout: actionTimeout}})
	}
	return []action{a}
}
