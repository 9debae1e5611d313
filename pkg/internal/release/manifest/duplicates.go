package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// KeyedList describes a list whose items must differ in some fields, or server-side apply rejects the object.
type KeyedList struct {
	// Field is the name of the list.
	Field string
	// Keys are the fields that identify an item. A list of strings or numbers has none.
	Keys []string
}

// commonKeyedLists are the lists of Pods and ServiceAccounts in which Kubernetes accepts duplicates from other clients.
var commonKeyedLists = []KeyedList{
	{"env", []string{"name"}}, {"ports", []string{"containerPort", "protocol"}}, {"imagePullSecrets", []string{"name"}},
	{"hostAliases", []string{"ip"}}, {"secrets", []string{"name"}},
}

// DuplicateWarnings returns a warning for each list item that is rendered more than once. It does not change the objects, because
// that would change the render's digest.
func DuplicateWarnings(objects []*unstructured.Unstructured) (warnings []string) {
	for _, obj := range objects {
		// A custom resource may use the same names for lists in which duplicates are kept.
		if !slices.Contains([]string{"", "apps", "batch"}, obj.GroupVersionKind().Group) {
			continue
		}
		found := sets.New[string]()
		for _, list := range commonKeyedLists {
			list.visit(obj.Object, func(_ map[string]any, items []any) {
				for i, next := range list.nextDuplicates(items) {
					if fields, _ := items[i].(map[string]any); next > 0 {
						found.Insert(fmt.Sprintf("%s %q lists %v more than once in %s; the last one is used", obj.GetKind(), obj.GetName(), fields[list.Keys[0]], list.Field))
					}
				}
			})
		}
		warnings = append(warnings, sets.List(found)...)
	}
	return warnings
}

// KeepLast removes each item that a later item repeats, from every such list of the object. It reports whether there were any.
func (l KeyedList) KeepLast(obj *unstructured.Unstructured) (changed bool) {
	l.visit(obj.Object, func(parent map[string]any, items []any) {
		kept := make([]any, 0, len(items))
		for i, next := range l.nextDuplicates(items) {
			item := items[i]
			if next == 0 {
				kept = append(kept, item)
				continue
			}
			if changed = true; l.Field == "env" {
				expandVariable(item, items[i+1:next+1])
			}
		}
		parent[l.Field] = kept
	})
	return changed
}

func (l KeyedList) visit(value any, visitor func(parent map[string]any, items []any)) {
	switch value := value.(type) {
	case map[string]any:
		if items, isList := value[l.Field].([]any); isList {
			visitor(value, items)
		}
		for _, child := range value {
			l.visit(child, visitor)
		}
	case []any:
		for _, child := range value {
			l.visit(child, visitor)
		}
	}
}

// nextDuplicates returns, for each item, the index of the next item with the same key, or 0 if there is none.
func (l KeyedList) nextDuplicates(items []any) []int {
	next, seen := make([]int, len(items)), map[string]int{}
	for i, item := range slices.Backward(items) {
		if key := l.keyOf(item); key != nil {
			text := fmt.Sprintf("%#v", key)
			next[i], seen[text] = seen[text], i
		}
	}
	return next
}

// keyOf returns nil if the item lacks a key. The item then belongs to another kind of list that has the same name.
func (l KeyedList) keyOf(item any) (key []any) {
	fields, isMap := item.(map[string]any)
	if !isMap && len(l.Keys) == 0 {
		return []any{item}
	}
	for _, name := range l.Keys {
		switch value := fields[name]; {
		case value != nil:
			key = append(key, value)
		case name == "protocol":
			key = append(key, "TCP")
		default:
			return nil
		}
	}
	return key
}

// maxExpansion limits how much a value may grow, because each duplicate could double it. Linux has the same limit for a variable.
const maxExpansion = 128 << 10

// variableReference matches $(NAME), and also $$, which escapes a reference.
var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expandVariable writes the value of a variable that is about to be removed into the later variables that refer to it, as the
// kubelet would have done. This keeps, for example, a second OPTS with the value "$(OPTS) -v" working.
func expandVariable(removed any, later []any) {
	variable, _ := removed.(map[string]any)
	if variable["valueFrom"] != nil {
		return
	}
	value, _ := variable["value"].(string)
	for _, item := range later {
		other, _ := item.(map[string]any)
		if text, isText := other["value"].(string); isText && len(value)*strings.Count(text, "$(") <= maxExpansion {
			other["value"] = variableReference.ReplaceAllStringFunc(text, func(reference string) string {
				if reference == fmt.Sprintf("$(%v)", variable["name"]) {
					return value
				}
				return reference
			})
		}
	}
}
