package fleetplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

func TestTheStateOfAMemberThatHasTheCandidate(t *testing.T) {
	reports := func(reason string, edits ...func(*core.Release)) func(*world) {
		return func(w *world) {
			w.report(reason, "dev-a")
			for _, edit := range edits {
				w.edit("dev-a", edit)
			}
		}
	}
	const passed, progressing, blocked, failed = "Passed", "Progressing", "Blocked", "Failed"
	for name, test := range map[string]struct {
		act func(*world)
		// want contains the states at once, after two minutes, and after the timeout.
		want [3]string
	}{
		"it is Ready":                         {reports(core.ReasonSucceeded), [3]string{passed, passed, passed}},
		"it is Ready from the earlier sync":   {func(*world) {}, [3]string{progressing, progressing, failed}},
		"a hook has failed":                   {reports(core.ReasonHookFailed), [3]string{failed, failed, failed}},
		"its failurePolicy has rolled back":   {reports(core.ReasonRolledBack), [3]string{failed, failed, failed}},
		"it is Degraded":                      {reports(core.ReasonDegraded), [3]string{progressing, failed, failed}},
		"it does not become healthy":          {reports(core.ReasonProgressing), [3]string{progressing, progressing, failed}},
		"its apply keeps failing":             {reports(core.ReasonApplyFailed), [3]string{blocked, blocked, failed}},
		"it waits for a window":               {reports(core.ReasonOutsideWindow), [3]string{progressing, progressing, progressing}},
		"its Cluster is unreachable":          {func(w *world) { w.setReachable("dev-a", false) }, [3]string{blocked, blocked, failed}},
		"it is Ready on a requested revision": {reports(core.ReasonSucceeded, func(r *core.Release) { r.Status.Render.Origin = "" }), [3]string{progressing, progressing, failed}},
		"it is Ready after a sync of a pin": {
			reports(core.ReasonSucceeded, func(r *core.Release) { r.Status.LastAttempted.Kind = core.SyncRollback }), [3]string{blocked, blocked, failed},
		},
		"it is pinned and Ready": {func(w *world) {
			w.edit("dev-a", func(r *core.Release) { r.Pin = &core.Pin{} })
			w.report(core.ReasonSucceeded, "dev-a")
		}, [3]string{blocked, blocked, failed}},
		"a hook is running": {reports(core.ReasonWaitingForHook, func(r *core.Release) {
			r.Status.Lifecycle.PreSync = []core.LifecycleHookStatus{{Name: "migrate", State: core.HookRunning}}
		}), [3]string{progressing, progressing, progressing}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "", "dev-a").install()
			w.push()
			test.act(w)
			for i, delay := range []time.Duration{0, 2 * time.Minute, 8 * time.Minute} {
				w.wait(delay)
				w.wantMembers("dev-a:2:" + test.want[i])
			}
		})
	}
}

func TestAMemberThatPassesWithAFailedHookSaysSo(t *testing.T) {
	w := newWorld(t, "", "dev-a").install()
	w.edit("dev-a", func(release *core.Release) {
		release.Status.Lifecycle.PostSync = []core.LifecycleHookStatus{{Name: "smoke", Sync: 1, State: core.HookFailed}}
	})
	w.settle()
	w.wantMembers("dev-a:1:Passed")
	assert.Contains(t, w.fleet.Status.Members[0].Message, `postSync hook "smoke" failed`)
}

func TestARevertPassesAfterAnAutomaticRollbackUnlessItHasNewHooks(t *testing.T) {
	for want, hooks := range map[string][]core.LifecycleHookSpec{"Passed": nil, "Blocked": {{Name: "smoke"}}} {
		w := newWorld(t, "", "dev-a").install()
		w.editTemplate("author", func(template *core.FleetTemplate) { template.Lifecycle.PostSync = hooks })
		w.settle()
		w.report(core.ReasonSucceeded, "dev-a")
		w.edit("dev-a", func(release *core.Release) {
			release.Status.LastAttempted.Kind, release.Status.LastAttempted.RollbackCause = core.SyncRollback, "sync 2 failed"
		})
		w.settle()
		w.wantMembers("dev-a:2:" + want)
	}
}

func TestABlockedMemberGetsTheCandidateOnlyWhenItCanDeployIt(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "dev-b", "prod-a").install()
	w.edit("dev-a", func(release *core.Release) { release.Spec.Suspend = true })
	w.push()
	w.pass("dev-b")
	w.wantMembers("dev-a:1:Blocked dev-b:2:Passed prod-a:1:Passed")
	assert.Contains(t, w.ready().Message, "dev-a: the Release is suspended")
	w.wait(10 * time.Minute)
	w.wantStages("dev:2:Halted prod:1:Passed")

	w.edit("dev-a", func(release *core.Release) { release.Spec.Suspend = false })
	w.settle()
	w.wantMembers("dev-a:2:Progressing dev-b:2:Passed prod-a:1:Passed")
	w.pass("dev-a")
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestARestoredMemberGetsTheCandidateBeforeItIsResumed(t *testing.T) {
	w := newWorld(t, "", "dev-a").install()
	w.edit("dev-a", func(release *core.Release) {
		release.Spec.Suspend, release.Annotations[core.AnnotationRestored] = true, "id"
	})
	w.push()
	w.wait(time.Hour)
	w.wantMembers("dev-a:2:Blocked")
	assert.True(t, w.release("dev-a").Spec.Suspend)
}

func TestARejectedMemberIsNamedAndTriedAgainLater(t *testing.T) {
	w := newWorld(t, "", "dev-a")
	w.rejections["shop-dev-a"] = Rejection{Candidate: 1, Message: "spec.targetNamespace is invalid", RetryAt: w.now.Add(time.Minute)}
	assert.Equal(t, w.now.Add(time.Minute), w.settle().RequeueAt)
	assert.Contains(t, w.ready().Message, "dev-a: spec.targetNamespace is invalid")
	w.wait(time.Minute)
	w.wantMembers("dev-a:1:Progressing")
}

func TestANewClusterGetsWhatItsStageHas(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "prod-a").install()
	w.push()
	w.fail("dev-a")
	w.label("dev-b", "dev")
	w.label("prod-b", "prod")
	w.label("qa-a", "qa")
	w.settle()
	w.wantMembers("dev-a:2:Failed dev-b:1:Pending prod-a:1:Passed prod-b:1:Progressing qa-a:0:Unassigned")
	assert.Equal(t, core.ReasonUnassignedCluster, w.ready().Reason)
}

func TestAClusterThatMovesBetweenStages(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "dev-b", "prod-a", "prod-b").install()
	w.push()
	w.label("dev-b", "prod")
	w.label("prod-b", "dev")
	w.settle()
	w.wantMembers("dev-a:2:Progressing dev-b:2:Ahead prod-a:1:Passed prod-b:1:Passed")
	assert.Equal(t, "prod", w.release("dev-b").Labels[core.LabelFleetStage])
	assert.Contains(t, w.ready().Message, "move shop-prod-b from stage prod to dev")

	w.approveMembers()
	w.wantMembers("dev-a:2:Progressing dev-b:2:Ahead prod-a:1:Passed prod-b:2:Progressing")
	assert.Equal(t, "dev", w.release("prod-b").Labels[core.LabelFleetStage])
}

func TestAReleaseThatIsNotTheFleetsIsNeverWrittenOrDeleted(t *testing.T) {
	w := newWorld(t, "", "dev-a")
	other := &core.Release{ObjectMeta: metav1.ObjectMeta{Name: "shop-dev-a"}, Spec: core.ReleaseSpec{ClusterRef: core.Reference{Name: "dev-a"}}}
	w.put(other)
	w.fleet.Spec.Prune = true
	w.settle()
	w.wantMembers("dev-a:0:Blocked")
	w.label("dev-a", "")
	w.settle()
	w.wait(time.Hour)
	assert.Equal(t, "1", w.release("dev-a").ResourceVersion)

	w.label("dev-a", "dev")
	w.edit("dev-a", func(release *core.Release) { release.Labels = map[string]string{core.LabelFleet: "shop"} })
	w.settle()
	w.wantMembers("dev-a:1:Progressing")
}

func TestAFleetThatIsCreatedAgainAdoptsItsMembersStageByStage(t *testing.T) {
	old := newWorld(t, devAndProd, "dev-a", "prod-a").install()
	w := newWorld(t, devAndProd, "dev-a", "prod-a")
	w.fleet.UID, w.releases, w.version, w.commit = "second", old.releases, old.version, 2
	w.settle()
	w.wantMembers("dev-a:1:Progressing prod-a:0:Pending")
	assert.Equal(t, hashOf(1), w.release("prod-a").Spec.Source.GitRepository.Ref.Commit)
}

func TestPruning(t *testing.T) {
	installed := func(t *testing.T, prune bool, leaving ...string) *world {
		w := newWorld(t, "", "dev-a", "dev-b", "dev-c").install()
		w.fleet.Spec.Prune = prune
		for _, cluster := range leaving {
			w.label(cluster, "")
			w.wait(time.Second)
		}
		w.wait(time.Minute)
		return w
	}
	t.Run("an orphan is kept by default", func(t *testing.T) {
		w := installed(t, false, "dev-a")
		w.wantMembers("dev-b:1:Passed dev-c:1:Passed dev-a:1:Orphaned")
		assert.Contains(t, w.ready().Message, "except for the orphans: dev-a: the Fleet no longer selects the Cluster")
	})
	t.Run("one orphan is pruned, and the next one only after a pause", func(t *testing.T) {
		w := installed(t, true, "dev-a")
		w.wantMembers("dev-b:1:Passed dev-c:1:Passed dev-a:1:Removing")
		w.finishDeletions()
		w.label("dev-b", "")
		w.settle()
		w.wait(pruneInterval - time.Second)
		w.wantMembers("dev-c:1:Passed dev-b:1:Orphaned")
		w.wait(time.Second)
		w.wantMembers("dev-c:1:Passed dev-b:1:Removing")
	})
	t.Run("an approval covers only the members that it was given for", func(t *testing.T) {
		w := installed(t, true, "dev-a", "dev-b")
		w.wantMembers("dev-c:1:Passed dev-a:1:Orphaned dev-b:1:Orphaned")
		approval := core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: w.fleet.Status.MemberChanges}
		require.NoError(t, w.post("ada", approval))
		w.label("dev-a", "dev")
		w.label("dev-c", "")
		w.wait(time.Hour)
		w.wantMembers("dev-a:1:Passed dev-b:1:Removing dev-c:1:Orphaned")
		require.ErrorContains(t, w.post("ada", approval), "review them again")

		w.finishDeletions()
		w.wait(time.Hour)
		w.wantMembers("dev-a:1:Passed dev-c:1:Orphaned")
	})
	t.Run("an orphan in a snapshot is pruned only after a new approval", func(t *testing.T) {
		for _, approval := range []core.FleetMemberApproval{"", core.FleetApprovalGranted} {
			w := installed(t, false, "dev-a")
			w.fleet.Status.Members[2].Approval = approval
			w.fleet.Spec.Prune, w.fleet.Spec.Suspend, w.fleet.Annotations = true, true, map[string]string{core.AnnotationRestored: "id"}
			w.settle()
			require.ErrorContains(t, w.post("ada", core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: w.fleet.Status.MemberChanges}), "restored")
			w.fleet.Spec.Suspend = false
			w.wait(time.Hour)
			w.wantMembers("dev-b:1:Passed dev-c:1:Passed dev-a:1:Orphaned")
			w.approveMembers()
			w.wantMembers("dev-b:1:Passed dev-c:1:Passed dev-a:1:Removing")
		}
	})
	t.Run("a cache without Clusters deletes nothing", func(t *testing.T) {
		w := newWorld(t, "", "dev-a").install()
		w.fleet.Spec.Prune = true
		w.editInput = func(input *Input) { input.Clusters, input.Fresh = nil, false }
		w.settle()
		w.now = w.now.Add(time.Hour)
		assert.Equal(t, Decision{NeedsFreshInput: true}, w.reconcile())
	})
}

func TestDeletingTheFleet(t *testing.T) {
	deleted := func(t *testing.T) *world {
		w := newWorld(t, devAndProd, "dev-a", "prod-a", "prod-b").install()
		w.fleet.DeletionTimestamp = &metav1.Time{Time: w.now}
		return w
	}
	t.Run("the last stage goes first", func(t *testing.T) {
		w := deleted(t)
		w.settle()
		w.wantMembers("dev-a:1:Pending prod-a:1:Removing prod-b:1:Removing")
		w.finishDeletions()
		assert.False(t, w.settle().RemoveFinalizer)
		w.wantMembers("dev-a:1:Removing")
		w.finishDeletions()
		assert.True(t, w.settle().RemoveFinalizer)
	})
	t.Run("an orphaning deletion keeps the members", func(t *testing.T) {
		w := deleted(t)
		w.fleet.Finalizers = []string{metav1.FinalizerOrphanDependents}
		decision := w.reconcile()
		assert.True(t, decision.RemoveFinalizer)
		assert.Empty(t, decision.Delete)
	})
	t.Run("a restored Fleet waits", func(t *testing.T) {
		w := deleted(t)
		w.fleet.Spec.Suspend, w.fleet.Annotations = true, map[string]string{core.AnnotationRestored: "id"}
		require.True(t, fleet.IsRestored(w.fleet))
		decision := w.reconcile()
		assert.False(t, decision.RemoveFinalizer)
		assert.Empty(t, decision.Delete)
	})
}
