package manifest

import (
	"fmt"
	"maps"
	"reflect"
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
			outcome := "the items are merged"
			if list.Field == "env" {
				outcome = "the last one is used"
			}
			list.visit(obj.Object, func(_ map[string]any, items []any) {
				_, dropped := list.merged(items)
				for _, item := range dropped {
					fields, _ := item.(map[string]any)
					found.Insert(fmt.Sprintf("%s %q lists %v more than once in %s; %s", obj.GetKind(), obj.GetName(), fields[list.Keys[0]], list.Field, outcome))
				}
			})
		}
		warnings = append(warnings, sets.List(found)...)
	}
	return warnings
}

// Merge turns the items with the same key into one, in every such list of the object, and reports whether it changed anything.
// Of two variables, the last one is used. Other items are left alone if merging them could change their meaning.
func (l KeyedList) Merge(obj *unstructured.Unstructured) (changed bool) {
	l.visit(obj.Object, func(parent map[string]any, items []any) {
		if kept, dropped := l.merged(items); len(dropped) > 0 {
			parent[l.Field], changed = kept, true
		}
	})
	return changed
}

// merged returns a list without its duplicates, and the items that were dropped. It does not change items.
func (l KeyedList) merged(items []any) (kept, dropped []any) {
	items = slices.Clone(items)
	if l.Field == "env" && slices.Equal(l.Keys, []string{"name"}) {
		for i, next := range l.nextDuplicates(items) {
			if next > 0 && expandVariable(items[i], items[i+1:next+1]) {
				dropped = append(dropped, items[i])
			} else {
				kept = append(kept, items[i])
			}
		}
		return kept, dropped
	}
	first := map[string]int{}
	for _, item := range items {
		key := l.keyOf(item)
		text := fmt.Sprintf("%#v", key)
		if i, isRepeated := first[text]; !isRepeated && key != nil {
			first[text] = len(kept)
		} else if isRepeated {
			if both, ok := l.combine(kept[i], item); ok {
				kept[i], dropped = both, append(dropped, item)
				continue
			}
		}
		kept = append(kept, item)
	}
	return kept, dropped
}

// combine returns one item that means the same as two items with the same key, if there is such an item.
func (l KeyedList) combine(first, second any) (any, bool) {
	a, _ := first.(map[string]any)
	b, _ := second.(map[string]any)
	switch {
	case reflect.DeepEqual(first, second):
		return first, true
	case a == nil || b == nil:
	case l.Field == "hostAliases":
		names, _ := a["hostnames"].([]any)
		more, _ := b["hostnames"].([]any)
		both := maps.Clone(a)
		both["hostnames"], _ = KeyedList{}.merged(slices.Concat(names, more))
		return both, true
	case l.Field == "ports" && isPartOf(b, a):
		return first, true
	case l.Field == "ports" && isPartOf(a, b):
		return second, true
	}
	return nil, false
}

// isPartOf reports whether a port says nothing that another port with the same number and protocol does not say.
func isPartOf(port, other map[string]any) bool {
	for name, value := range port {
		if name != "protocol" && !reflect.DeepEqual(value, other[name]) {
			return false
		}
	}
	return true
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
// It returns false, and changes nothing, if a reference cannot be replaced. It replaces the items of later with copies.
func expandVariable(removed any, later []any) bool {
	variable, _ := removed.(map[string]any)
	value, _ := variable["value"].(string)
	reference, expanded := fmt.Sprintf("$(%v)", variable["name"]), slices.Clone(later)
	for i, item := range later {
		other, _ := item.(map[string]any)
		text, _ := other["value"].(string)
		if !slices.Contains(variableReference.FindAllString(text, -1), reference) {
			continue
		}
		if variable["valueFrom"] != nil || len(value)*strings.Count(text, reference) > maxExpansion {
			return false
		}
		other = maps.Clone(other)
		other["value"] = variableReference.ReplaceAllStringFunc(text, func(found string) string {
			if found == reference {
				return value
			}
			return found
		})
		expanded[i] = other
	}
	copy(later, expanded)
	return true
}
