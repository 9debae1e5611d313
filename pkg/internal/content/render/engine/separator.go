package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// If the --- separator between two objects is missing, they are parsed as one map with duplicate keys. Parsers keep the last
// value of a key, so the first object would disappear from the render and be pruned. Many published charts have duplicate keys by
// mistake, so duplicate keys are an error only if they identify two different objects.

var (
	errTwoObjects     = errors.New(`found two objects, and only the last would be kept; put a line with "---" between them`)
	errTwoJSONObjects = errors.New("found two objects, and only the last would be kept; put each object in its own braces")
	errTwoItems       = errors.New("found two objects, and only the last would be kept; make each object a separate list item")
)

// checkSeparators returns an error for a missing separator in a file that another parser will read. It leaves all
// other errors to that parser.
func checkSeparators(text []byte) error {
	for doc := range splitDocuments(text) {
		if err := doc.checkSeparators(); err != nil {
			return err
		}
	}
	return nil
}

func (d document) checkSeparators() error {
	if values, isJSON := decodeJSONStream[json.RawMessage](d.text); isJSON {
		for _, value := range values {
			if err := checkOneObject(jsonEntries(value), errTwoJSONObjects); err != nil {
				return d.withLineNumber(err)
			}
		}
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.text))
	for isFirst := true; ; isFirst = false {
		// A MapSlice keeps duplicate keys, and omits the entries that come from a merge key (<<).
		var entries yaml.MapSlice
		if err := decoder.Decode(&entries); err != nil {
			// This error means that more content follows an object in flow style, or an end marker, without a separator.
			// Kustomize stops reading before that content, so it would not report the error.
			if !isFirst && strings.Contains(err.Error(), "did not find expected <document start>") {
				return d.syntaxError(err)
			}
			return nil
		}
		if err := checkOneObject(entries, errTwoObjects); err != nil {
			return d.withLineNumber(err)
		}
	}
}

// checkOneObject returns problem if a map contains two objects. It also checks the items of a List.
func checkOneObject(entries yaml.MapSlice, problem error) error {
	if containsTwoObjects(entries) {
		return problem
	}
	if kind, _ := lastValue(entries, "kind").(string); !strings.HasSuffix(kind, "List") {
		return nil
	}
	items, _ := lastValue(entries, "items").([]any)
	for i, item := range items {
		object, _ := item.(yaml.MapSlice)
		if err := checkOneObject(object, errTwoItems); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

func containsTwoObjects(entries yaml.MapSlice) bool {
	kinds, metadata := valuesOf(entries, "kind"), valuesOf(entries, "metadata")
	var names, namespaces []any
	var isGenerated bool
	for _, value := range metadata {
		fields, _ := value.(yaml.MapSlice)
		name := lastValue(fields, "name")
		if prefix := lastValue(fields, "generateName"); name == nil && prefix != nil {
			name, isGenerated = prefix, true
		}
		if name != nil {
			names, namespaces = append(names, name), append(namespaces, lastValue(fields, "namespace"))
		}
	}
	switch {
	case differ(kinds) || differ(names):
		return true
	case len(kinds) < 2:
		return false
	case len(names) < 2:
		// Lists have no names, so compare their items.
		return differ(valuesOf(entries, "items"))
	}
	return isGenerated || differ(namespaces) || differ(apiGroupsOf(entries))
}

func apiGroupsOf(entries yaml.MapSlice) []any {
	groups := valuesOf(entries, "apiVersion")
	for i, value := range groups {
		apiVersion, _ := value.(string)
		groups[i] = apiVersion[:strings.Index(apiVersion, "/")+1]
	}
	return groups
}

func valuesOf(entries yaml.MapSlice, key string) []any {
	var values []any
	for _, entry := range entries {
		if name, _ := entry.Key.(string); name == key && entry.Value != nil {
			values = append(values, entry.Value)
		}
	}
	return values
}

func lastValue(entries yaml.MapSlice, key string) any {
	if values := valuesOf(entries, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return nil
}

func differ(values []any) bool {
	return slices.ContainsFunc(values, func(value any) bool { return !reflect.DeepEqual(value, values[0]) })
}

// jsonEntries returns the entries that identify a JSON object, including duplicates. It returns nil if the value is
// not an object.
func jsonEntries(object json.RawMessage) yaml.MapSlice {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	var entries yaml.MapSlice
	for decoder.More() {
		key, err := decoder.Token()
		var raw json.RawMessage
		if err != nil || decoder.Decode(&raw) != nil {
			break
		}
		// A value of the wrong type stays empty here, and is reported when the object is checked.
		switch key {
		case "metadata":
			entries = append(entries, yaml.MapItem{Key: key, Value: jsonEntries(raw)})
		case "items":
			var items []json.RawMessage
			_ = json.Unmarshal(raw, &items)
			objects := make([]any, len(items))
			for i, item := range items {
				objects[i] = jsonEntries(item)
			}
			entries = append(entries, yaml.MapItem{Key: key, Value: objects})
		case "apiVersion", "kind", "name", "generateName", "namespace":
			var value any
			_ = json.Unmarshal(raw, &value)
			entries = append(entries, yaml.MapItem{Key: key, Value: value})
		}
	}
	return entries
}
