package syncer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestOnlyNewsOfObjectsComingUpMayLag(t *testing.T) {
	storedAt := time.Unix(1000, 0)
	stored := core.ReleaseStatus{
		Conditions: []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionFalse}, {Type: core.ConditionHealthy, Status: metav1.ConditionFalse}},
		Objects:    core.ObjectsStatus{Total: 1, Problems: []core.ObjectProblem{{Health: core.ObjectProgressing}}},
	}
	for name, c := range map[string]struct {
		change func(*state, *core.ReleaseStatus)
		lags   bool
	}{
		"an object has become healthy": {func(*state, *core.ReleaseStatus) {}, true},
		"the pause is over":            {func(s *state, _ *core.ReleaseStatus) { s.now = storedAt.Add(progressPause) }, false},
		"the Release has become Ready": {func(_ *state, status *core.ReleaseStatus) { status.Conditions[0].Status = metav1.ConditionTrue }, false},
		"a phase opens":                {func(_ *state, status *core.ReleaseStatus) { status.HookPhase = &core.OpenPhase{} }, false},
		"an object is degraded": {func(_ *state, status *core.ReleaseStatus) {
			status.Objects.Problems = []core.ObjectProblem{{Health: core.ObjectDegraded}}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state{now: storedAt.Add(time.Millisecond), release: &core.Release{Status: *stored.DeepCopy()}}
			status := &s.release.Status
			status.Objects.Healthy, status.Objects.Problems, status.Conditions[1].Status = 1, nil, metav1.ConditionTrue
			c.change(s, status)

			assert.Equal(t, c.lags, s.mayLag(&stored, storedAt))
			assert.Equal(t, c.lags, s.nextLook.Equal(storedAt.Add(progressPause)), "what lags is looked at again")

			status.HookVerdict = &core.HookVerdict{Pending: []core.HookReference{{Name: "smoke"}}}
			waiting := stored
			waiting.HookVerdict = status.HookVerdict
			assert.False(t, s.mayLag(&waiting, storedAt), "a hook may be waiting for health")
		})
	}
}
