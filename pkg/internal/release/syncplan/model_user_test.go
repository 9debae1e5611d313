package syncplan

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func (m *model) request(request core.Request) {
	m.change(func(release *core.Release) {
		request.ID, request.User = int64(len(release.Status.Requests)+1), cmp.Or(request.User, "user")
		release.Status.Requests = append(release.Status.Requests, request)
	})
}

// act asks to retry or skip a run, if the API server would allow that.
func (m *model) act(action core.Action, run core.RunReference) {
	if protocol.CheckHookAction(m.latest(), action, run) == nil {
		m.request(core.Request{Action: action, Run: &run})
	}
}

func (m *model) editSpec(edit func(*core.Release)) {
	m.change(func(release *core.Release) {
		edit(release)
		release.Generation++
	})
}

// user does one thing that a user might do.
func (m *model) user() {
	switch rapid.IntRange(0, 15).Draw(m.t, "user") {
	case 0, 1, 2:
		m.change(m.editHooks)
	case 3:
		m.commit = rapid.IntRange(0, len(commits)-1).Draw(m.t, "commit")
	case 4:
		m.change(func(release *core.Release) {
			release.Labels["run"] = strconv.FormatBool(release.Labels["run"] != "true")
		})
	case 5:
		m.editSpec(func(release *core.Release) {
			m.editHooks(release)
			release.Spec.TargetNamespace = rapid.SampledFrom([]string{"", "other"}).Draw(m.t, "namespace")
		})
	case 6:
		m.editSpec(func(release *core.Release) {
			release.Spec.Suspend, release.Spec.SyncPolicy.Automatic = m.chance("suspend", 4), !m.chance("manual", 3)
			release.Spec.FailurePolicy.Rollback = drawRollback(m.t)
		})
	case 7:
		spec := core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: m.chance("no hooks", 3)}}
		if protocol.CheckNewSyncRequest(m.latest(), spec) == nil {
			m.request(core.Request{Action: core.ActionSync, Sync: &spec})
		}
	case 8, 9, 10:
		if runs := protocol.CurrentRuns(m.latest()); len(runs) > 0 {
			action := rapid.SampledFrom([]core.Action{core.ActionRetry, core.ActionSkip}).Draw(m.t, "action")
			m.act(action, rapid.SampledFrom(runs).Draw(m.t, "run").Reference())
		}
	case 11, 12:
		m.tamper()
	case 13:
		m.commit = (m.commit + 1) % len(commits)
	case 14:
		m.platformTeam()
	default:
		if m.latest().DeletionTimestamp == nil && m.chance("delete", 2) {
			m.editSpec(func(release *core.Release) { release.DeletionTimestamp = &metav1.Time{Time: m.now} })
		}
	}
}

// editHooks adds, replaces or removes one hook.
func (m *model) editHooks(release *core.Release) {
	all := &release.Lifecycle
	hooks := rapid.SampledFrom([]*[]core.LifecycleHookSpec{
		&all.PreSync, &all.PreSync, &all.PostSync, &all.SyncFailed, &all.PreDelete, &all.PostDelete,
	}).Draw(m.t, "phase")
	spec := drawHook(m.t)
	if hooks == &all.PreSync || hooks == &all.PreDelete {
		switch rapid.IntRange(0, 4).Draw(m.t, "gate") {
		case 3:
			spec.Gate, spec.OnFailure = true, core.FailureFail
		case 4:
			spec.Gate, spec.OnFailure, spec.Type, spec.JobTemplate, spec.PodTemplate = true, core.FailureFail, core.HookApproval, nil, nil
			spec.Approval = &core.ApprovalSpec{Count: new(rapid.Int32Range(1, 2).Draw(m.t, "count"))}
		}
	}
	*hooks = slices.DeleteFunc(*hooks, func(old core.LifecycleHookSpec) bool { return old.Name == spec.Name })
	if !m.chance("remove", 4) {
		*hooks = append(*hooks, spec)
	}
}

const brokenCondition = `release.labels.missing == "true"`

func drawRollback(t *rapid.T) core.RollbackPolicy {
	return rapid.SampledFrom([]core.RollbackPolicy{core.RollbackNever, core.RollbackOnReleaseFailure, core.RollbackOnWaveFailure}).Draw(t, "rollback")
}

func drawHook(t *rapid.T) core.LifecycleHookSpec {
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: rapid.SampledFrom([]string{"one", "two"}).Draw(t, "image")}}}
	spec := core.LifecycleHookSpec{
		Name:                 rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name"),
		Type:                 rapid.SampledFrom([]core.HookType{core.HookJob, core.HookPod}).Draw(t, "type"),
		If:                   rapid.SampledFrom([]string{"", "", "", `release.labels.run == "true"`, brokenCondition}).Draw(t, "if"),
		Weight:               rapid.Int32Range(0, 2).Draw(t, "weight"),
		Timeout:              rapid.SampledFrom([]*metav1.Duration{nil, {Duration: 3 * time.Second}}).Draw(t, "timeout"),
		OnFailure:            rapid.SampledFrom([]core.FailureAction{core.FailureFail, core.FailureContinue}).Draw(t, "onFailure"),
		Cleanup:              rapid.SampledFrom([]core.CleanupPolicy{core.CleanupNever, core.CleanupOnSuccess, core.CleanupOnCompletion}).Draw(t, "cleanup"),
		DeleteBeforeCreation: rapid.Bool().Draw(t, "deleteBeforeCreation"),
	}
	if spec.Type == core.HookPod {
		spec.PodTemplate = &core.LifecycleHookPodTemplate{Spec: pod}
	} else {
		spec.JobTemplate = &core.LifecycleHookJobTemplate{}
		spec.JobTemplate.Spec.Template.Spec = pod
	}
	return spec
}

// tamper edits or deletes one of the live objects.
func (m *model) tamper() {
	name := rapid.SampledFrom([]string{"settings", "web", "cache", "worker"}).Draw(m.t, "object")
	switch _, exists := m.objects[name]; {
	case !exists:
	case rapid.Bool().Draw(m.t, "edit"):
		m.edit(name)
	default:
		delete(m.objects, name)
	}
}
