package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func TestValidateHealthRules(t *testing.T) {
	const valid = `apiVersion: example.com/v1, resources: [databases], ruleExpression: 'object.status.phase == "Online"'`
	validate := func(rule *extensions.HealthRule) field.ErrorList {
		return ValidateHealthRules(&extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{*rule}})
	}
	runCases(t, valid, "spec.rules[0].", validate, map[string]testCase{
		"apiVersion may be in the core group": {change: `apiVersion: v1`},
		"apiVersion may not be empty":         {change: `apiVersion: null`, want: errorList{invalid("apiVersion")}},
		"apiVersion needs a version":          {change: `apiVersion: apps/`, want: errorList{invalid("apiVersion")}},
		"apiVersion may have only one slash":  {change: `apiVersion: a/b/c`, want: errorList{invalid("apiVersion")}},
		"resources are required":              {change: `resources: null`, want: errorList{missing("resources")}},
		"the rule is required":                {change: `ruleExpression: null`, want: errorList{missing("ruleExpression")}},
		"the rule must compile":               {change: `ruleExpression: "(("`, want: errorList{invalid("ruleExpression")}},
		"the rule must return a bool":         {change: `ruleExpression: "'text'"`, want: errorList{invalid("ruleExpression")}},
		"the rule may read only the object":   {change: `ruleExpression: "release.name == 'a'"`, want: errorList{invalid("ruleExpression")}},
		"the message may read the object":     {change: `messageExpression: "'it is ' + object.status.phase"`},
		"the message must compile":            {change: `messageExpression: "(("`, want: errorList{invalid("messageExpression")}},
		"the message must return a string":    {change: `messageExpression: "1 + 1"`, want: errorList{invalid("messageExpression")}},
	})
}
