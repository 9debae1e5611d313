package registry

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var (
	healthRuleSetKind = ruleSetKind("healthrulesets", &extensions.HealthRuleSetList{}, false,
		func(set *extensions.HealthRuleSet) *extensions.HealthRuleSetSpec { return &set.Spec })
	globalHealthRuleSetKind = ruleSetKind("globalhealthrulesets", &extensions.GlobalHealthRuleSetList{}, true,
		func(set *extensions.GlobalHealthRuleSet) *extensions.HealthRuleSetSpec { return &set.Spec })
)

func ruleSetKind[T any](resource string, list runtime.Object, clusterScoped bool, spec func(*T) *extensions.HealthRuleSetSpec) kind[T] {
	return kind[T]{
		resource:      extensions.SchemeGroupVersion.WithResource(resource),
		list:          list,
		clusterScoped: clusterScoped,
		desired:       func(set *T) any { return spec(set) },
		validate:      func(set *T) field.ErrorList { return validation.ValidateHealthRules(spec(set)) },
		columns: []column[T]{
			{name: "Rules", description: "The number of rules in the rule set.", cell: func(set *T) string { return fmt.Sprint(len(spec(set).Rules)) }},
		},
	}
}
