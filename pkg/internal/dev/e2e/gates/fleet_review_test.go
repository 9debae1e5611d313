package gates

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// This file tests what an approver sees of a candidate.

func changesOf(result *core.DiffResult) (changes []string) {
	for _, object := range result.Objects {
		changes = append(changes, fmt.Sprint(object.Change, " ", object.Kind, " ", object.Name))
	}
	return changes
}

func TestTheDiffOfANewMemberShowsItsObjectsAndNothingLive(t *testing.T) {
	a := newApp(t)
	obj := a.newFleet("dev", "prod", "prod-old")
	a.Commit(harness.Files{"chart/templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Values.name }}"}, stringData: {password: hunter2}}`})
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "prod-old"}, Data: map[string]string{"value": "left-behind"}})
	obj.Spec.Template.Lifecycle.PostSync = hooks{harness.Pod("smoke", "true")}
	obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{}
	a.Create(obj)
	a.Member("dev").FinishHookPod(core.PhasePostSync, "smoke", 0)
	a.AwaitFleetReason(1, core.ReasonWaitingForApproval)

	diff := a.diffFleet("prod", 1)
	require.ElementsMatch(t, []string{"Create Release app-prod", "Create ConfigMap prod", "Create Secret prod"}, changesOf(diff), diff.Failure)
	assert.Contains(t, fmt.Sprint(diff), `+  value: "1"`)
	assert.NotRegexp(t, "hunter2|aHVudGVyMg", fmt.Sprint(diff))
	assert.Equal(t, []core.PredictedHook{{Phase: "postSync", Name: "smoke", Kind: "Pod", Source: core.HookFromLifecycle, Runs: "yes"}}, diff.Hooks)
	assert.Empty(t, diff.Warnings)

	diff = a.diffFleet("prod-old", 1)
	assert.Contains(t, changesOf(diff), "Update ConfigMap prod-old", diff.Failure)
	assert.Regexp(t, "already in the cluster: ConfigMap .*prod-old", fmt.Sprint(diff.Warnings))
	assert.NotContains(t, fmt.Sprint(diff), "left-behind")

	assert.False(t, a.Exists("app-prod", &core.Release{}))
	assert.Equal(t, []string{"", "left-behind"}, []string{a.ConfigMapValue("prod"), a.ConfigMapValue("prod-old")})
}

func TestAnApproverIsToldOfAnEditedHookThatHasNotRun(t *testing.T) {
	a := newApp(t)
	obj, dev := a.newFleet("dev", "prod"), a.Member("dev")
	obj.Spec.Template.Lifecycle.PreSync = hooks{harness.Pod("migrate", "true")}
	obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{}
	a.Create(obj)
	review := func() string {
		return a.MustKubectl("convoy", "fleet", "approve", a.Name, "--dry-run", "--as="+approver)
	}
	const untested = "Not tested in stage dev: no member there has run this version of the hook preSync/migrate"
	dev.FinishHookPod(core.PhasePreSync, "migrate", 0)
	a.AwaitFleetReason(1, core.ReasonWaitingForApproval)
	assert.NotContains(t, review(), untested)

	a.EditFleet(func(spec *core.FleetSpec) { spec.Template.Lifecycle.PreSync = hooks{harness.Pod("migrate", "edited")} })
	a.AwaitFleet("candidate 2 to wait for prod", func(status *core.FleetStatus) bool { return status.Stages[1].NextCandidate == 2 })
	assert.Contains(t, review(), untested)
	assert.Equal(t, "yes", a.diffFleet("prod", 2).Hooks[0].Runs, "the later stage would run the hook")
	dev.AwaitExecutor()
	run := dev.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded)
	assert.Equal(t, []int64{1, 1}, []int64{run.Sync, int64(run.Attempt)}, "the hook has not run again")

	a.MustKubectl("convoy", "release", "hook", "retry", dev.Name, "migrate")
	dev.AwaitRun(core.PhasePreSync, "migrate", "to start again", func(run protocol.Run) bool { return run.Attempt == 2 })
	dev.FinishHookPod(core.PhasePreSync, "migrate", 0)
	a.Eventually("the hook to count as tested", func() bool { return !strings.Contains(review(), untested) })
}
