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
	return choices[u.dice.IntN(len(choices))]
}

func (u *user) newHook(phase core.HookPhase, name string, weight int32, gate bool) *hookPlan {
	return &hookPlan{
		HookReference: core.HookReference{Phase: phase, Name: name}, weight: weight, gate: gate, timeout: pick(u, 0, 0, hookTimeout),
		kind: pick(u, core.HookJob, core.HookPod), cleanup: u.anyCleanup(), deleteEarlier: pick(u, true, false),
	}
}

func (u *user) anyCleanup() core.CleanupPolicy {
	return pick(u, core.CleanupNever, core.CleanupOnSuccess, core.CleanupOnCompletion)
}

func (u *user) create(s *subject) {
	s.pinned = false
	s.life = &life{name: s.Name, syncsAskedFor: 1, hooks: []*hookPlan{
		u.newHook(core.PhasePreSync, "migrate", 0, true),
		u.newHook(core.PhasePreSync, "warm", pick[int32](u, -1, 0, 1), false),
		u.newHook(core.PhasePostSync, "verify", 0, pick(u, true, false)),
		u.newHook(core.PhaseSyncFailed, "alert", 0, false),
		u.newHook(core.PhasePreDelete, "backup", 0, true),
		u.newHook(core.PhasePostDelete, "sweep", 0, pick(u, true, false)),
	}}
	if s.withChartHook {
		ref := core.HookReference{Phase: core.PhasePreSync, Name: "job/" + s.Name + "-schema"}
		s.hooks = append(s.hooks, &hookPlan{HookReference: ref, weight: chartHookWeight, gate: true, inChart: true})
	}
	release := s.NewRelease(lifecycleOf(s.Name, s.hooks))
	release.Spec.Content.Manifests.Paths = []string{s.path(s.version)}
	pause := &metav1.Duration{Duration: retryBackoff}
	release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: pause, Max: pause}
	if s.rollsBack {
		release.Spec.FailurePolicy.Rollback = core.RollbackOnWaveFailure
		release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Hour}
	}
	_, err := u.insist(func(ctx context.Context) error { return sandbox.Client.Create(ctx, release.DeepCopy()) })
	if !apierrors.IsAlreadyExists(err) {
		require.NoError(u.t, err)
	}
	s.uid, s.busySince = u.read(s).UID, time.Now()
	u.requested.lives[s.uid] = s.life
}

// recreate follows a Release that has gone with another of the same name.
func (u *user) recreate(s *subject) {
	if u.read(s) == nil {
		require.True(u.t, s.deleted, "%s has gone unasked", s.Name)
		s.gone = true
		u.create(s)
	}
}

func (u *user) change(s *subject, release *core.Release) {
	s.changedAt, s.restingSync = time.Now(), 0
	switch roll, earlier := u.dice.IntN(100), u.view.earlierRender(release); {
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
		pick(u, s.ownHooks()...).edition++
		u.writeHooks(s)
	case roll < 84:
		u.counts["cleanup edits"]++
		pick(u, s.ownHooks()...).cleanup = u.anyCleanup()
		u.writeHooks(s)
	case roll < 89 && len(entries(release)) > 0:
		if run := pick(u, entries(release)...); run.State == core.HookRunning {
			u.ask(s, core.ActionSkip, run)
		} else {
			u.ask(s, core.ActionRetry, run)
		}
	default:
		u.delete(s)
	}
}

func (s *subject) stub() *core.Release {
	return &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
}

func (u *user) delete(s *subject) {
	u.counts["deletions"]++
	s.deleted = true
	if _, err := u.insist(func(ctx context.Context) error { return sandbox.Client.Delete(ctx, s.stub()) }); !isObjectNotFound(err) {
		require.NoError(u.t, err)
	}
}

func (u *user) abandonBrokenVersion(s *subject) {
	s.changedAt, s.busySince = time.Now(), time.Now()
	if u.dice.IntN(4) == 0 {
		u.delete(s)
	} else {
		u.counts["new renders"]++
		u.renderNext(s)
	}
}

func (u *user) patch(obj client.Object, patch string) {
	u.must(func(ctx context.Context) error {
		return sandbox.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}

func (u *user) pin(s *subject, renderRef string) {
	u.counts["pins"]++
	s.pinned = true
	s.syncsAskedFor++
	u.patch(s.stub(), fmt.Sprintf(`{"pin": {"renderRef": %q}}`, renderRef))
}

func (u *user) unpin(s *subject) {
	s.pinned = false
	s.syncsAskedFor++
	u.patch(s.stub(), `{"pin": null}`)
}

func (s *subject) ownHooks() []*hookPlan {
	return slices.DeleteFunc(slices.Clone(s.hooks), func(hook *hookPlan) bool { return hook.removed || hook.inChart })
}

// renderNext goes on to a good version.
func (u *user) renderNext(s *subject) {
	u.render(s, (s.version+1)%goodVersions)
}

func (u *user) render(s *subject, version int) {
	s.previous, s.version = s.version, version
	s.syncsAskedFor++
	if s.byCommit {
		u.commit(s.App, harness.Files{s.path(version): manifests(s.Name, version, s.withChartHook)})
	} else {
		u.patch(s.stub(), fmt.Sprintf(`{"spec": {"content": {"manifests": {"paths": [%q]}}}}`, s.path(version)))
	}
	if s.pinned {
		u.unpin(s)
	}
}

// commit also has convoy poll the repository now.
func (u *user) commit(app *harness.App, files harness.Files) {
	repository := &source.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: harness.RepositoryName}}
	u.patch(repository, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, core.AnnotationReconcileRequestedAt, app.CommitQuietly(files)))
}

// requestSync tries once, and reports whether the request was accepted. Each try may begin a sync, so each is counted.
func (u *user) requestSync(s *subject) bool {
	u.counts["sync requests"]++
	u.read(s)
	s.syncsAskedFor++
	_, err := sandbox.Convoy.CoreV1alpha1().Releases(s.Namespace).RequestSync(u.t.Context(), s.Name, &core.SyncRequest{}, metav1.CreateOptions{})
	require.False(u.t, isAnswer(err), "a sync was refused: %v", err)
	return err == nil
}

func (u *user) addOrRemoveHook(s *subject) {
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

func (u *user) writeHooks(s *subject) *core.Release {
	patch, err := json.Marshal(map[string]any{"lifecycle": lifecycleOf(s.Name, s.hooks)})
	require.NoError(u.t, err)
	release := s.stub()
	_, err = u.insist(func(ctx context.Context) error {
		return sandbox.Client.SubResource("lifecycle").Patch(ctx, release, client.RawPatch(types.MergePatchType, patch))
	})
	// The answer to the edit of a delete hook may be lost, and the Release gone by the next try.
	if !s.deleted || !apierrors.IsNotFound(err) {
		require.NoError(u.t, err)
	}
	return release
}

// unblock answers a failed gate, once.
func (u *user) unblock(s *subject, run entry) {
	if u.answered.Has(run.id(s.uid)) {
		return
	}
	s.busySince = time.Now()
	switch hook, roll := s.hook(run.hook()), u.dice.IntN(10); {
	case roll < 3 && !hook.inChart:
		u.counts["edits of a failed gate"]++
		u.answered.Insert(run.id(s.uid))
		hook.edition++
		u.writeHooks(s)
	case roll < 6 || !u.cluster.hasStarted(run.ResourceUID):
		u.ask(s, core.ActionRetry, run)
	case roll < 9 || s.deleted:
		u.ask(s, core.ActionSkip, run)
	default:
		u.counts["gates left for a new render"]++
		u.renderNext(s)
	}
}

// ask retries or skips a run. It skips only a run that the cluster has been seen to start, as the checker knows no other.
func (u *user) ask(s *subject, action core.Action, run entry) {
	if action == core.ActionSkip && !u.cluster.hasStarted(run.ResourceUID) || u.answered.Has(run.id(s.uid)) {
		return
	}
	at := u.cluster.now()
	body := &core.HookAction{
		ObjectMeta: metav1.ObjectMeta{UID: s.uid},
		Spec:       core.HookActionSpec{Action: action, Run: run.id(s.uid).RunReference},
	}
	tries, err := u.insist(func(ctx context.Context) error {
		_, err := sandbox.Convoy.CoreV1alpha1().Releases(s.Namespace).RequestHookAction(ctx, s.Name, body, metav1.CreateOptions{})
		return err
	})
	if err != nil && tries == 1 {
		// It came too late, and excuses nothing.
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
	// The skip of a run that is still going may find it ended, and a refused request may have to be made again.
	if err == nil && run.State != core.HookRunning {
		u.answered.Insert(run.id(s.uid))
	}
}
