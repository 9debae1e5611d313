package validation

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// ValidateHealthRules validates the spec of a HealthRuleSet or a GlobalHealthRuleSet, and checks that its CEL expressions
// compile.
func ValidateHealthRules(spec *extensions.HealthRuleSetSpec) field.ErrorList {
	var errs field.ErrorList
	for i, rule := range spec.Rules {
		fldPath := specPath.Child("rules").Index(i)
		if version, err := schema.ParseGroupVersion(rule.APIVersion); err != nil || version.Version == "" {
			errs = append(errs, field.Invalid(fldPath.Child("apiVersion"), rule.APIVersion, "must be an API version such as v1 or apps/v1"))
		}
		if len(rule.Resources) == 0 {
			errs = append(errs, field.Required(fldPath.Child("resources"), ""))
		}
		errs = append(errs, required(rule.RuleExpression, fldPath.Child("ruleExpression"))...)
		errs = append(errs, validateCEL(rule.RuleExpression, fldPath.Child("ruleExpression"), expr.CheckBool)...)
		errs = append(errs, validateCEL(rule.MessageExpression, fldPath.Child("messageExpression"), expr.CheckString)...)
	}
	return errs
}

func validateCEL(expression string, fldPath *field.Path, check func(string, ...string) error) field.ErrorList {
	if expression == "" {
		return nil
	}
	if err := check(expression, "object"); err != nil {
		return field.ErrorList{field.Invalid(fldPath, expression, err.Error())}
	}
	return nil
}
