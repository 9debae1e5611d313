package syncplan

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestOnlyAChangeOfHealthOnTheWayToReadyMayBeDelayed(t *testing.T) {
	statusOf := func(healthy metav1.ConditionStatus, problems ...core.ObjectProblem) *core.ReleaseStatus {
		return &core.ReleaseStatus{
			Conditions: []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionFalse}, {Type: core.ConditionHealthy, Status: healthy}},
			Objects:    core.ObjectsStatus{Total: 1, Healthy: int32(1 - len(problems)), Problems: problems},
		}
	}
	for name, test := range map[string]struct {
		change    func(stored, next *core.ReleaseStatus)
		wantDelay bool
	}{
		"an object has become healthy": {change: func(_, _ *core.ReleaseStatus) {}, wantDelay: true},
		"nothing has changed":          {change: func(stored, next *core.ReleaseStatus) { *next = *stored }},
		"health has been lost":         {change: func(stored, next *core.ReleaseStatus) { *stored, *next = *next, *stored }},
		"the Release has become Ready": {change: func(_, next *core.ReleaseStatus) { next.Conditions[0].Status = metav1.ConditionTrue }},
		"a phase opens":                {change: func(_, next *core.ReleaseStatus) { next.HookPhase = &core.OpenPhase{} }},
		"an object is degraded": {change: func(_, next *core.ReleaseStatus) {
			*next = *statusOf(metav1.ConditionFalse, core.ObjectProblem{Health: core.ObjectDegraded})
		}},
		"a hook may be waiting for health": {change: func(stored, next *core.ReleaseStatus) {
			stored.HookVerdict = &core.HookVerdict{Pending: []core.HookReference{{Name: "smoke"}}}
			next.HookVerdict = stored.HookVerdict
		}},
	} {
		t.Run(name, func(t *testing.T) {
			stored, next := statusOf(metav1.ConditionFalse, core.ObjectProblem{Health: core.ObjectProgressing}), statusOf(metav1.ConditionTrue)
			test.change(stored, next)
			assert.Equal(t, test.wantDelay, isOnlyProgress(stored, next))
		})
	}
}

func TestADelayedChangeIsStoredLater(t *testing.T) {
	oneOfTwoBecomesHealthy := func(after time.Duration) func(*testWorld) {
		return func(w *testWorld) {
			w.health["db-v1"], w.health["web-v1"] = progressing, progressing
			w.push(configMap("db", "v1"), configMap("web", "v1"))
			w.reconcile()
			w.editInput = func(input *Input) { input.StoredAt = epoch }
			w.wait(after)
			w.update("db", func(db *fakeObject) { db.Health = Health{} })
		}
	}
	wantHealthy := func(want int32) func(*testing.T, *core.ReleaseStatus) {
		return func(t *testing.T, status *core.ReleaseStatus) { assert.Equal(t, want, status.Objects.Healthy) }
	}
	runScenarios(t, map[string]scenario{
		"right after a write": {then: oneOfTwoBecomesHealthy(0), wantRequeue: progressDelay, check: wantHealthy(0)},
		"after the delay":     {then: oneOfTwoBecomesHealthy(progressDelay), check: wantHealthy(1)},
	})
}

func TestThePlannerImportsNoClient(t *testing.T) {
	dependencies, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(dependencies), "k8s.io/apimachinery/")
	for _, forbidden := range []string{"k8s.io/client-go/", "sigs.k8s.io/controller-runtime/"} {
		assert.NotContains(t, string(dependencies), forbidden)
	}
}
