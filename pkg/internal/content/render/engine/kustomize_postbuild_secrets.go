package engine

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// variableExpression matches an expression such as ${name:0:8}. Of nested expressions, it matches the innermost.
var variableExpression = regexp.MustCompile(`\$\{[^{}]*\}`)

// expandedForms returns what substitution makes of the texts that it changes. Variables are replaced in YAML, whose parser may
// then remove quotes or find a list, so the parsed values are included. Like the booleans in a SOPS file, booleans are left out.
func (v Variables) expandedForms(texts []string) (forms []string) {
	for _, text := range texts {
		if !strings.Contains(text, "$") {
			continue
		}
		// A text that cannot be expanded either fails the render, or is in no object that is substituted.
		if expanded, err := v.expand(text, sets.New[string]()); err == nil && expanded != text {
			forms = append(forms, expanded)
		}
		if result, err := v.Substitute(&unstructured.Unstructured{Object: map[string]any{"value": text}}); err == nil {
			forms = append(forms, scalarsIn(result.Object.Object)...)
		}
	}
	return slices.DeleteFunc(forms, func(form string) bool { return form == "true" || form == "false" })
}

// secretsIn returns the values that variables from Secrets put into an object. used contains the variables that the object uses.
func (v Variables) secretsIn(object *unstructured.Unstructured, used sets.Set[string]) []string {
	expressions := sets.New[string]()
	for name := range used.Intersection(v.fromSecret) {
		expressions.Insert("${" + name + "}")
	}
	if len(expressions) == 0 {
		return nil
	}
	// Substitute has already marshaled this object.
	text, _ := yaml.Marshal(object.Object)
	for _, expression := range variableExpression.FindAllString(string(text), -1) {
		names := sets.New[string]()
		if _, err := v.expand(expression, names); err == nil && len(names.Intersection(v.fromSecret)) > 0 {
			expressions.Insert(expression)
		}
	}
	return v.expandedForms(sets.List(expressions))
}
