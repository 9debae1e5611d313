package delivery

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// web returns the manifest of a Deployment. spec contains extra fields, and version is the value of its one environment variable.
func web(spec, version string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: %q, env: [{name: VERSION, value: %q}]}]}}}}
`, spec, harness.Image, version)
}

func liveWeb(a *harness.App) *appsv1.Deployment {
	a.T.Helper()
	found := &appsv1.Deployment{}
	require.True(a.T, a.Exists("web", found))
	return found
}

// autoscale sets the replicas through the scale subresource, as an autoscaler does. It first waits for the rollout to finish,
// because scaling during a rollout can leave the Deployment controller stuck.
func autoscale(a *harness.App, replicas int32) {
	a.T.Helper()
	a.MustKubectl("rollout", "status", "deployment/web", "--timeout="+harness.WaitTimeout.String())
	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	require.NoError(a.T, a.Client.SubResource("scale").Update(a.T.Context(), liveWeb(a), client.WithSubResourceBody(scale), client.FieldOwner("autoscaler")))
	a.MustKubectl("rollout", "status", "deployment/web", "--timeout="+harness.WaitTimeout.String())
}

func withIgnoreDifferences(rule core.IgnoreDifferences) change {
	return func(release *core.Release) { release.Spec.IgnoreDifferences = []core.IgnoreDifferences{rule} }
}

func TestAnAutoscalerKeepsItsReplicas(t *testing.T) {
	for name, rule := range map[string]core.IgnoreDifferences{
		"by JSON pointer":  {Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}},
		"by jq expression": {Group: "*", Kind: "Deploy*", Name: "web", JQPathExpressions: []string{".spec.replicas"}},
		"by field manager": {Group: "*", Kind: "*", ManagedFieldsManagers: []string{"autoscaler"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			deploy(a, web("replicas: 1,", "1")+harness.ConfigMap("settings", "1"), withIgnoreDifferences(rule))
			assert.EqualValues(t, 1, *liveWeb(a).Spec.Replicas)
			autoscale(a, 3)

			a.MustKubectl("set", "env", "deployment/web", "VERSION=by-hand")
			a.Eventually("the repair", func() bool { return liveWeb(a).Spec.Template.Spec.Containers[0].Env[0].Value == "1" })
			assert.EqualValues(t, 3, *liveWeb(a).Spec.Replicas, "after a repair")

			autoscale(a, 2)
			commit(a, web("replicas: 1,", "2"))
			a.AwaitReady(2)
			assert.EqualValues(t, 2, *liveWeb(a).Spec.Replicas, "after a sync")

			a.Edit(func(release *core.Release) { release.Spec.IgnoreDifferences = nil })
			a.Eventually("the replicas to be repaired", func() bool { return *liveWeb(a).Spec.Replicas == 1 })
		})
	}
}

func TestAnIgnoredFieldKeepsItsValueWhenItIsRemovedFromTheRender(t *testing.T) {
	a := newApp(t)
	deploy(a, web("replicas: 2,", "1"), withIgnoreDifferences(core.IgnoreDifferences{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}}))
	commit(a, web("", "1"))
	a.AwaitReady(2)
	assert.EqualValues(t, 2, *liveWeb(a).Spec.Replicas)
}
