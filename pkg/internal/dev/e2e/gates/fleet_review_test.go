package gates

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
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

	diff := a.diffFleet(approver, "prod", 1)
	require.ElementsMatch(t, []string{"Create Release app-prod", "Create ConfigMap prod", "Create Secret prod"}, changesOf(diff), diff.Failure)
	assert.Contains(t, fmt.Sprint(diff), `+  value: "1"`)
	assert.NotRegexp(t, "hunter2|aHVudGVyMg", fmt.Sprint(diff))
	assert.Equal(t, []core.PredictedHook{{Phase: "postSync", Name: "smoke", Kind: "Pod", Source: core.HookFromLifecycle, Runs: "yes"}}, diff.Hooks)
	assert.Empty(t, diff.Warnings)

	diff = a.diffFleet(approver, "prod-old", 1)
	assert.Contains(t, changesOf(diff), "Update ConfigMap prod-old", diff.Failure)
	assert.Regexp(t, "already in the cluster: ConfigMap .*prod-old", fmt.Sprint(diff.Warnings))
	assert.NotContains(t, fmt.Sprint(diff), "left-behind")

	assert.False(t, a.Exists("app-prod", &core.Release{}))
	assert.Equal(t, []string{"", "left-behind"}, []string{a.ConfigMapValue("prod"), a.ConfigMapValue("prod-old")})
}
