package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const validRelease = `
	metadata: {name: shop, namespace: team},
	spec: {
		clusterRef: {name: local},
		source: {type: gitRepository, gitRepository: {name: shop}},
		content: {type: auto},
	}`

// inRelease returns a function that validates a valid Release after set has put a value into it.
func inRelease[T any](t *testing.T, set func(*core.Release, *T)) func(*T) field.ErrorList {
	valid := decode[core.Release](t, validRelease, "")
	return func(value *T) field.ErrorList {
		release := valid.DeepCopy()
		set(release, value)
		return ValidateRelease(release)
	}
}

func TestValidateReleaseSpec(t *testing.T) {
	runCases(t, validRelease, "spec.", ValidateRelease, map[string]testCase{
		"clusterRef needs a name":                     {change: `spec: {clusterRef: {name: null}}`, want: errorList{missing("clusterRef.name")}},
		"the Cluster's name must be a DNS subdomain":  {change: `spec: {clusterRef: {name: Local}}`, want: errorList{invalid("clusterRef.name")}},
		"clusterRef may name the Release's namespace": {change: `spec: {clusterRef: {namespace: team}}`},
		"clusterRef may not name another namespace":   {change: `spec: {clusterRef: {namespace: other}}`, want: errorList{invalid("clusterRef.namespace")}},
		"targetNamespace may be another namespace":    {change: `spec: {targetNamespace: other}`},
		"targetNamespace must be a DNS label":         {change: `spec: {targetNamespace: a.b}`, want: errorList{invalid("targetNamespace")}},
		"an additional source is validated": {
			change: `spec: {additional: [{source: {}, content: {type: auto}}]}`,
			want:   errorList{missing("additional[0].source.type")},
		},
		"additional content is validated": {
			change: `spec: {additional: [{source: {type: gitRepository, gitRepository: {name: a}}, content: {}}]}`,
			want:   errorList{missing("additional[0].content.type")},
		},
		"the retention limits may be 0":   {change: `spec: {retentionPolicy: {keepHistory: 0, keepHookWorkloads: 0}}`},
		"keepHistory may not be negative": {change: `spec: {retentionPolicy: {keepHistory: -1}}`, want: errorList{invalid("retentionPolicy.keepHistory")}},
		"keepHookWorkloads may not be negative": {
			change: `spec: {retentionPolicy: {keepHookWorkloads: -1}}`,
			want:   errorList{invalid("retentionPolicy.keepHookWorkloads")},
		},
		"the health deadline must be positive": {change: `spec: {healthAssessment: {deadline: 0s}}`, want: errorList{invalid("healthAssessment.deadline")}},
		"the global selector must be valid": {
			change: `spec: {healthAssessment: {globalRuleSetSelector: {matchLabels: {team: "a b"}}}}`,
			want:   errorList{invalid("healthAssessment.globalRuleSetSelector.matchLabels")},
		},
		"the local selector must be valid": {
			change: `spec: {healthAssessment: {localRuleSetSelector: {matchExpressions: [{key: a, operator: In}]}}}`,
			want:   errorList{missing("healthAssessment.localRuleSetSelector.matchExpressions[0].values")},
		},
		"the rollback policy must be known": {change: `spec: {failurePolicy: {rollback: Always}}`, want: errorList{unsupported("failurePolicy.rollback")}},
		"Never needs no deadline":           {change: `spec: {failurePolicy: {rollback: Never}}`},
		"OnReleaseFailure needs a deadline": {
			change: `spec: {failurePolicy: {rollback: OnReleaseFailure}}`,
			want:   errorList{missing("healthAssessment.deadline")},
		},
		"OnWaveFailure needs a deadline":             {change: `spec: {failurePolicy: {rollback: OnWaveFailure}}`, want: errorList{missing("healthAssessment.deadline")}},
		"a rollback policy with a deadline is valid": {change: `spec: {failurePolicy: {rollback: OnWaveFailure}, healthAssessment: {deadline: 5m}}`},
		"info may have 32 entries":                   {change: `spec: {info: ` + listOf(32, "{name: a}") + `}`},
		"info may not have 33 entries":               {change: `spec: {info: ` + listOf(33, "{name: a}") + `}`, want: errorList{tooMany("info")}},
		"an info entry needs a name":                 {change: `spec: {info: [{value: a}]}`, want: errorList{missing("info[0].name")}},
		"an info entry may have 2048 bytes":          {change: `spec: {info: [{name: a, value: ` + letters(2047) + `}]}`},
		"an info entry may not have 2049 bytes":      {change: `spec: {info: [{name: a, value: ` + letters(2048) + `}]}`, want: errorList{tooLong("info[0]")}},
	})
}

func TestValidateReleaseReturnsAllErrors(t *testing.T) {
	runCases(t, validRelease, "", ValidateRelease, map[string]testCase{
		"each top-level field has an error": {
			change: `lifecycle: {preSync: [{name: a}]}, mutations: [{}], pin: {}, spec: {content: null}`,
			want:   errorList{missing("lifecycle.preSync[0].type"), missing("mutations[0].type"), missing("pin.renderRef"), missing("spec.content.type")},
		},
	})
}

func TestValidateReleaseUpdate(t *testing.T) {
	old := decode[core.Release](t, validRelease, "")
	validate := func(release *core.Release) field.ErrorList { return ValidateReleaseUpdate(release, old) }
	runCases(t, validRelease, "", validate, map[string]testCase{
		"the Cluster cannot be changed":        {change: `spec: {clusterRef: {name: other}}`, want: errorList{invalid("spec.clusterRef.name")}},
		"the Cluster's namespace may be added": {change: `spec: {clusterRef: {namespace: team}}`},
		"the source may be changed":            {change: `spec: {source: {gitRepository: {name: other}}}`},
	})
}

func TestValidatePin(t *testing.T) {
	validate := inRelease(t, func(release *core.Release, pin *core.Pin) { release.Pin = pin })
	runCases(t, `renderRef: "sha256:`+letters(64)+`"`, "pin.", validate, map[string]testCase{
		"renderRef is required":              {change: `renderRef: null`, want: errorList{missing("renderRef")}},
		"the digest may not be abbreviated":  {change: `renderRef: "sha256:abc"`, want: errorList{invalid("renderRef")}},
		"the digest needs its prefix":        {change: `renderRef: ` + letters(64), want: errorList{invalid("renderRef")}},
		"the digest must be in lower case":   {change: `renderRef: "sha256:A` + letters(63) + `"`, want: errorList{invalid("renderRef")}},
		"the reason may have 1000 bytes":     {change: `reason: ` + letters(1000)},
		"the reason may not have 1001 bytes": {change: `reason: ` + letters(1001), want: errorList{tooLong("reason")}},
	})
}

func TestValidateSyncPolicy(t *testing.T) {
	validate := inRelease(t, func(release *core.Release, policy *core.SyncPolicy) { release.Spec.SyncPolicy = *policy })
	const valid = `interval: 1m, createNamespace: {labels: {team: shop}}, retryBackoff: {initial: 1s, max: 1m, factor: 1, limit: 0}`
	runCases(t, valid, "spec.syncPolicy.", validate, map[string]testCase{
		"the interval must be positive":  {change: `interval: 0s`, want: errorList{invalid("interval")}},
		"namespace labels must be valid": {change: `createNamespace: {labels: {team: "a b"}}`, want: errorList{invalid("createNamespace.labels")}},
		"namespace annotations must be valid": {
			change: `createNamespace: {annotations: {"a b": c}}`,
			want:   errorList{invalid("createNamespace.annotations")},
		},
		"prunePropagation may be Orphan":     {change: `options: {prunePropagation: Orphan}`},
		"prunePropagation is case-sensitive": {change: `options: {prunePropagation: orphan}`, want: errorList{unsupported("options.prunePropagation")}},
		"the initial delay must be positive": {change: `retryBackoff: {initial: 0s}`, want: errorList{invalid("retryBackoff.initial")}},
		"the longest delay must be positive": {change: `retryBackoff: {max: -1s}`, want: errorList{invalid("retryBackoff.max")}},
		"the factor must be at least 1":      {change: `retryBackoff: {factor: 0}`, want: errorList{invalid("retryBackoff.factor")}},
		"the limit may not be negative":      {change: `retryBackoff: {limit: -1}`, want: errorList{invalid("retryBackoff.limit")}},
	})
}

func TestValidateIgnoreDifferences(t *testing.T) {
	validate := inRelease(t, func(release *core.Release, rule *core.IgnoreDifferences) {
		release.Spec.IgnoreDifferences = []core.IgnoreDifferences{*rule}
	})
	runCases(t, `group: "*", kind: Deployment, jsonPointers: [/spec/replicas]`, "spec.ignoreDifferences[0]", validate, map[string]testCase{
		"kind is required":                     {change: `kind: null`, want: errorList{missing(".kind")}},
		"kind must be a valid glob":            {change: `kind: "[a"`, want: errorList{invalid(".kind")}},
		"group must be a valid glob":           {change: `group: "[a"`, want: errorList{invalid(".group")}},
		"a rule must select some fields":       {change: `jsonPointers: null`, want: errorList{missing("")}},
		"a field manager is enough":            {change: `jsonPointers: null, managedFieldsManagers: [kubectl]`},
		"a jq expression is enough":            {change: `jsonPointers: null, jqPathExpressions: [".webhooks[].clientConfig"]`},
		"a pointer must start with a slash":    {change: `jsonPointers: [/a, spec]`, want: errorList{invalid(".jsonPointers[1]")}},
		"a jq expression must be valid":        {change: `jqPathExpressions: [".a["]`, want: errorList{invalid(".jqPathExpressions[0]")}},
		"a jq expression may not build values": {change: `jqPathExpressions: ["{a: 1}"]`, want: errorList{invalid(".jqPathExpressions[0]")}},
	})
}
