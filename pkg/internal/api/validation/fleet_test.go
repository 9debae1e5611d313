package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const validFleet = `metadata: {name: shop, namespace: shop}, spec: {clusterSelector: {}, template: {spec: {
	source: {type: gitRepository, gitRepository: {name: files}}, content: {type: kustomize, kustomize: {}}}}}`

func TestValidateFleet(t *testing.T) {
	stage := func(fields string) string {
		return `spec: {rollout: {stages: [{name: a, clusterSelector: {}, ` + fields + `}]}}`
	}
	const first = "spec.rollout.stages[0]."
	runCases(t, validFleet, "", ValidateFleet, map[string]testCase{
		"the name must fit in a label":      {change: `metadata: {name: ` + letters(64) + `}`, want: errorList{tooLong("metadata.name")}},
		"the selector is required":          {change: `spec: {clusterSelector: null}`, want: errorList{missing("spec.clusterSelector")}},
		"onFailure has fixed values":        {change: `spec: {rollout: {onFailure: Retry}}`, want: errorList{unsupported("spec.rollout.onFailure")}},
		"the timeout is positive":           {change: `spec: {rollout: {memberTimeout: 0s}}`, want: errorList{invalid("spec.rollout.memberTimeout")}},
		"a stage may have every field":      {change: stage(`soak: 30m, approval: {groups: [sre]}, maxParallel: 25%, maxFailures: 0`)},
		"a stage needs a name and selector": {change: `spec: {rollout: {stages: [{}]}}`, want: errorList{missing(first + "name"), missing(first + "clusterSelector")}},
		"maxParallel is not 0":              {change: stage(`maxParallel: 0`), want: errorList{invalid(first + "maxParallel")}},
		"maxParallel is not 0%":             {change: stage(`maxParallel: 0%, maxFailures: 0%`), want: errorList{invalid(first + "maxParallel")}},
		"a percentage is at most 100":       {change: stage(`maxFailures: 101%`), want: errorList{invalid(first + "maxFailures")}},
		"a soak is not negative":            {change: stage(`soak: -1s`), want: errorList{invalid(first + "soak")}},
		"an approval must be possible":      {change: stage(`approval: {users: [ada], count: 2}`), want: errorList{invalid(first + "approval.count")}},
		"names are unique": {
			change: `spec: {rollout: {stages: ` + listOf(2, `{name: a, clusterSelector: {}}`) + `}}`, want: errorList{duplicate("spec.rollout.stages[1].name")},
		},
		"there are at most 10 stages": {
			change: `spec: {rollout: {stages: ` + listOf(11, `{name: a#, clusterSelector: {}}`) + `}}`, want: errorList{tooMany("spec.rollout.stages")},
		},
	})
}

func TestValidateFleetTemplate(t *testing.T) {
	template := func(fields string) string { return `spec: {template: {` + fields + `}}` }
	runCases(t, validFleet, "spec.template.", ValidateFleet, map[string]testCase{
		"formats are not checked in templates": {change: template(`metadata: {labels: {a: "{{ .cluster.a }}"}}, spec: {targetNamespace: "{{ .cluster.name }}",
			dependsOn: [{name: "a-{{ .cluster.name }}"}, {name: "b-{{ .cluster.name }}"}], content: {kustomize: {images: ["{{ .cluster.image }}"], replicas: [{name: a, count: "{{ .cluster.n }}"}]}}}`)},
		"other fields are validated as in a Release": {change: template(`spec: {targetNamespace: A}`), want: errorList{invalid("spec.targetNamespace")}},
		"hooks are validated":                        {change: template(`lifecycle: {preSync: [{name: a}]}`), want: errorList{missing("lifecycle.preSync[0].type")}},
		"a template must parse":                      {change: template(`spec: {targetNamespace: "{{ .a"}`), want: errorList{invalid("spec.targetNamespace")}},
		"a template in values must parse": {
			change: template(`spec: {content: {type: helm, kustomize: null, helm: {valuesObject: {a: "{{ nope }}"}}}}`), want: errorList{invalid("spec.content.helm.valuesObject.a")},
		},
		"a template cannot hide that a reference is to a Secret": {
			change: template(`spec: {content: {kustomize: {postBuild: {substituteFrom: [{kind: '{{ "Secret" }}', name: a}]}}}}`),
			want:   errorList{unsupported("spec.content.kustomize.postBuild.substituteFrom[0].kind")},
		},
		"a ref has no template": {
			change: template(`spec: {source: {gitRepository: {ref: {branch: "{{ .cluster.name }}"}}}}`), want: errorList{forbidden("spec.source.gitRepository")},
		},
		"the Fleet sets the Cluster": {change: template(`spec: {clusterRef: {name: a}, suspend: true}`), want: errorList{forbidden("spec.clusterRef"), forbidden("spec.suspend")}},
		"the Fleet's keys are its own": {
			change: template(`metadata: {labels: {convoy.kumodo.io/fleet-stage: a, convoy.kumodo.io/project: a}, annotations: {convoy.kumodo.io/restored: a}}`),
			want:   errorList{forbidden("metadata.labels[convoy.kumodo.io/fleet-stage]"), forbidden("metadata.annotations[convoy.kumodo.io/restored]")},
		},
	})
}

func TestWarningsForFleet(t *testing.T) {
	for name, test := range map[string]struct {
		stages, want int
		hooks        []core.LifecycleHookSpec
	}{
		"no hook stops a candidate": {stages: 2, want: 1, hooks: []core.LifecycleHookSpec{{OnFailure: core.FailureContinue}}},
		"one hook does":             {stages: 2, hooks: []core.LifecycleHookSpec{{OnFailure: core.FailureContinue}, {OnFailure: core.FailureFail}}},
		"there is no next stage":    {stages: 1, hooks: []core.LifecycleHookSpec{{OnFailure: core.FailureContinue}}},
		"there are no hooks":        {stages: 2},
	} {
		obj := &core.Fleet{}
		obj.Spec.Rollout.Stages, obj.Spec.Template.Lifecycle.PostSync = make([]core.FleetStage, test.stages), test.hooks
		assert.Len(t, WarningsForFleet(obj), test.want, name)
	}
}

func TestValidateFleetRequest(t *testing.T) {
	validate := func(request *core.FleetRequest) field.ErrorList {
		return ValidateFleetRequest(request, core.FleetActionApprove, core.FleetActionPromote)
	}
	runCases(t, `spec: {action: Approve, stage: prod, candidate: 1}`, "spec.", validate, map[string]testCase{
		"the action belongs to the subresource": {change: `spec: {action: Rollback}`, want: errorList{unsupported("action")}},
		"stage and candidate are required":      {change: `spec: {stage: null, candidate: null}`, want: errorList{missing("stage"), missing("candidate")}},
		"members can be approved":               {change: `spec: {stage: null, candidate: null, memberChanges: a}`},
		"but not together with a candidate":     {change: `spec: {memberChanges: a}`, want: errorList{forbidden("memberChanges")}},
		"a promotion needs a reason":            {change: `spec: {action: Promote, reason: " "}`, want: errorList{missing("reason")}},
		"to is only for a rollback":             {change: `spec: {to: 1}`, want: errorList{forbidden("to")}},
	})
}
