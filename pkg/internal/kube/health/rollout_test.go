package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// parse returns the object that has the given YAML fields.
func parse(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON(data))
	return obj
}

func TestARolloutIsJudgedByThePhaseOfItsCurrentGeneration(t *testing.T) {
	const head = `apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {generation: 2, annotations: {rollout.argoproj.io/workload-generation: "5"}}, `
	const withWorkload = `spec: {workloadRef: {name: web}}, `
	notSeen := Verdict{core.ObjectProgressing, "its controller has not yet seen generation 2"}
	for fields, want := range map[string]Verdict{
		`spec: {}`: notSeen,
		`status: {observedGeneration: "1", phase: Healthy}`:                                                 notSeen,
		`status: {observedGeneration: "1", phase: Degraded}`:                                                notSeen,
		`status: {observedGeneration: "2", phase: Healthy}`:                                                 {},
		`status: {observedGeneration: "2", phase: Progressing}`:                                             {core.ObjectProgressing, "the rollout has not finished"},
		`status: {observedGeneration: "2", phase: Paused, message: CanaryPauseStep}`:                        {core.ObjectProgressing, "the rollout is paused: CanaryPauseStep"},
		`status: {observedGeneration: "2", phase: Degraded, message: RolloutAborted}`:                       {core.ObjectDegraded, "the rollout has failed: RolloutAborted"},
		withWorkload + `status: {observedGeneration: "2", workloadObservedGeneration: "5", phase: Healthy}`: {},
		withWorkload + `status: {observedGeneration: "2", workloadObservedGeneration: "4", phase: Healthy}`: {
			core.ObjectProgressing, "its controller has not yet seen generation 5 of the workload web",
		},
	} {
		assert.Equal(t, want, BuiltIn(parse(t, head+fields)), fields)
	}
}

func TestAnObservedGenerationMayBeAString(t *testing.T) {
	rule := &extensions.HealthRule{RuleExpression: `object.status.conditions[0].status == "True"`}
	for generation, isCurrent := range map[string]bool{
		`2`: true, `1`: false, `"2"`: true, `"1"`: false, `"7d9f8c"`: true, `"5849302"`: true, `""`: true, `null`: true,
	} {
		for _, ready := range []string{"True", "False"} {
			obj := parse(t, `apiVersion: example.com/v1, kind: Widget, metadata: {generation: 2}, status: {observedGeneration: `+
				generation+`, conditions: [{type: Ready, status: "`+ready+`"}]}`)
			before, want := obj.DeepCopy(), isCurrent && ready == "True"
			assert.Equal(t, want, BuiltIn(obj).Problem == "", "built-in: %s, %s", generation, ready)
			assert.Equal(t, before, obj)

			data, err := obj.MarshalJSON()
			require.NoError(t, err)
			assert.Equal(t, want, EvaluateRule(rule, data, new(expr.Meter)).Problem == "", "rule: %s, %s", generation, ready)
		}
	}
}
