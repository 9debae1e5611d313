package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func pick[T any](u *user, choices ...T) T {
	return choices[u.rng.IntN(len(choices))]
}

func (u *user) newHook(phase core.HookPhase, name string, weight int32, blocking bool) *hookPlan {
	return &hookPlan{
		HookReference: core.HookReference{Phase: phase, Name: name}, weight: weight, blocking: blocking, timeout: pick(u, 0, 0, hookTimeout),
		kind: pick(u, core.HookJob, core.HookPod), cleanup: u.anyCleanup(), deleteEarlier: pick(u, true, false),
	}
}

func (u *user) anyCleanup() core.CleanupPolicy {
	return pick(u, core.CleanupNever, core.CleanupOnSuccess, core.CleanupOnCompletion)
}

func (u *user) create(s *releaseSlot) {
	s.pinned = false
	s.releaseInstance = &releaseInstance{namespace: s.Namespace, name: s.Name, requestedSyncs: 1, hooks: []*hookPlan{
		u.newHook(core.PhasePreSync, "migrate", 0, true),
		u.newHook(core.PhasePreSync, "warm", pick[int32](u, -1, 0, 1), false),
		u.newHook(core.PhasePostSync, "verify", 0, pick(u, true, false)),
		u.newHook(core.PhaseSyncFailed, "alert", 0, false),
		u.newHook(core.PhasePreDelete, "backup", 0, true),
		u.newHook(core.PhasePostDelete, "sweep", 0, pick(u, true, false)),
	}}
	if s.withChartHook {
		ref := core.HookReference{Phase: core.PhasePreSync, Name: "job/" + s.Name + "-schema"}
		s.hooks = append(s.hooks, &hookPlan{HookReference: ref, weight: chartHookWeight, blocking: true, inChart: true})
	}
	if s.withGates {
		s.hooks = append(s.hooks, u.newGate(core.PhasePreSync, "check"), u.newGate(core.PhasePreDelete, "drain"))
	}
	if s.withApproval {
		s.hooks = append(s.hooks, newApproval("review"))
	}
	release := s.NewRelease(lifecycleOf(s.hooks))
	if s.dependency != nil {
		s.dependsOn, release.Spec.DependsOn = s.dependency.Name, []core.Dependency{{Name: s.dependency.Name}}
	}
	release.Spec.Content.Manifests.Paths = []string{s.path(s.version)}
	backoff := &metav1.Duration{Duration: retryBackoff}
	release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: backoff, Max: backoff}
	if s.rollsBack {
		release.Spec.FailurePolicy.Rollback = core.RollbackOnWaveFailure
		release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Hour}
	}
	_, err := u.retryUntilAnswered(func(ctx context.Context) error { return sandbox.Client.Create(ctx, release.DeepCopy()) })
	if !apierrors.IsAlreadyExists(err) {
		require.NoError(u.t, err)
	}
	s.uid, s.busySince = u.read(s).UID, time.Now()
	u.requested.instances[s.uid] = s.releaseInstance
}

// recreate creates a new Release with the same name, if the slot's Release no longer exists. It waits for the
// dependencies to be created again, because the new Release would hold up their deletion.
func (u *user) recreate(s *releaseSlot) {
	if !s.isDependencyDeleted() && u.read(s) == nil {
		require.True(u.t, s.deletionRequested, "%s no longer exists, although the test did not delete it", s.Name)
		s.removedFromStore = true
		// The leftovers of the Release that was just deleted stay, because the new Release must not take them for its own.
		if s.predecessor != nil {
			u.deleteLeftovers(s.predecessor)
		}
		s.predecessor = s.releaseInstance
		u.create(s)
	}
}

func (u *user) change(s *releaseSlot, release *core.Release) {
	s.changedAt, s.idleSync = time.Now(), 0
	switch roll, earlier := u.rng.IntN(100), u.view.earlierRender(release); {
	case s.pinned && roll < 70:
		u.unpin(s)
	case (roll < 8 || roll < 20 && s.canRollBack(release)) && s.version != brokenVersion:
		u.counts["broken renders"]++
		u.render(s, brokenVersion)
	case roll < 34:
		u.counts["new renders"]++
		u.renderNext(s)
	case roll < 44 && s.previous != s.version:
		u.counts["earlier renders"]++
		u.render(s, s.previous)
	case roll < 52 && earlier != "":
		u.pin(s, earlier)
	case roll < 62:
		u.requestSync(s)
	case roll < 72:
		u.addOrRemoveHook(s)
	case roll < 80:
		u.counts["template edits"]++
		pick(u, s.ownHooks()...).templateEdits++
		u.writeHooks(s)
	case roll < 84:
		u.counts["cleanup edits"]++
		pick(u, s.ownHooks()...).cleanup = u.anyCleanup()
		u.writeHooks(s)
	case roll < 89 && len(entries(release)) > 0:
		if run := pick(u, entries(release)...); run.State == core.HookRunning {
			u.requestHookAction(s, core.ActionSkip, run)
		} else {
			u.requestHookAction(s, core.ActionRetry, run)
		}
	default:
		u.delete(s)
	}
}

func (s *releaseSlot) stub() *core.Release {
	return &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
}

func (u *user) delete(s *releaseSlot) {
	u.counts["deletions"]++
	s.deletionRequested = true
	if _, err := u.retryUntilAnswered(func(ctx context.Context) error { return sandbox.Client.Delete(ctx, s.stub()) }); !isObjectNotFound(err) {
		require.NoError(u.t, err)
	}
}

func (u *user) abandonBrokenVersion(s *releaseSlot) {
	s.changedAt, s.busySince = time.Now(), time.Now()
	if u.rng.IntN(4) == 0 {
		u.delete(s)
	} else {
		u.counts["new renders"]++
		u.renderNext(s)
	}
}

func (u *user) patch(obj client.Object, patch string) {
	u.mustSucceed(func(ctx context.Context) error {
		return sandbox.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}

func (u *user) pin(s *releaseSlot, renderRef string) {
	u.counts["pins"]++
	s.pinned = true
	s.requestedSyncs++
	u.patch(s.stub(), fmt.Sprintf(`{"pin": {"renderRef": %q}}`, renderRef))
}

func (u *user) unpin(s *releaseSlot) {
	s.pinned = false
	s.requestedSyncs++
	u.patch(s.stub(), `{"pin": null}`)
}

func (s *releaseSlot) ownHooks() []*hookPlan {
	return slices.DeleteFunc(slices.Clone(s.hooks), func(hook *hookPlan) bool { return hook.removed || hook.inChart })
}

// renderNext changes the Release to the next good version.
func (u *user) renderNext(s *releaseSlot) {
	u.render(s, (s.version+1)%goodVersions)
}

func (u *user) render(s *releaseSlot, version int) {
	s.previous, s.version = s.version, version
	s.requestedSyncs++
	if s.byCommit {
		u.commit(s.App, harness.Files{s.path(version): manifests(s.Name, version, s.withChartHook)})
	} else {
		u.patch(s.stub(), fmt.Sprintf(`{"spec": {"content": {"manifests": {"paths": [%q]}}}}`, s.path(version)))
	}
	if s.pinned {
		u.unpin(s)
	}
}

// commit commits the files, and asks convoy to poll the repository immediately.
func (u *user) commit(app *harness.App, files harness.Files) {
	hash := u.recordCommit(app, func() string { return app.CommitWithoutPoll(files) })
	repository := &source.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: harness.RepositoryName}}
	u.patch(repository, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, core.AnnotationReconcileRequestedAt, hash))
}

// requestSync sends one sync request, and reports whether the request was accepted. The request is counted in either case,
// because it may start a sync even if the response is lost.
func (u *user) requestSync(s *releaseSlot) bool {
	u.counts["sync requests"]++
	u.read(s)
	s.requestedSyncs++
	_, err := sandbox.Convoy.CoreV1alpha1().Releases(s.Namespace).RequestSync(u.t.Context(), s.Name, &core.SyncRequest{}, metav1.CreateOptions{})
	require.False(u.t, isFinalError(err), "a sync request was rejected: %v", err)
	return err == nil
}

func (u *user) addOrRemoveHook(s *releaseSlot) {
	if i := slices.IndexFunc(s.hooks, func(hook *hookPlan) bool { return hook.added && !hook.removed }); i >= 0 {
		u.counts["hooks removed"]++
		s.hooks[i].removed, s.hooks[i].removedIn = true, syncNumber(u.read(s))
		u.writeHooks(s)
		return
	}
	u.counts["hooks added"]++
	hook := u.newHook(pick(u, core.PhasePreSync, core.PhasePostSync), fmt.Sprint("extra-", len(s.hooks)), pick[int32](u, -1, 0, 1), false)
	s.hooks = append(s.hooks, hook)
	hook.added, hook.addedIn = true, syncNumber(u.writeHooks(s))
}

func (u *user) writeHooks(s *releaseSlot) *core.Release {
	patch, err := json.Marshal(map[string]any{"lifecycle": lifecycleOf(s.hooks)})
	require.NoError(u.t, err)
	release := s.stub()
	_, err = u.retryUntilAnswered(func(ctx context.Context) error {
		return sandbox.Client.SubResource("lifecycle").Patch(ctx, release, client.RawPatch(types.MergePatchType, patch))
	})
	// If the response to an edit of a delete hook is lost, the Release may no longer exist when the request is sent again.
	if !s.deletionRequested || !apierrors.IsNotFound(err) {
		require.NoError(u.t, err)
	}
	return release
}

// unblock responds to a failed blocking hook: it edits, retries or skips the hook, or changes the render. It handles each run only once.
func (u *user) unblock(s *releaseSlot, run entry) {
	if u.handled.Has(run.id(s.uid)) {
		return
	}
	s.busySince = time.Now()
	switch hook, roll := u.requested.hook(s.uid, run.hook()), u.rng.IntN(10); {
	case hook.kind == core.HookApproval:
		u.requestHookAction(s, core.ActionRetry, run)
	case roll < 3 && hook.policy != nil:
		u.handled.Insert(run.id(s.uid))
		u.editPolicy(hook.policy)
	case roll < 3 && !hook.inChart:
		u.counts["edits of a failed blocking hook"]++
		u.handled.Insert(run.id(s.uid))
		hook.templateEdits++
		u.writeHooks(s)
	case roll < 6 || !u.cluster.hasStarted(run.ResourceUID):
		u.requestHookAction(s, core.ActionRetry, run)
	case roll < 9 || s.deletionRequested:
		u.requestHookAction(s, core.ActionSkip, run)
	default:
		u.counts["failed hooks left for a new render"]++
		u.renderNext(s)
	}
}

// requestHookAction retries or skips a run. It skips only a run whose workload was seen to start in the cluster, because the
// checker knows no other runs.
func (u *user) requestHookAction(s *releaseSlot, action core.Action, run entry) {
	if action == core.ActionSkip && !u.cluster.hasStarted(run.ResourceUID) || u.handled.Has(run.id(s.uid)) {
		return
	}
	at := u.cluster.now()
	body := &core.HookAction{
		ObjectMeta: metav1.ObjectMeta{UID: s.uid},
		Spec:       core.HookActionSpec{Action: action, Run: run.id(s.uid).RunReference, Reason: "chaos"},
	}
	tries, err := u.retryUntilAnswered(func(ctx context.Context) error {
		_, err := sandbox.Convoy.CoreV1alpha1().Releases(s.Namespace).RequestHookAction(ctx, s.Name, body, metav1.CreateOptions{})
		return err
	})
	if err != nil && tries == 1 {
		// The request came too late and was certainly not stored, so the checker must not take it into account.
		return
	}
	if action == core.ActionRetry {
		u.counts["retries"]++
		u.requested.retried.Insert(run.ResourceUID)
	} else {
		u.counts["skips"]++
		if _, again := u.requested.skipped[run.ResourceUID]; !again {
			u.requested.skipped[run.ResourceUID] = at
		}
	}
	// A running hook may finish before the skip is handled, and a rejected request may have to be sent again.
	if err == nil && run.State != core.HookRunning {
		u.handled.Insert(run.id(s.uid))
	}
}
