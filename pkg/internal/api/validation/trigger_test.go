package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

const (
	validTrigger          = `spec: {resourceName: "pr-{{ .event.number }}", ttl: 1h}`
	validResourceTemplate = `metadata: {namespace: team},
		spec: {triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, name: preview}, data: {event: {number: 1}}}`
)

func TestValidateTrigger(t *testing.T) {
	runCases(t, validTrigger, "spec.", ValidateTrigger, map[string]testCase{
		"the spec may be empty":                   {change: `spec: null`},
		"any other spec needs resourceName":       {change: `spec: {resourceName: null}`, want: errorList{missing("resourceName")}},
		"resourceName must be a valid template":   {change: `spec: {resourceName: "{{ broken"}`, want: errorList{invalid("resourceName")}},
		"the ServiceAccount's name must be valid": {change: `spec: {serviceAccountName: "a:b"}`, want: errorList{invalid("serviceAccountName")}},
		"the ttl must be positive":                {change: `spec: {ttl: 0s}`, want: errorList{invalid("ttl")}},
		"maxCount may be 1":                       {change: `spec: {maxCount: 1}`},
		"maxCount may not be 0":                   {change: `spec: {maxCount: 0}`, want: errorList{invalid("maxCount")}},
		"a webhook namespace must be a DNS label": {change: `spec: {webhookNamespaces: [ci, "*"]}`, want: errorList{invalid("webhookNamespaces[1]")}},
		"a webhook namespace may not be empty":    {change: `spec: {webhookNamespaces: [""]}`, want: errorList{missing("webhookNamespaces[0]")}},
		"an invalid schema is not an error":       {change: `spec: {schema: {type: text}}`},
	})
}

func TestValidateTriggerPatch(t *testing.T) {
	validate := func(patch *pullup.TriggerPatch) field.ErrorList {
		return ValidateTrigger(&pullup.Trigger{Spec: pullup.TriggerSpec{ResourceName: "a", Patches: []pullup.TriggerPatch{*patch}}})
	}
	runCases(t, `apiVersion: v1, kind: Pod, merge: {a: "{{ .event.a }}"}`, "spec.patches[0].", validate, map[string]testCase{
		"apiVersion is required":                 {change: `apiVersion: null`, want: errorList{missing("apiVersion")}},
		"kind is required":                       {change: `kind: null`, want: errorList{missing("kind")}},
		"sourceName must be a valid template":    {change: `sourceName: "{{ broken"`, want: errorList{invalid("sourceName")}},
		"targetName must be a valid template":    {change: `targetName: "{{ broken"`, want: errorList{invalid("targetName")}},
		"merge must be an object":                {change: `merge: [a]`, want: errorList{invalid("merge")}},
		"merge may not call an unknown function": {change: `merge: {a: ["{{ env 1 }}"]}`, want: errorList{invalid("merge.a[0]")}},
		"op must be known":                       {change: `jsonPatch: [{op: swap, path: /a}]`, want: errorList{unsupported("jsonPatch[0].op")}},
		"the path is required":                   {change: `jsonPatch: [{op: remove}]`, want: errorList{missing("jsonPatch[0].path")}},
		"the path must start with a slash":       {change: `jsonPatch: [{op: remove, path: a}]`, want: errorList{invalid("jsonPatch[0].path")}},
		"copy needs from":                        {change: `jsonPatch: [{op: copy, path: /a}]`, want: errorList{missing("jsonPatch[0].from")}},
		"from must start with a slash":           {change: `jsonPatch: [{op: move, path: /a, from: b}]`, want: errorList{invalid("jsonPatch[0].from")}},
		"a value may be null":                    {change: `jsonPatch: [{op: add, path: /a, value: null}]`},
		"a value must be a valid template":       {change: `jsonPatch: [{op: add, path: /a, value: "{{ broken"}]`, want: errorList{invalid("jsonPatch[0].value")}},
	})
}

func TestValidateResourceTemplate(t *testing.T) {
	runCases(t, validResourceTemplate, "spec.", ValidateResourceTemplate, map[string]testCase{
		"triggerRef is optional":                    {change: `spec: {triggerRef: null}`},
		"triggerRef must have Pullup's apiVersion":  {change: `spec: {triggerRef: {apiVersion: v1}}`, want: errorList{unsupported("triggerRef.apiVersion")}},
		"triggerRef must refer to a Trigger":        {change: `spec: {triggerRef: {kind: HTTPWebhook}}`, want: errorList{unsupported("triggerRef.kind")}},
		"triggerRef needs a name":                   {change: `spec: {triggerRef: {name: null}}`, want: errorList{missing("triggerRef.name")}},
		"triggerRef may name its own namespace":     {change: `spec: {triggerRef: {namespace: team}}`},
		"triggerRef may not name another namespace": {change: `spec: {triggerRef: {namespace: other}}`, want: errorList{invalid("triggerRef.namespace")}},
		"the patches are validated":                 {change: `spec: {patches: [{apiVersion: v1}]}`, want: errorList{missing("patches[0].kind")}},
		"the event may be any JSON value":           {change: `spec: {data: {event: text}}`},
	})
}

func TestValidateResourceTemplateUpdate(t *testing.T) {
	updateOf := func(old *pullup.ResourceTemplate) func(*pullup.ResourceTemplate) field.ErrorList {
		return func(template *pullup.ResourceTemplate) field.ErrorList {
			return ValidateResourceTemplateUpdate(template, old)
		}
	}
	runCases(t, validResourceTemplate, "spec.", updateOf(decode[pullup.ResourceTemplate](t, validResourceTemplate, "")), map[string]testCase{
		"the Trigger cannot be changed": {change: `spec: {triggerRef: {name: other}}`, want: errorList{invalid("triggerRef.name")}},
		"the Trigger cannot be removed": {change: `spec: {triggerRef: null}`, want: errorList{invalid("triggerRef.name")}},
		"the event may be changed":      {change: `spec: {data: {event: {number: 2}}}`},
	})
	runCases(t, "", "spec.", updateOf(&pullup.ResourceTemplate{}), map[string]testCase{
		"a Trigger may be added": {change: validResourceTemplate},
	})
}

func TestAnInvalidSchemaCausesAWarning(t *testing.T) {
	for name, test := range map[string]struct {
		change       string
		wantWarnings int
	}{
		"no schema":             {},
		"a valid schema":        {change: `spec: {schema: {type: object}}`},
		"an unknown type":       {change: `spec: {schema: {type: text}}`, wantWarnings: 1},
		"a reference to a file": {change: `spec: {schema: {$ref: "file://` + t.TempDir() + `/schema.json"}}`, wantWarnings: 1},
	} {
		t.Run(name, func(t *testing.T) {
			warnings := WarningsForTrigger(decode[pullup.Trigger](t, validTrigger, test.change))
			require.Len(t, warnings, test.wantWarnings)
			for _, warning := range warnings {
				assert.Regexp(t, `^spec\.schema is invalid, so every event will be rejected: .+$`, warning)
			}
			assert.Equal(t, warnings, WarningsForHTTPWebhook(decode[pullup.HTTPWebhook](t, "", test.change)))
		})
	}
}
