package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const validRevision = `spec: {releaseName: shop, number: 1, renderRef: "sha256:a", parts: 1, encoding: gzip}`

func TestValidateReleaseRevision(t *testing.T) {
	runCases(t, validRevision, "spec.", ValidateReleaseRevision, map[string]testCase{
		"releaseName is required":             {change: `spec: {releaseName: null}`, want: errorList{missing("releaseName")}},
		"encoding is required":                {change: `spec: {encoding: null}`, want: errorList{missing("encoding")}},
		"there must be at least one part":     {change: `spec: {parts: 0}`, want: errorList{invalid("parts")}},
		"a sync's revision needs a renderRef": {change: `spec: {renderRef: null}`, want: errorList{missing("renderRef")}},
		"revision 0 needs no renderRef":       {change: `spec: {number: 0, renderRef: null}`},
	})
}

func TestValidateReleaseRevisionUpdate(t *testing.T) {
	old := decode[core.ReleaseRevision](t, validRevision, "")
	validate := func(revision *core.ReleaseRevision) field.ErrorList {
		return ValidateReleaseRevisionUpdate(revision, old)
	}
	runCases(t, validRevision, "", validate, map[string]testCase{
		"the metadata may be changed": {change: `metadata: {labels: {a: b}}`},
		"the data cannot be changed":  {change: `spec: {data: YQ==}`, want: errorList{forbidden("spec")}},
	})
}

func TestValidateHookRun(t *testing.T) {
	runCases(t, `spec: {releaseName: shop, run: {phase: PreSync, name: migrate}, state: Succeeded}`, "spec.", ValidateHookRun, map[string]testCase{
		"releaseName is required":      {change: `spec: {releaseName: null}`, want: errorList{missing("releaseName")}},
		"the phase must be known":      {change: `spec: {run: {phase: Sync}}`, want: errorList{unsupported("run.phase")}},
		"the hook's name is required":  {change: `spec: {run: {name: null}}`, want: errorList{missing("run.name")}},
		"the state is required":        {change: `spec: {state: null}`, want: errorList{missing("state")}},
		"the state may be TimedOut":    {change: `spec: {state: TimedOut}`},
		"the state may not be Running": {change: `spec: {state: Running}`, want: errorList{unsupported("state")}},
	})
}
