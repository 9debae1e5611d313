package manifest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func describeWaves(objects []Object) (found []string) {
	for _, object := range objects {
		found = append(found, fmt.Sprintf("%s %d %s %s", object.Name, object.Wave, object.Entry, object.Timeout))
	}
	return found
}

func TestObjectsAreSortedByWaveAndThenByTier(t *testing.T) {
	objects := rendered(t,
		object("ConfigMap", "late", `convoy.kumodo.io/sync-wave: "10"`), object("ConfigMap", "sooner", `convoy.kumodo.io/sync-wave: " 9 "`),
		object("ValidatingWebhookConfiguration", "a", ""), object("Widget", "a", ""), object("Deployment", "a", ""), object("RoleBinding", "a", ""),
		object("Role", "a", ""), object("Secret", "a", ""), widgetCRD("Namespaced", ""), object("Namespace", "shop", ""),
		object("Job", "first", `argocd.argoproj.io/sync-wave: "-1"`),
	).Objects

	assert.Equal(t, []string{
		"Job/first", "Namespace/shop", "CustomResourceDefinition/widgets.example.com", "Secret/a", "Role/a", "RoleBinding/a",
		"Deployment/a", "Widget/a", "ValidatingWebhookConfiguration/a", "ConfigMap/sooner", "ConfigMap/late",
	}, objectNames(objects))
	assert.Equal(t, []int{1, 9, 9, 11}, []int{WaveEnd(objects, 0), WaveEnd(objects, 1), WaveEnd(objects, 8), WaveEnd(objects, 10)})
}

func TestAWaveUsesTheStrictestStrategyOfItsObjects(t *testing.T) {
	in := func(name string, wave int, strategy core.WaveEntry, timeout string) string {
		return object("ConfigMap", name, fmt.Sprintf(`%s: "%d", %s: %q, %s: %q`,
			core.AnnotationSyncWave, wave, core.AnnotationSyncStrategy, strategy, core.AnnotationSyncTimeout, timeout))
	}
	objects := rendered(t,
		in("a", 1, core.WaitForApplied, ""), in("b", 1, core.WaitForHealthyWithTimeout, "1m"), in("c", 1, core.WaitForHealthyWithTimeout, "5s"),
		in("d", 2, core.WaitForHealthyWithTimeout, "1m"), in("e", 2, core.WaitForHealthy, ""), in("f", 3, "", ""),
	).Objects

	assert.Equal(t, []string{
		"a 1 waitForHealthyWithTimeout 1m0s", "b 1 waitForHealthyWithTimeout 1m0s", "c 1 waitForHealthyWithTimeout 1m0s",
		"d 2 waitForHealthy 0s", "e 2 waitForHealthy 0s", "f 3  0s",
	}, describeWaves(objects))
}

func TestArgoCDWavesWaitForHealthIncludingWaveZero(t *testing.T) {
	objects := rendered(t,
		object("ConfigMap", "a", `argocd.argoproj.io/sync-wave: "-1"`), object("ConfigMap", "b", ""),
		object("ConfigMap", "c", `argocd.argoproj.io/sync-wave: "1", convoy.kumodo.io/sync-wave: "2"`),
	).Objects

	assert.Equal(t, []string{"a -1 waitForHealthy 0s", "b 0 waitForHealthy 0s", "c 2  0s"}, describeWaves(objects))
}

func TestTheLastMatchingMutationSetsTheWave(t *testing.T) {
	mutation := func(target core.MutationTarget, wave core.WaveStrategy) core.Mutation {
		return core.Mutation{Type: core.MutationSyncWave, Target: target, WaveStrategy: &wave}
	}
	render, err := prepare(t, []core.Mutation{
		mutation(core.MutationTarget{Kind: "ConfigMap"}, core.WaveStrategy{Wave: 1}),
		mutation(core.MutationTarget{Namespace: "shop", Name: "b"},
			core.WaveStrategy{Wave: 2, Strategy: core.WaitForHealthyWithTimeout, Timeout: &metav1.Duration{Duration: time.Minute}}),
		mutation(core.MutationTarget{Group: "batch", Version: "v1"}, core.WaveStrategy{Wave: 7}),
		mutation(core.MutationTarget{Version: "v2"}, core.WaveStrategy{Wave: 9}),
	},
		object("ConfigMap", "a", `argocd.argoproj.io/sync-wave: "5"`), object("ConfigMap", "b", ""), object("Secret", "c", ""),
		object("Job", "hook", `helm.sh/hook: pre-install, helm.sh/hook-weight: "1"`),
	)

	require.NoError(t, err)
	assert.Equal(t, []string{"c 0  0s", "a 1 waitForApplied 0s", "b 2 waitForHealthyWithTimeout 1m0s"}, describeWaves(render.Objects))
	assert.Equal(t, int32(7), render.Hooks[0].Weight)
}

func TestAnUnknownStrategyListsTheValidValuesInPlainText(t *testing.T) {
	_, err := prepare(t, nil, object("Job", "a", "convoy.kumodo.io/sync-strategy: soon"))

	assert.EqualError(t, err,
		`Job shop/a: annotation convoy.kumodo.io/sync-strategy is "soon", but must be waitForApplied, waitForHealthyWithTimeout or waitForHealthy`)
}
