package apply

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var unknownFieldMessage = regexp.MustCompile(`unknown field "([^"]+)"`)

func isUnknownFieldError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "field not declared in schema")
}

// dropUnknownFields removes the fields that the kind's schema does not have, and reports whether there were any. Server-side
// apply has no option to ignore unknown fields, but a dry-run create with strict field validation lists them all.
func (w *objectWriter) dropUnknownFields(ctx context.Context) bool {
	found := unknownFieldMessage.FindAllStringSubmatch(fmt.Sprint(w.dryRunCreate(ctx, metav1.FieldValidationStrict)), -1)
	for _, match := range found {
		dropField(w.desired.Object, "."+match[1])
	}
	return len(found) > 0
}

// dropField removes the field at a path such as .spec.ports[0].name. It matches the path against the existing keys instead of
// splitting it, because a key may contain dots.
func dropField(value any, path string) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if rest, ok := strings.CutPrefix(path, "."+key); ok && rest == "" {
				delete(value, key)
			} else if ok {
				dropField(child, rest)
			}
		}
	case []any:
		for i, child := range value {
			if rest, ok := strings.CutPrefix(path, fmt.Sprintf("[%d]", i)); ok {
				dropField(child, rest)
			}
		}
	}
}
