package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
)

func TestTheStrategyRecreateIsAppliedInPlace(t *testing.T) {
	for name, byHelm := range map[string]bool{"after a sync": false, "in a takeover": true} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			if byHelm {
				kubectlWith(a, web("", "1"), "create", "--field-manager=helm")
			} else {
				deploy(a, web("", "1"))
			}
			a.MustKubectl("set", "env", "deployment/web", "MINE=kept")
			before := liveWeb(a)
			if recreate := web("strategy: {type: Recreate},", "1"); byHelm {
				deploy(a, recreate)
			} else {
				commit(a, recreate)
				a.AwaitReady(2)
			}
			after := liveWeb(a)
			assert.Equal(t, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, after.Spec.Strategy)
			assert.Equal(t, before.UID, after.UID)
			assert.Equal(t, before.Spec.Template, after.Spec.Template)
		})
	}
}
