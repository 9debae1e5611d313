package validation

import "testing"

func TestValidateTreeRequest(t *testing.T) {
	runCases(t, `spec: {object: {kind: Deployment, name: web}}`, "", ValidateTreeRequest, map[string]testCase{
		"the object is optional":     {change: `spec: null`},
		"the kind is required":       {change: `spec: {object: {kind: null}}`, want: errorList{missing("spec.object.kind")}},
		"the name is required":       {change: `spec: {object: {name: null}}`, want: errorList{missing("spec.object.name")}},
		"continue replaces the spec": {change: `spec: null, continue: abc`},
		"continue excludes the spec": {change: `continue: abc`, want: errorList{forbidden("spec")}},
	})
}
