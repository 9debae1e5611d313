package registry

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// post sends a SyncRequest or a HookAction to the Release "app".
func (c client) post(body runtime.Object, admit rest.ValidateObjectFunc, dryRun ...string) error {
	path := "releases/hookaction"
	if _, isSync := body.(*core.SyncRequest); isSync {
		path = "releases/sync"
	}
	_, err := served[path].(rest.NamedCreater).Create(c.ctx, "app", body, admit, &metav1.CreateOptions{DryRun: dryRun})
	return err
}

func syncRequest(spec core.SyncRequestSpec) *core.SyncRequest { return &core.SyncRequest{Spec: spec} }

func manifestsRequest() *core.SyncRequest {
	return syncRequest(core.SyncRequestSpec{Manifests: []string{"kind: Secret"}})
}

func runOf(sync int64, attempt int32) core.RunReference {
	return core.RunReference{HookReference: core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}, Sync: sync, Attempt: attempt}
}

func hookAction(action core.Action, run core.RunReference) *core.HookAction {
	return &core.HookAction{Spec: core.HookActionSpec{Action: action, Run: run, Reason: "flaky"}}
}

// withRun puts a Release in the preSync phase of sync 2, in which attempt 1 of the hook "migrate" has the given state.
func withRun(state core.HookState) func(*core.Release) {
	return all(withHook("migrate"), func(r *core.Release) {
		r.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 2}}
		r.Status.HookPhase = &core.OpenPhase{Sync: 2, Phase: core.PhasePreSync}
		r.Status.Lifecycle.PreSync = []core.LifecycleHookStatus{{Name: "migrate", State: state, Sync: 2, Attempt: 1}}
	})
}

func TestAnAcceptedRequestIsStoredWithItsUser(t *testing.T) {
	noHooks, run := core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: true}}, runOf(2, 1)
	forged := core.Request{ID: 9, Action: core.ActionSkip, User: "admin", Run: &run, Sync: &noHooks, ManifestsIn: "other"}
	plain := core.Request{Action: core.ActionSync}
	for name, tc := range map[string]struct {
		stored func(*core.Release)
		body   runtime.Object
		want   core.Request
	}{
		"a plain sync":                       {nil, &core.SyncRequest{}, plain},
		"a sync with the right name and UID": {nil, &core.SyncRequest{ObjectMeta: storedMeta("app")}, plain},
		"a sync with a forged status":        {nil, &core.SyncRequest{Status: forged}, plain},
		"a sync with overrides":              {nil, syncRequest(noHooks), core.Request{Action: core.ActionSync, Sync: &noHooks}},
		"a dry-run sync of a suspended Release": {
			suspended, syncRequest(core.SyncRequestSpec{DryRun: true}), core.Request{Action: core.ActionSync, Sync: &core.SyncRequestSpec{DryRun: true}},
		},
		"a retry of a failed run": {
			withRun(core.HookFailed), hookAction(core.ActionRetry, run), core.Request{Action: core.ActionRetry, Run: &run, Reason: "flaky"},
		},
		"a skip of a running hook": {
			withRun(core.HookRunning), hookAction(core.ActionSkip, run), core.Request{Action: core.ActionSkip, Run: &run, Reason: "flaky"},
		},
		"a skip during a deletion": {
			all(withRun(core.HookFailed), terminating), hookAction(core.ActionSkip, run), core.Request{Action: core.ActionSkip, Run: &run, Reason: "flaky"},
		},
		"a retry with a forged status": {
			withRun(core.HookFailed), &core.HookAction{Spec: core.HookActionSpec{Action: core.ActionRetry, Run: run}, Status: forged},
			core.Request{Action: core.ActionRetry, Run: &run},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, started := newClient(t), time.Now().Truncate(time.Second)
			want := seed(c, "releases", newRelease(tc.stored))

			require.NoError(t, c.post(tc.body, rest.ValidateAllObjectFunc))

			got := c.release()
			require.Len(t, got.Status.Requests, 1)
			tc.want.ID, tc.want.User, tc.want.RequestedAt = 1, "ann", got.Status.Requests[0].RequestedAt
			want.Status.Requests, want.ResourceVersion = []core.Request{tc.want}, got.ResourceVersion
			assert.Equal(t, want, got)
			assert.WithinRange(t, tc.want.RequestedAt.Time, started, time.Now())
		})
	}
}

func TestARejectedRequestStoresNothing(t *testing.T) {
	pending := func(count int, action core.Action) func(*core.Release) {
		return func(r *core.Release) {
			for i := range count {
				r.Status.Requests = append(r.Status.Requests, core.Request{ID: int64(i + 1), Action: action})
			}
		}
	}
	failed, run := withRun(core.HookFailed), runOf(2, 1)
	for name, tc := range map[string]struct {
		stored func(*core.Release)
		body   runtime.Object
		want   string
	}{
		"a body with another name":          {nil, &core.SyncRequest{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: manifestsRequest().Spec}, "BadRequest"},
		"a body with an earlier UID":        {nil, &core.SyncRequest{ObjectMeta: metav1.ObjectMeta{UID: "earlier"}}, conflict},
		"a sync of a suspended Release":     {suspended, &core.SyncRequest{}, conflict},
		"a sync of a terminating Release":   {terminating, &core.SyncRequest{}, conflict},
		"too many pending requests":         {pending(maxPendingRequests, core.ActionSkip), manifestsRequest(), "TooManyRequests"},
		"overrides while a sync is pending": {pending(1, core.ActionSync), syncRequest(core.SyncRequestSpec{Revision: "main"}), conflict},
		"more revisions than sources":       {nil, syncRequest(core.SyncRequestSpec{Revisions: []string{"a", "b"}}), conflict},
		"manifests for a pinned Release":    {withPin, manifestsRequest(), conflict},
		"manifests for automatic syncs":     {func(r *core.Release) { r.Spec.SyncPolicy.Automatic = true }, manifestsRequest(), conflict},
		"both a revision and manifests": {
			nil, syncRequest(core.SyncRequestSpec{Revision: "main", Manifests: []string{"{}"}}), invalid("spec", field.ErrorTypeForbidden),
		},

		"an unknown hook action":         {failed, hookAction(core.ActionSync, run), invalid("spec.action", field.ErrorTypeNotSupported)},
		"a skip for an earlier sync":     {failed, hookAction(core.ActionSkip, runOf(1, 1)), conflict},
		"a skip of another attempt":      {failed, hookAction(core.ActionSkip, runOf(2, 2)), conflict},
		"a skip of a successful run":     {withRun(core.HookSucceeded), hookAction(core.ActionSkip, run), conflict},
		"a retry of a running hook":      {withRun(core.HookRunning), hookAction(core.ActionRetry, run), conflict},
		"a retry of a hook with no runs": {all(failed, func(r *core.Release) { r.Status.Lifecycle.PreSync = nil }), hookAction(core.ActionRetry, run), conflict},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			stored := seed(c, "releases", newRelease(tc.stored))

			assert.Equal(t, tc.want, outcome(c.post(tc.body, rest.ValidateAllObjectFunc)))

			assert.Equal(t, stored, c.release())
			assert.Empty(t, c.revisionNames())
		})
	}
}

func TestARequestThatIsNotAdmittedOrIsADryRunStoresNothing(t *testing.T) {
	errDenied := errors.New("denied by admission")
	for name, body := range map[string]runtime.Object{"a sync": manifestsRequest(), "a skip": hookAction(core.ActionSkip, runOf(2, 1))} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			assert.Equal(t, "NotFound", outcome(c.post(body, rest.ValidateAllObjectFunc)))
			stored := seed(c, "releases", newRelease(withRun(core.HookFailed)))

			require.ErrorIs(t, c.post(body, func(context.Context, runtime.Object) error { return errDenied }), errDenied)
			require.NoError(t, c.post(body, rest.ValidateAllObjectFunc, metav1.DryRunAll))

			assert.Equal(t, stored, c.release())
			assert.Empty(t, c.revisionNames())
		})
	}
}

func TestTheManifestsOfARequestAreNotStoredInTheRelease(t *testing.T) {
	c := newClient(t)
	seed(c, "releases", newRelease())

	require.NoError(t, c.post(manifestsRequest(), rest.ValidateAllObjectFunc))

	stored := c.release().Status.Requests[0]
	assert.Equal(t, &core.SyncRequestSpec{}, stored.Sync)
	require.Equal(t, []string{stored.ManifestsIn}, c.revisionNames())
	var manifests []string
	require.NoError(t, revision.OpenAttachment(get[core.ReleaseRevision](c, "releaserevisions", stored.ManifestsIn), &manifests))
	assert.Equal(t, manifestsRequest().Spec.Manifests, manifests)
}

func TestRequestIDs(t *testing.T) {
	sync := func(id int64) core.Request { return core.Request{ID: id, Action: core.ActionSync} }
	skip := func(id int64) core.Request { return core.Request{ID: id, Action: core.ActionSkip} }
	type requests = []core.Request
	for name, tc := range map[string]struct {
		handledSync, handledAction int64
		stored, want               requests
	}{
		"the first request has ID 1":                     {0, 0, nil, requests{sync(1)}},
		"the ID is above every pending request":          {0, 0, requests{sync(1), skip(2)}, requests{sync(1), skip(2), sync(3)}},
		"the ID is above the last handled sync":          {5, 2, nil, requests{sync(6)}},
		"the ID is above the last handled hook action":   {2, 5, nil, requests{sync(6)}},
		"handled requests are removed":                   {1, 2, requests{sync(1), skip(2)}, requests{sync(3)}},
		"a handled sync does not remove an older skip":   {2, 0, requests{skip(1), sync(2)}, requests{skip(1), sync(3)}},
		"a handled skip does not remove an older sync":   {0, 2, requests{sync(1), skip(2)}, requests{sync(1), sync(3)}},
		"handled requests do not count toward the limit": {0, 1, slices.Repeat(requests{skip(1)}, maxPendingRequests), requests{sync(2)}},
	} {
		t.Run(name, func(t *testing.T) {
			release := &core.Release{Status: core.ReleaseStatus{
				LastHandledSyncRequest: tc.handledSync, LastHandledHookAction: tc.handledAction, Requests: tc.stored,
			}}
			require.NoError(t, appendRequest(release, &core.Request{Action: core.ActionSync}))
			assert.Equal(t, tc.want, release.Status.Requests)
		})
	}
}
