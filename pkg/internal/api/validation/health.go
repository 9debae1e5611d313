package validation

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// ValidateHealthRules checks the spec of either kind of rule set, and compiles its expressions.
func ValidateHealthRules(spec *extensions.HealthRuleSetSpec) field.ErrorList {
	var errs field.ErrorList
	for i, rule := range spec.Rules {
		at := specPath.Child("rules").Index(i)
		if version, err := schema.ParseGroupVersion(rule.APIVersion); err != nil || version.Version == "" {
			errs = append(errs, field.Invalid(at.Child("apiVersion"), rule.APIVersion, "must be a version, or a group/version"))
		}
		if len(rule.Resources) == 0 {
			errs = append(errs, field.Required(at.Child("resources"), ""))
		}
		errs = append(errs, required(rule.RuleExpression, at.Child("ruleExpression"))...)
		errs = append(errs, compiles(rule.RuleExpression, at.Child("ruleExpression"), expr.CheckBool)...)
		errs = append(errs, compiles(rule.MessageExpression, at.Child("messageExpression"), expr.CheckString)...)
	}
	return errs
}

func compiles(expression string, at *field.Path, check func(string, ...string) error) field.ErrorList {
	if expression == "" {
		return nil
	}
	if err := check(expression, "object"); err != nil {
		return field.ErrorList{field.Invalid(at, expression, err.Error())}
	}
	return nil
}
