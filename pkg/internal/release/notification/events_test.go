package notification

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var start = time.Unix(1_000_000, 0)

// write is one write of a Release's status.
type write func(*core.Release)

func all(writes ...write) write {
	return func(release *core.Release) {
		for _, w := range writes {
			w(release)
		}
	}
}

func condition(conditionType string, status metav1.ConditionStatus, reason string) write {
	return func(release *core.Release) {
		meta.SetStatusCondition(&release.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: "because"})
	}
}

var notReady = condition(core.ConditionReady, metav1.ConditionFalse, core.ReasonProgressing)

// rendered renders a commit. Commits that begin with the same letter have the same render.
func rendered(revision string) write {
	return func(release *core.Release) {
		sync := syncOf(release)
		release.Status.Render = &core.RenderStatus{Revision: revision, RenderRef: revision[:1], Inputs: revision, Number: sync.Number}
		if sync.RenderRef != revision[:1] {
			release.Status.Render.Number++
			notReady(release)
		}
	}
}

func held(revision, reason string) write {
	return all(rendered(revision), func(release *core.Release) { release.Status.Render.HeldBy = &core.SyncHold{Reason: reason} })
}

func begun(revision string) write {
	return all(rendered(revision), notReady, func(release *core.Release) {
		summary := core.SyncSummary{Number: syncOf(release).Number + 1, Revision: revision, RenderRef: revision[:1]}
		release.Status.Render.Number, release.Status.LastAttempted = summary.Number, &core.SyncStatus{SyncSummary: summary, Stage: core.StageDryRun}
	})
}

func applied(release *core.Release) {
	sync := release.Status.LastAttempted
	sync.Stage, sync.Failure, sync.Applied, release.Status.LastApplied = core.StageDone, nil, 1, sync.SyncSummary.DeepCopy()
	condition(core.ConditionHealthy, metav1.ConditionFalse, core.ReasonProgressing)(release)
}

var (
	healthy  = condition(core.ConditionHealthy, metav1.ConditionTrue, core.ReasonSucceeded)
	ready    = all(applied, healthy, condition(core.ConditionReady, metav1.ConditionTrue, core.ReasonSucceeded))
	degraded = all(notReady, condition(core.ConditionHealthy, metav1.ConditionFalse, core.ReasonDegraded))
	starting = all(notReady, condition(core.ConditionHealthy, metav1.ConditionFalse, core.ReasonProgressing))
)

func renderFails(reason, revision string) write {
	return all(notReady, func(release *core.Release) {
		release.Status.Render.Revision, release.Status.Render.Failure = revision, &core.RenderFailure{Reason: reason, Message: "because"}
	})
}

func syncFails(stage core.SyncStage, count int32) write {
	return func(release *core.Release) {
		release.Status.LastAttempted.Stage = stage
		release.Status.LastAttempted.Failure = &core.SyncFailure{Stage: stage, Count: count, Message: fmt.Sprint("attempt ", count)}
	}
}

func run(state core.HookState, attempt int32, changes ...func(*core.LifecycleHookStatus)) write {
	return func(release *core.Release) {
		entry := core.LifecycleHookStatus{Name: "migrate", State: state, Attempt: attempt, Sync: syncOf(release).Number, FollowUpAction: core.FailureFail}
		for _, change := range changes {
			change(&entry)
		}
		release.Status.Lifecycle.PreSync = []core.LifecycleHookStatus{entry}
	}
}

func continues(entry *core.LifecycleHookStatus) { entry.FollowUpAction = core.FailureContinue }
func approval(entry *core.LifecycleHookStatus)  { entry.Kind = string(core.HookApproval) }

// rollingBack begins a rollback to the commit a1.
func rollingBack(release *core.Release) {
	render := *release.Status.Render
	begun("a1")(release)
	render.Number, render.RolledBack = syncOf(release).Number, true
	release.Status.Render, release.Status.LastAttempted.RollbackCause = &render, "because"
}

func drifted(count int32, repairedAt time.Time) write {
	return func(release *core.Release) {
		release.Status.Objects.Drift = core.DriftStatus{Count: count, RepairedAt: &metav1.MicroTime{Time: repairedAt}}
	}
}

func awaitsApproval(release *core.Release) {
	release.Status.AwaitingApproval = &core.ObjectDeletions{Count: 1, Objects: []core.ObjectDeletion{{UID: "1"}}}
}

func deleting(release *core.Release) { release.DeletionTimestamp = &metav1.Time{Time: start} }

// installed returns a Release that is Ready with the commit a1, and has an outbox.
func installed() *core.Release {
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "uid"}}
	release.Spec.ClusterRef.Name, release.Spec.Source.GitRepository = "prod", &core.GitSource{Reference: core.Reference{Name: "repo"}}
	all(begun("a1"), ready)(release)
	release.Status.Outbox = Maintain(release, 0, start)
	return release
}

func after(release *core.Release, writes ...write) *core.Release {
	return afterAt(start, release, writes...)
}

func afterAt(now time.Time, release *core.Release, writes ...write) *core.Release {
	for _, w := range writes {
		next := release.DeepCopy()
		w(next)
		next.Status.Outbox = Record(release, next, now)
		release = next
	}
	return release
}

// announced returns the events, and the commit statuses as COMMIT:OUTCOME.
func announced(t *testing.T, release *core.Release) (events, statuses string) {
	outbox, isOpen := OutboxOf(release)
	require.True(t, isOpen)
	for _, item := range outbox.Items {
		if message := item.Message; message.Event == EventCommitStatus {
			statuses += fmt.Sprintf(" %s:%s", message.Sources[0].Revision, message.Outcome)
		} else {
			events += " " + message.Event
		}
	}
	return strings.TrimSpace(events), strings.TrimSpace(statuses)
}

func TestWhatIsAnnounced(t *testing.T) {
	const source, render = core.ReasonSourceNotReady, core.ReasonRenderFailed
	for name, test := range map[string]struct {
		writes           []write
		events, statuses string
	}{
		"a write that changes nothing announces nothing": {writes: []write{ready}},
		"a sync starts, succeeds and becomes Ready": {
			[]write{begun("b1"), applied, ready}, "SyncStarted SyncSucceeded Ready", "b1:Pending b1:Success",
		},
		"a commit that changes nothing gets only a status": {[]write{rendered("a2")}, "", "a2:Pending a2:Success"},
		"a Pod that restarts is not announced":             {writes: []write{starting, ready}},
		"conditions that are out of date are no success": {
			[]write{all(begun("b1"), condition(core.ConditionReady, metav1.ConditionTrue, core.ReasonSucceeded))}, "SyncStarted", "b1:Pending",
		},
		"a sync of selected resources is no success": {
			[]write{begun("b1"), all(ready, func(release *core.Release) {
				release.Status.Render.Inputs = ""
				release.Status.LastAttempted.Overrides = &core.SyncOverrides{Resources: make([]core.ResourceSelector, 1)}
			})}, "SyncStarted SyncSucceeded", "b1:Pending",
		},
		"a pin to the render of such a sync is no success for the commit": {
			[]write{all(begun("b1"), func(release *core.Release) { release.Status.Render.Inputs = "" }), ready},
			"SyncStarted SyncSucceeded Ready", "b1:Pending",
		},
		"an outage of the source is announced once, and leaves a good commit green": {
			[]write{renderFails(source, ""), renderFails(source, "a1"), all(rendered("a1"), ready)}, "SourceFailed Ready Recovered", "",
		},
		"a commit that cannot be fetched turns green when it can": {
			[]write{renderFails(source, "a2"), all(rendered("a2"), ready)}, "SourceFailed Ready Recovered", "a2:Pending a2:Failure a2:Success",
		},
		"each commit that fails to render is announced once": {
			[]write{renderFails(render, "x1"), renderFails(render, "x1"), renderFails(render, "x2"), all(rendered("a2"), ready)},
			"RenderFailed RenderFailed Ready Recovered", "x1:Pending x1:Failure x2:Pending x2:Failure a2:Pending a2:Success",
		},
		"an unusable cluster fails the sync": {[]write{renderFails(core.ReasonClusterNotReady, "")}, "SyncFailed", ""},
		"a Release that is synced by hand recovers without a sync": {
			[]write{renderFails(source, ""), held("b1", core.ReasonWaitingForSync)}, "SourceFailed Recovered", "b1:Pending",
		},
		"a dependency that times out fails the sync": {
			[]write{held("b1", core.ReasonWaitingForDependency), held("b1", core.ReasonDependencyTimeout), held("b1", core.ReasonDependencyTimeout)},
			"SyncFailed", "b1:Pending b1:Failure",
		},
		"the retries of a dry run are not announced": {
			[]write{begun("b1"), syncFails(core.StageDryRun, 1), syncFails(core.StageDryRun, 2), ready},
			"SyncStarted SyncFailed SyncSucceeded Ready Recovered", "b1:Pending b1:Failure b1:Success",
		},
		"a wave that fails again after some progress is announced once": {
			[]write{begun("b1"), syncFails(core.StageApply, 1), func(release *core.Release) { release.Status.LastAttempted.Failure = nil }, syncFails(core.StageApply, 1)},
			"SyncStarted SyncFailed", "b1:Pending b1:Failure",
		},
		"the next sync's failure is announced too": {
			[]write{begun("b1"), syncFails(core.StageApply, 1), begun("c1"), syncFails(core.StageApply, 1)},
			"SyncStarted SyncFailed SyncStarted SyncFailed", "b1:Pending b1:Failure c1:Pending c1:Failure",
		},
		"a hook that blocks is one failure, however often it is retried": {
			[]write{begun("b1"), run(core.HookFailed, 1), syncFails(core.StagePreSync, 0), run(core.HookRunning, 2), run(core.HookTimedOut, 2), run(core.HookSkipped, 2), ready},
			"SyncStarted HookFailed HookSkipped SyncSucceeded Ready Recovered", "b1:Pending b1:Failure b1:Success",
		},
		"a hook that does not block needs no recovery": {
			[]write{begun("b1"), run(core.HookFailed, 1, continues), ready}, "SyncStarted HookFailed SyncSucceeded Ready", "b1:Pending b1:Success",
		},
		"each run of an approval asks once": {
			[]write{begun("b1"), run(core.HookRunning, 1, approval), run(core.HookRunning, 1, approval), run(core.HookFailed, 1, approval), run(core.HookRunning, 2, approval)},
			"SyncStarted ApprovalRequested HookFailed ApprovalRequested", "b1:Pending b1:Failure",
		},
		"a prune asks for approval once": {[]write{awaitsApproval, awaitsApproval}, "ApprovalRequested", ""},
		"a Release that degrades twice recovers twice": {
			[]write{degraded, starting, degraded, ready, degraded, ready},
			"Degraded Ready Recovered Degraded Ready Recovered", "a1:Failure a1:Success a1:Failure a1:Success",
		},
		"a fix is not blamed for the health of the version before it": {
			[]write{degraded, begun("b1"), ready}, "Degraded SyncStarted SyncSucceeded Ready Recovered", "a1:Failure b1:Pending b1:Success",
		},
		"a rollback is neither a success nor a recovery": {
			[]write{begun("b1"), applied, degraded, rollingBack, applied, healthy},
			"SyncStarted SyncSucceeded Degraded SyncStarted RolledBack", "b1:Pending b1:Failure",
		},
		"a revert recovers from a rollback": {
			[]write{begun("b1"), rollingBack, applied, all(rendered("a2"), ready)},
			"SyncStarted SyncStarted RolledBack Ready Recovered", "b1:Pending b1:Failure a2:Pending a2:Success",
		},
		"drift that keeps coming back is announced once": {
			[]write{drifted(1, start), drifted(2, start), drifted(0, start), drifted(1, start)}, "Drifted", "",
		},
		"drift long after the last repair is announced again": {
			[]write{drifted(1, start), drifted(0, start.Add(-time.Hour)), drifted(1, start)}, "Drifted Drifted", "",
		},
		"a superseded commit does not stay pending": {
			[]write{begun("b1"), begun("c1"), ready}, "SyncStarted SyncStarted SyncSucceeded Ready", "b1:Pending b1:Failure c1:Pending c1:Success",
		},
		"a commit that waits is superseded by one that fails to render": {
			[]write{held("b1", core.ReasonWaitingForSync), renderFails(render, "x1")}, "RenderFailed", "b1:Pending b1:Failure x1:Pending x1:Failure",
		},
		"commits with the same render share their result": {
			[]write{begun("b1"), rendered("b2"), ready}, "SyncStarted SyncSucceeded Ready", "b1:Pending b2:Pending b1:Success b2:Success",
		},
		"a sync that finishes while the next one is held makes only its own commit green": {
			[]write{begun("b1"), held("c1", core.ReasonOutsideWindow), all(applied, healthy)}, "SyncStarted SyncSucceeded", "b1:Pending c1:Pending b1:Success",
		},
		"a deletion ends a pending status":   {[]write{begun("b1"), deleting, deleting}, "SyncStarted", "b1:Pending b1:Failure"},
		"a deletion leaves a good one green": {writes: []write{deleting, deleting}},
	} {
		t.Run(name, func(t *testing.T) {
			events, statuses := announced(t, after(installed(), test.writes...))
			assert.Equal(t, test.events, events)
			assert.Equal(t, test.statuses, statuses)
		})
	}
}

func TestAMessageNamesTheCommitTheCauseAndTheCommand(t *testing.T) {
	outbox, _ := OutboxOf(after(installed(), all(begun("b1"), run(core.HookFailed, 1, func(entry *core.LifecycleHookStatus) {
		entry.ResourceUID, entry.ResourceNamespace, entry.Message = "job", "jobs", "exit code 3"
	}))))
	item := outbox.Items[1]
	assert.NotEqual(t, outbox.Items[0].Message.ID, item.Message.ID)
	assert.Equal(t, Message{
		ID: item.Message.ID, Event: "HookFailed", Outcome: Failure, Time: start.UTC(), Release: Object{Namespace: "shop", Name: "app", UID: "uid"},
		Cluster: "prod", Sync: 2, Sources: []Source{{Kind: KindGit, Name: "repo", Revision: "b1"}}, Hook: "migrate",
		Summary: `preSync hook "migrate" has failed`, Cause: "exit code 3", Command: "kubectl convoy release hook logs app migrate --phase preSync -n shop",
	}, item.Message)
	assert.Equal(t, "jobs", item.Run.WorkloadNamespace)
}

func TestANewOutboxAnnouncesNoOldState(t *testing.T) {
	release := after(installed(), begun("b1"), syncFails(core.StageApply, 1), degraded)
	release.Status.Outbox = ""
	assert.Empty(t, after(release, syncFails(core.StageApply, 2)).Status.Outbox)

	release.Status.Outbox = Maintain(release, 0, start)
	events, statuses := announced(t, after(release, syncFails(core.StageApply, 2), ready))
	assert.Equal(t, "SyncSucceeded Ready Recovered", events)
	assert.Equal(t, "b1:Success", statuses)
}

func TestOnlyALimitedNumberOfCommitsWaitForOneRender(t *testing.T) {
	release := installed()
	for i := range maxOlderCommits + 2 {
		release = after(release, held(fmt.Sprint("b", i), core.ReasonSuspended))
	}
	_, statuses := announced(t, release)
	assert.Contains(t, statuses, "b0:Failure")
	assert.Equal(t, 1, strings.Count(statuses, "Failure"))
}

func TestAFailureThatAnOlderControllerHasWrittenIsAnnounced(t *testing.T) {
	release := after(installed(), begun("b1"))
	run(core.HookFailed, 1)(release)
	events, _ := announced(t, after(release, syncFails(core.StagePreSync, 0), all()))
	assert.Equal(t, "SyncStarted HookFailed", events)

	release = after(installed(), begun("b1"), syncFails(core.StageApply, 1))
	begun("c1")(release)
	events, _ = announced(t, after(release, syncFails(core.StageApply, 1)))
	assert.Equal(t, "SyncStarted SyncFailed SyncStarted SyncFailed", events)
}
