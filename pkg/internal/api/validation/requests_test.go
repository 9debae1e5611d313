package validation

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestValidateSyncRequest(t *testing.T) {
	const content = `{source: {type: gitRepository, gitRepository: {name: a, namespace: team}}, content: {type: auto}}`
	foreignContent := strings.Replace(content, "team", "other", 1)
	validate := func(spec *core.SyncRequestSpec) field.ErrorList { return ValidateSyncRequest(spec, "team") }
	runCases(t, "", "spec", validate, map[string]testCase{
		"a revision is valid":         {change: `revision: hotfix`},
		"a source is valid":           {change: `source: ` + content},
		"revision excludes revisions": {change: `revision: a, revisions: [b]`, want: errorList{forbidden("")}},
		"revision excludes manifests": {change: `revision: a, manifests: [b]`, want: errorList{forbidden("")}},
		"source excludes sources":     {change: `source: ` + content + `, sources: [` + content + `]`, want: errorList{forbidden("")}},
		"source may not refer to another namespace": {
			change: `source: ` + foreignContent,
			want:   errorList{invalid(".source.source.gitRepository.namespace")},
		},
		"sources may not refer to another namespace": {
			change: `sources: [` + content + `, ` + foreignContent + `]`,
			want:   errorList{invalid(".sources[1].source.gitRepository.namespace")},
		},
		"syncOptions are validated":    {change: `syncOptions: {prunePropagation: Later}`, want: errorList{unsupported(".syncOptions.prunePropagation")}},
		"createNamespace is validated": {change: `createNamespace: {labels: {a: "b c"}}`, want: errorList{invalid(".createNamespace.labels")}},
		"retry is validated":           {change: `retry: {factor: 0}`, want: errorList{invalid(".retry.factor")}},
		"info is validated":            {change: `info: [{value: a}]`, want: errorList{missing(".info[0].name")}},
		"a resource needs a kind":      {change: `resources: [{name: a}]`, want: errorList{missing(".resources[0].kind")}},
		"a resource needs a name":      {change: `resources: [{kind: Pod}]`, want: errorList{missing(".resources[0].name")}},
		"100 resources are valid":      {change: `resources: ` + listOf(100, "{kind: Pod, name: pod#}")},
		"101 resources are too many":   {change: `resources: ` + listOf(101, "{kind: Pod, name: pod#}"), want: errorList{tooMany(".resources")}},
	})
}

func TestValidateHookAction(t *testing.T) {
	runCases(t, `spec: {action: Retry, run: {phase: PreSync, name: migrate, sync: 1, attempt: 1}}`, "spec.", ValidateHookAction, map[string]testCase{
		"the action may be Skip":             {change: `spec: {action: Skip}`},
		"the action is required":             {change: `spec: {action: null}`, want: errorList{missing("action")}},
		"the action may not be Sync":         {change: `spec: {action: Sync}`, want: errorList{unsupported("action")}},
		"the phase is required":              {change: `spec: {run: {phase: null}}`, want: errorList{missing("run.phase")}},
		"the phase is case-sensitive":        {change: `spec: {run: {phase: preSync}}`, want: errorList{unsupported("run.phase")}},
		"the hook's name is required":        {change: `spec: {run: {name: null}}`, want: errorList{missing("run.name")}},
		"the reason may have 1024 bytes":     {change: `spec: {reason: ` + letters(1024) + `}`},
		"the reason may not have 1025 bytes": {change: `spec: {reason: ` + letters(1025) + `}`, want: errorList{tooLong("reason")}},
	})
}
