package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestValidateReleasePolicy(t *testing.T) {
	const pod = `podTemplate: {spec: {containers: [{name: main}]}}`
	validate := func(policy *extensions.ReleasePolicy) field.ErrorList {
		protocol.SetPolicyDefaults(&policy.Spec.Lifecycle)
		return ValidateReleasePolicy(policy)
	}
	hook := func(phase, fields string) string {
		return "spec: {lifecycle: {" + phase + ": [{name: a, " + fields + "}]}}"
	}
	window := func(fields string) string { return "spec: {windows: [{type: Deny, " + fields + "}]}" }
	runCases(t, `spec: {namespaceSelector: {}}`, "spec.", validate, map[string]testCase{
		"the namespaceSelector is required":  {change: `spec: {namespaceSelector: null}`, want: errorList{missing("namespaceSelector")}},
		"a preSync hook cannot continue":     {change: hook("preSync", "type: Pod, onFailure: Continue, "+pod), want: errorList{invalid("lifecycle.preSync[0].onFailure")}},
		"a postSync hook is no gate":         {change: hook("postSync", "type: Pod, gate: true, "+pod), want: errorList{forbidden("lifecycle.postSync[0].gate")}},
		"an approval needs no settings":      {change: hook("preDelete", "type: Approval")},
		"an approval comes before a change":  {change: hook("postSync", "type: Approval"), want: errorList{invalid("lifecycle.postSync[0].type")}},
		"an approval has no workload":        {change: hook("preSync", "type: Approval, "+pod), want: errorList{forbidden("lifecycle.preSync[0].podTemplate")}},
		"a Pod has no approvers":             {change: hook("preSync", "type: Pod, approval: {}, "+pod), want: errorList{forbidden("lifecycle.preSync[0].approval")}},
		"no approval is not an approval":     {change: hook("preSync", "type: Approval, approval: {count: 0}"), want: errorList{invalid("lifecycle.preSync[0].approval.count")}},
		"there must be enough approvers":     {change: hook("preSync", "type: Approval, approval: {count: 2, users: [a, a]}"), want: errorList{invalid("lifecycle.preSync[0].approval.count")}},
		"the hooks must fit into the status": {change: "spec: {lifecycle: {preSync: " + listOf(50, "{name: a#, type: Approval}") + "}}", want: errorList{invalid("lifecycle")}},
		"runAs needs both fields":            {change: `spec: {runAs: {namespace: platform}}`, want: errorList{missing("runAs.serviceAccountName")}},
		"a template cannot leave runAs": {
			change: `spec: {runAs: {namespace: a, serviceAccountName: b}, lifecycle: {postSync: [{name: a, type: Pod,
				podTemplate: {metadata: {namespace: c}, spec: {serviceAccountName: d, containers: [{name: main}]}}}]}}`,
			want: errorList{invalid("lifecycle.postSync[0].podTemplate.metadata.namespace"), invalid("lifecycle.postSync[0].podTemplate.spec.serviceAccountName")},
		},
		"a recurring window":      {change: window(`schedule: "0 15 * * 5", duration: 65h, timeZone: Europe/Berlin`)},
		"an unknown zone":         {change: window(`schedule: "0 15 * * 5", duration: 1h, timeZone: Berlin`), want: errorList{invalid("windows[0].timeZone")}},
		"a bad schedule":          {change: window(`schedule: "0 0 15 * * 5", duration: 1h`), want: errorList{invalid("windows[0].schedule")}},
		"a window without a time": {change: window(`reason: a`), want: errorList{missing("windows[0].schedule"), missing("windows[0].duration")}},
		"both kinds of window":    {change: window(`schedule: "0 15 * * 5", from: "2026-12-20T00:00:00Z"`), want: errorList{forbidden("windows[0]")}},
		"an end before the start": {change: window(`from: "2026-12-20T00:00:00Z", until: "2026-01-04T00:00:00Z"`), want: errorList{invalid("windows[0].until")}},
	})
}

func TestValidateDependencies(t *testing.T) {
	validate := func(release *core.Release) field.ErrorList {
		return validateDependencies(release, field.NewPath("dependsOn"))
	}
	runCases(t, `metadata: {namespace: team, name: app}, spec: {dependsOn: [{name: app, namespace: other}]}`, "dependsOn", validate, map[string]testCase{
		"the Release itself": {change: `spec: {dependsOn: [{name: app}]}`, want: errorList{invalid("[0].name")}},
		"a duplicate":        {change: `spec: {dependsOn: [{name: db}, {name: db, namespace: team}]}`, want: errorList{duplicate("[1].name")}},
		"no name":            {change: `spec: {dependsOn: [{namespace: a}]}`, want: errorList{missing("[0].name")}},
		"too many":           {change: `spec: {dependsOn: ` + listOf(101, "{name: a#}") + `}`, want: errorList{tooMany("")}},
	})
}
