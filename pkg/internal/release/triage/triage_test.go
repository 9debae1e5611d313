package triage

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func newRelease(readyReason, message string) *core.Release {
	ready := metav1.Condition{Type: core.ConditionReady, Status: metav1.ConditionFalse, Reason: readyReason, Message: message}
	if readyReason == core.ReasonSucceeded {
		ready.Status = metav1.ConditionTrue
	}
	return &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"},
		Spec:       core.ReleaseSpec{ClusterRef: core.Reference{Name: "eu"}},
		Status:     core.ReleaseStatus{Conditions: []metav1.Condition{ready}, LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 2}}},
	}
}

func TestOf(t *testing.T) {
	const (
		crash     = "Pod web-1: container main is in CrashLoopBackOff after 2 or more restarts; it exited with code 3"
		crashLogs = "kubectl logs web-1 -c main -n apps"
	)
	problem := func(health core.ObjectHealth, message string) func(*core.Release) {
		return func(release *core.Release) {
			release.Status.Objects.Problems = []core.ObjectProblem{{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "apps", Name: "web", Health: health, Message: message}}
		}
	}
	run := func(name string, state core.HookState, message string) func(*core.Release) {
		return func(release *core.Release) {
			release.Status.Lifecycle.PreSync = []core.LifecycleHookStatus{{
				Name: name, Sync: 2, State: state, Message: message, FollowUpAction: core.FailureFail,
				APIVersion: "batch/v1", Kind: "Job", ResourceNamespace: "apps", ResourceName: "job", ResourceUID: "uid",
			}}
		}
	}
	drifted := func(automatic bool) func(*core.Release) {
		return func(release *core.Release) {
			release.Spec.SyncPolicy.Automatic = automatic
			release.Status.Conditions = append(release.Status.Conditions,
				metav1.Condition{Type: core.ConditionInSync, Status: metav1.ConditionFalse, Reason: core.ReasonDrifted, Message: "changed"})
		}
	}
	type want struct {
		needsPerson            bool
		reason, cause, command string
	}
	for name, test := range map[string]struct {
		reason, message string
		change          func(*core.Release)
		want            want
	}{
		"a Ready Release has no cause": {reason: "Succeeded", message: "applied", want: want{reason: "Succeeded"}},
		"a rollout needs nobody": {
			reason: "Progressing", message: "web", change: problem(core.ObjectProgressing, "Replicas: 0/1"), want: want{reason: "Progressing", cause: "web"},
		},
		"conditions about an earlier generation are ignored": {
			reason: "RenderFailed", change: func(release *core.Release) { release.Generation = 2 },
			want: want{reason: "Progressing", cause: "convoy-controller-manager has not observed generation 2 yet"},
		},
		"a crash loop needs a person before it is degraded": {
			reason: "Progressing", change: problem(core.ObjectProgressing, crash), want: want{true, "Unhealthy", "Deployment apps/web: " + crash, crashLogs},
		},
		"a crash loop comes before a sync that is waiting": {
			reason: "WaitingForSync", change: problem(core.ObjectDegraded, crash), want: want{true, "Degraded", "Deployment apps/web: " + crash, crashLogs},
		},
		"a probe that fails during a start needs nobody": {
			reason: "Progressing", change: problem(core.ObjectProgressing, "Pod web-1: container main is not ready yet"),
			want: want{false, "Progressing", "Deployment apps/web: Pod web-1: container main is not ready yet", "kubectl describe pod web-1 -n apps"},
		},
		"a quota has no Pod": {
			reason: "WaitingForWave", change: problem(core.ObjectProgressing, "its Pods cannot be created: quota"),
			want: want{true, "Unhealthy", "Deployment apps/web: its Pods cannot be created: quota", "kubectl describe deployment web -n apps"},
		},
		"the name of a failed hook is quoted": {
			reason: "HookFailed", change: run("a;b", core.HookFailed, "one\ntwo"),
			want: want{true, "HookFailed", `preSync hook "a;b" failed: one two`, "kubectl convoy release hook logs shop 'a;b' --phase preSync -n prod"},
		},
		"the name of a failed hook does not become a flag": {
			reason: "HookFailed", change: run("--server=a/b", core.HookFailed, "no"),
			want: want{true, "HookFailed", `preSync hook "--server=a/b" failed: no`, "kubectl convoy release hook logs --phase preSync -n prod -- shop '--server=a/b'"},
		},
		"under a policy, a hook without logs needs a sync once its phase has passed": {
			reason: "HookFailed",
			change: func(release *core.Release) {
				run("a", core.HookFailed, "no")(release)
				release.Status.Lifecycle.PreSync[0].ResourceUID = ""
				release.Status.LastAttempted.Stage, release.Status.Policies = core.StageDone, []string{"prod"}
			},
			want: want{true, "HookFailed", `preSync hook "a" failed: no`, "kubectl convoy release sync shop -n prod"},
		},
		"a running hook needs nobody": {reason: "WaitingForHook", message: "hooks", change: run("a", core.HookRunning, ""), want: want{reason: "WaitingForHook", cause: "hooks"}},
		"a hook that cannot start needs a person": {
			reason: "WaitingForHook", change: run("a", core.HookRunning, "container main cannot start: ErrImagePull"),
			want: want{true, "HookStuck", `preSync hook "a" is running: container main cannot start: ErrImagePull`, "kubectl describe job job -n apps"},
		},
		"the cause does not repeat the command": {
			reason: "WaitingForSync", message: "rendered; to sync it, run: kubectl convoy release sync shop -n prod",
			want: want{true, "WaitingForSync", "rendered", "kubectl convoy release sync shop -n prod"},
		},
		"the source that has failed is named": {
			reason: "SourceNotReady", message: `HelmRegistry "charts": 401`,
			want: want{true, "SourceNotReady", `HelmRegistry "charts": 401`, "kubectl describe helmregistry.source.convoy.kumodo.io charts -n prod"},
		},
		"drift that is repaired needs nobody":       {reason: "Succeeded", change: drifted(true), want: want{false, "Drifted", "changed", "kubectl convoy release diff shop -n prod"}},
		"drift that is not repaired needs a person": {reason: "Succeeded", change: drifted(false), want: want{true, "Drifted", "changed", "kubectl convoy release diff shop -n prod"}},
	} {
		t.Run(name, func(t *testing.T) {
			release := newRelease(test.reason, test.message)
			if test.change != nil {
				test.change(release)
			}
			advice := Of(release)
			assert.Equal(t, test.want, want{advice.NeedsPerson, advice.Reason, advice.Cause, advice.Command})
			if test.want.command == crashLogs {
				assert.Equal(t, &Container{Namespace: "apps", Pod: "web-1", Name: "main"}, advice.Container)
			} else {
				assert.Nil(t, advice.Container)
			}
			assert.Equal(t, test.want.reason == core.ReasonHookFailed, advice.Run != nil)
		})
	}
}

func TestEachFailureAndEachDecisionHasACommand(t *testing.T) {
	for _, reason := range []string{
		core.ReasonSourceNotReady, core.ReasonClusterNotReady, core.ReasonUnreachable, core.ReasonRenderFailed, core.ReasonRevisionLost,
		core.ReasonRevisionNotStored, core.ReasonPinNotFound, core.ReasonRolledBack, core.ReasonDependencyCycle, core.ReasonDependencyTimeout,
		core.ReasonPolicyUnavailable, core.ReasonDryRunFailed, core.ReasonApplyFailed, core.ReasonPruneFailed, core.ReasonWaitingForApproval,
		core.ReasonWaitingForSync, core.ReasonWaitingForDependents, core.ReasonSuspended,
	} {
		advice := Of(newRelease(reason, "why"))
		assert.True(t, advice.NeedsPerson, reason)
		assert.Equal(t, "why", advice.Cause, reason)
		assert.Regexp(t, `^kubectl [\w ,.-]+$`, advice.Command, reason)
	}
}
