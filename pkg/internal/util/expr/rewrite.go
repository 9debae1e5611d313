package expr

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Rewrite replaces each string that ExpandAll would expand with the result of rewrite. value must be a pointer.
func Rewrite(value any, path *field.Path, rewrite func(text string, path *field.Path) string) {
	rewriteTemplates(reflect.ValueOf(value), path, rewrite)
}

// Expander returns a function that works like Expand. All of its calls share one budget.
func Expander(variables map[string]any) func(text string) (string, error) {
	shared := sync.OnceValue(func() *expander { return newExpander(variables) })
	return func(text string) (string, error) { return shared().expand(text) }
}
