package syncer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestOnlyNewsOfObjectsComingUpMayLag(t *testing.T) {
	storedAt, due := time.Unix(1000, 0), time.Unix(1001, 0)
	statusOf := func(healthy metav1.ConditionStatus, problems ...core.ObjectProblem) *core.ReleaseStatus {
		return &core.ReleaseStatus{
			Conditions: []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionFalse}, {Type: core.ConditionHealthy, Status: healthy}},
			Objects:    core.ObjectsStatus{Total: 1, Healthy: int32(1 - len(problems)), Problems: problems},
		}
	}
	for name, c := range map[string]struct {
		change func(stored, next *core.ReleaseStatus)
		after  time.Duration
		lags   bool
	}{
		"an object has become healthy": {change: func(_, _ *core.ReleaseStatus) {}, lags: true},
		"the pause is over":            {change: func(_, _ *core.ReleaseStatus) {}, after: time.Second},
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
			c.change(stored, next)
			s := &state{now: storedAt.Add(c.after), release: &core.Release{Status: *next}}

			assert.Equal(t, c.lags, s.mayLag(stored, due))
			assert.Equal(t, c.lags, s.nextLook.Equal(due), "what lags is looked at again")
		})
	}
}
