package apply

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	smdvalue "sigs.k8s.io/structured-merge-diff/v6/value"
)

// This file finds the values that the field paths in the API server's errors refer to.

const quotedString = `"(?:[^"\\]|\\.)*"`

var (
	// itemSelector matches the part of a path that selects a list item: [0], [="value"] or [key="a",other=1].
	itemSelector = regexp.MustCompile(`^\[((?:[^\]"]|` + quotedString + `)*)\]`)
	itemKey      = regexp.MustCompile(`([^,=]+)=(` + quotedString + `|[^,]*)`)
)

// valuesAtSchemaPath returns the values that match a path from server-side apply, such as .spec.containers[name="app"].args[1].
// It matches the path against the existing keys instead of splitting it, because a key may contain dots.
func valuesAtSchemaPath(value any, path string) (values []any) {
	if path == "" {
		return []any{value}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if rest, ok := strings.CutPrefix(path, "."+key); ok {
				values = append(values, valuesAtSchemaPath(value[key], rest)...)
			}
		}
	case []any:
		match := itemSelector.FindStringSubmatch(path)
		for i, item := range value {
			if match != nil && selectsItem(match[1], i, item) {
				values = append(values, valuesAtSchemaPath(item, path[len(match[0]):])...)
			}
		}
	}
	return values
}

// selectsItem reports whether the text between the brackets of an itemSelector selects a list item.
func selectsItem(selector string, index int, item any) bool {
	format := func(value any) string { return smdvalue.ToString(smdvalue.NewValueInterface(value)) }
	if value, ok := strings.CutPrefix(selector, "="); ok {
		return value == format(item)
	}
	keys := itemKey.FindAllStringSubmatch(selector, -1)
	if keys == nil {
		return selector == strconv.Itoa(index)
	}
	fields, _ := item.(map[string]any)
	return !slices.ContainsFunc(keys, func(key []string) bool {
		// A manifest can leave out a key that has a default, such as the protocol of a port.
		value, isSet := fields[key[1]]
		return isSet && format(value) != key[2]
	})
}

// fieldValue is a value in an object, and its complete path.
type fieldValue struct {
	path  string
	value any
}

// fieldsAtDecodePath returns the fields that match a path from the JSON decoder, such as spec.containers.env.value.
// Such a path has no list indexes, so it can match a field in every item of a list.
func fieldsAtDecodePath(value any, prefix string, names []string) (fields []fieldValue) {
	if len(names) == 0 {
		return []fieldValue{{strings.TrimPrefix(prefix, "."), value}}
	}
	switch value := value.(type) {
	case map[string]any:
		if child, ok := value[names[0]]; ok {
			return fieldsAtDecodePath(child, prefix+"."+names[0], names[1:])
		}
	case []any:
		for _, item := range childrenOf(fieldValue{prefix, value}) {
			fields = append(fields, fieldsAtDecodePath(item.value, item.path, names)...)
		}
	}
	return fields
}

// childrenOf returns the items of a list, or the entries of a map sorted by key.
func childrenOf(field fieldValue) (children []fieldValue) {
	switch value := field.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, fieldValue{field.path + "." + key, value[key]})
		}
	case []any:
		for i, item := range value {
			children = append(children, fieldValue{fmt.Sprintf("%s[%d]", field.path, i), item})
		}
	}
	return children
}
