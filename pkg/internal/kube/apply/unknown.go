package apply

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)

func isOfUnknownField(err error) bool {
	return err != nil && strings.Contains(err.Error(), "field not declared in schema")
}

// dropUnknownFields is true if it found any. An apply cannot be told to ignore them, but a strict create lists them all.
func (w *write) dropUnknownFields(ctx context.Context) bool {
	found := unknownField.FindAllStringSubmatch(fmt.Sprint(w.tryCreate(ctx, metav1.FieldValidationStrict)), -1)
	for _, match := range found {
		dropField(w.desired.Object, "."+match[1])
	}
	return len(found) > 0
}

// dropField follows a path such as .spec.ports[0].name. It goes by the keys that are there, as those may hold dots.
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
