package validation

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	validJobHook = `name: migrate, type: Job, jobTemplate: {spec: {template: {spec: {containers: [{name: main}]}}}}`
	validPodHook = `name: migrate, type: Pod, podTemplate: {spec: {containers: [{name: main}]}}`
)

func TestValidateHookInEachPhase(t *testing.T) {
	type hooks = []core.LifecycleHookSpec
	for phase, lifecycleWith := range map[string]func(hooks) core.ReleaseLifecycle{
		"preSync":    func(list hooks) core.ReleaseLifecycle { return core.ReleaseLifecycle{PreSync: list} },
		"postSync":   func(list hooks) core.ReleaseLifecycle { return core.ReleaseLifecycle{PostSync: list} },
		"syncFailed": func(list hooks) core.ReleaseLifecycle { return core.ReleaseLifecycle{SyncFailed: list} },
		"preDelete":  func(list hooks) core.ReleaseLifecycle { return core.ReleaseLifecycle{PreDelete: list} },
		"postDelete": func(list hooks) core.ReleaseLifecycle { return core.ReleaseLifecycle{PostDelete: list} },
	} {
		t.Run(phase, func(t *testing.T) {
			prefix := "lifecycle." + phase + "[0]."
			validate := func(hook *core.LifecycleHookSpec) field.ErrorList {
				return ValidateLifecycle(&core.Release{Lifecycle: lifecycleWith(hooks{*hook})})
			}
			runCases(t, validJobHook, prefix, validate, jobHookCases)
			runCases(t, validPodHook, prefix, validate, podHookCases)
			if phase == "postSync" {
				runCases(t, validJobHook, prefix, validate, map[string]testCase{
					"runAfter may be Applied": {change: `runAfter: Applied`},
					"runAfter may be Healthy": {change: `runAfter: Healthy`},
					"runAfter must be known":  {change: `runAfter: Ready`, want: errorList{unsupported("runAfter")}},
				})
			} else {
				runCases(t, validJobHook, prefix, validate, map[string]testCase{
					"runAfter is only for postSync": {change: `runAfter: Applied`, want: errorList{forbidden("runAfter")}},
				})
			}
		})
	}
}

var jobHookCases = map[string]testCase{
	"the name is required":              {change: `name: null`, want: errorList{missing("name")}},
	"the name may not contain a slash":  {change: `name: job/a`, want: errorList{invalid("name")}},
	"the name need not be a DNS name":   {change: `name: "Not a DNS name!"`},
	"the type is required":              {change: `type: null`, want: errorList{missing("type")}},
	"the type must be Job or Pod":       {change: `type: CronJob`, want: errorList{unsupported("type")}},
	"a Job needs a jobTemplate":         {change: `jobTemplate: null`, want: errorList{missing("jobTemplate")}},
	"a Job may not have a podTemplate":  {change: `podTemplate: {spec: {containers: [{name: a}]}}`, want: errorList{forbidden("podTemplate")}},
	"onFailure may be Fail":             {change: `onFailure: Fail`},
	"onFailure must be known":           {change: `onFailure: Abort`, want: errorList{unsupported("onFailure")}},
	"cleanup may be OnCompletion":       {change: `cleanup: OnCompletion`},
	"cleanup must be known":             {change: `cleanup: Always`, want: errorList{unsupported("cleanup")}},
	"the timeout may not be zero":       {change: `timeout: 0s`, want: errorList{invalid("timeout")}},
	"the timeout may not be negative":   {change: `timeout: -1s`, want: errorList{invalid("timeout")}},
	"the weight may be negative":        {change: `weight: -5`},
	"the if expression is not compiled": {change: `if: "broken (("`},
	"templates are not parsed":          {change: `jobTemplate: {metadata: {namespace: "{{ broken"}}`},
	"a Job needs a container": {
		change: `jobTemplate: {spec: {template: {spec: {containers: null}}}}`,
		want:   errorList{missing("jobTemplate.spec.template.spec.containers")},
	},
	"a Job may not always restart": {
		change: `jobTemplate: {spec: {template: {spec: {restartPolicy: Always}}}}`,
		want:   errorList{invalid("jobTemplate.spec.template.spec.restartPolicy")},
	},
}

var podHookCases = map[string]testCase{
	"a Pod needs a podTemplate": {change: `podTemplate: null`, want: errorList{missing("podTemplate")}},
	"a Pod may not have a jobTemplate": {
		change: `jobTemplate: {spec: {template: {spec: {containers: [{name: a}]}}}}`,
		want:   errorList{forbidden("jobTemplate")},
	},
	"a Pod needs a container":      {change: `podTemplate: {spec: {containers: null}}`, want: errorList{missing("podTemplate.spec.containers")}},
	"a Pod may restart on failure": {change: `podTemplate: {spec: {restartPolicy: OnFailure}}`},
	"a Pod may not always restart": {change: `podTemplate: {spec: {restartPolicy: Always}}`, want: errorList{invalid("podTemplate.spec.restartPolicy")}},
}

func TestValidateHookLists(t *testing.T) {
	hook := func(name string) string { return "{" + strings.Replace(validPodHook, "migrate", name, 1) + "}" }
	validate := inRelease(t, func(release *core.Release, lifecycle *core.ReleaseLifecycle) { release.Lifecycle = *lifecycle })
	runCases(t, "preSync: ["+hook("a")+"]", "lifecycle.", validate, map[string]testCase{
		"a name must be unique in its phase":  {change: `preSync: ` + listOf(2, hook("a")), want: errorList{duplicate("preSync[1].name")}},
		"another phase may use the same name": {change: `postSync: ` + listOf(1, hook("a"))},
		"missing names are not duplicates": {
			change: `preSync: ` + listOf(2, hook("''")),
			want:   errorList{missing("preSync[0].name"), missing("preSync[1].name")},
		},
		"a phase may have 100 hooks":     {change: `preSync: ` + listOf(100, hook("hook#"))},
		"a phase may not have 101 hooks": {change: `preSync: ` + listOf(101, hook("hook#")), want: errorList{tooMany("preSync")}},
	})
}
