package expr

import (
	"fmt"
	"text/template"
)

// ExpandEscaped is like Expand, but passes everything that an action prints through escape. The template's own text is not
// escaped. Escaping comes last, so that no function of the template can undo it.
func ExpandEscaped(text string, variables map[string]any, escape func(string) string) (string, error) {
	compiled, err := NewTemplate(text)
	if err != nil {
		return "", err
	}
	compiled.parsed.Funcs(template.FuncMap{printProbe: func(value any) string {
		if value == nil {
			return missingValue
		}
		printed := fmt.Sprint(value)
		// The limit on the output does not cover this work, because escape may remove characters.
		compiled.budget.chargeBytes(len(printed))
		return escape(printed)
	}})
	return compiled.Expand(variables)
}
