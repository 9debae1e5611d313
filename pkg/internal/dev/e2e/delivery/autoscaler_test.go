package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The minimum is 1, so that the autoscaler cannot hide a reset by scaling up again.
const webAutoscaler = `---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
 spec: {minReplicas: 1, maxReplicas: 8, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`

func TestDroppingReplicasFromTheRender(t *testing.T) {
	for name, test := range map[string]struct {
		inRender, inCluster string
		want                int32
	}{
		"with a new HPA":       {inRender: annotated(webAutoscaler, wave(1)), want: 4},
		"with an existing HPA": {inCluster: webAutoscaler, want: 4},
		"without an HPA":       {want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			deploy(a, web("replicas: 4,", "1"))
			if test.inCluster != "" {
				kubectlWith(a, test.inCluster, "create")
			}
			commit(a, web("", "1"), test.inRender)
			a.AwaitReady(2)
			assert.Equal(t, test.want, *liveWeb(a).Spec.Replicas)
			a.Sync()
			a.AwaitReady(3)
			assert.Equal(t, test.want, *liveWeb(a).Spec.Replicas)
		})
	}
}

func TestATakeoverKeepsAutoscaledReplicas(t *testing.T) {
	a := newApp(t)
	kubectlWith(a, web("replicas: 4,", "1"), "create", "--field-manager=helm")
	deploy(a, web("", "1")+webAutoscaler)
	assert.EqualValues(t, 4, *liveWeb(a).Spec.Replicas)
}

func TestZeroReplicasAreNotHandedToAnAutoscaler(t *testing.T) {
	a := newApp(t)
	deploy(a, web("replicas: 0,", "1"))
	commit(a, web("", "1"), webAutoscaler)
	a.AwaitReady(2)
	assert.EqualValues(t, 1, *liveWeb(a).Spec.Replicas)
}
