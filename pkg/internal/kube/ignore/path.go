package ignore

import (
	"slices"
	"strconv"
	"strings"
)

// fieldPath is the path to a field of an object. Each element is a string (a map key) or an int (a list index).
type fieldPath []any

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// parsePointer converts a JSON pointer to a path in the given object. It returns false if the field's parent does not exist.
func parsePointer(pointer string, value any) (fieldPath, bool) {
	var path fieldPath
	for _, token := range strings.Split(pointer, "/")[1:] {
		var step any = pointerEscapes.Replace(token)
		switch value.(type) {
		case map[string]any:
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil {
				return nil, false
			}
			step = index
		default:
			return nil, false
		}
		path = append(path, step)
		value, _ = child(value, step)
	}
	return path, true
}

func child(parent, step any) (any, bool) {
	switch step := step.(type) {
	case string:
		fields, _ := parent.(map[string]any)
		value, found := fields[step]
		return value, found
	case int:
		if items, _ := parent.([]any); step >= 0 && step < len(items) {
			return items[step], true
		}
	}
	return nil, false
}

func (p fieldPath) get(value any) (any, bool) {
	found := true
	for i := 0; found && i < len(p); i++ {
		value, found = child(value, p[i])
	}
	return value, found
}

func (p fieldPath) existsIn(obj any) bool {
	_, found := p.get(obj)
	return found
}

// set sets the field. It does nothing if the field's parent does not exist.
func (p fieldPath) set(obj, value any) {
	parent, _ := p[:len(p)-1].get(obj)
	switch step := p[len(p)-1].(type) {
	case string:
		if fields, ok := parent.(map[string]any); ok {
			fields[step] = value
		}
	case int:
		if _, found := child(parent, step); found {
			parent.([]any)[step] = value
		}
	}
}

// correspondingPath returns the path of the same field in another version of the object. It returns false if the field's parent
// does not exist there. List items that have a name are matched by name instead of by index, because someone else may have
// inserted a container or a webhook before the rendered one.
func (p fieldPath) correspondingPath(from, to any) (fieldPath, bool) {
	result := slices.Clone(p)
	for i, step := range p {
		if to == nil {
			return nil, false
		}
		item, _ := child(from, step)
		if index, inList := step.(int); inList {
			if name, named := nameOf(item); named {
				result[i] = -1
				// Several items can have the same name, such as two mounts of one volume. They are matched in order.
				if nth, indexes := slices.Index(indexesOf(name, from), index), indexesOf(name, to); nth < len(indexes) {
					result[i] = indexes[nth]
				}
			}
		}
		from = item
		to, _ = child(to, result[i])
	}
	return result, true
}

// indexesOf returns the indexes of the list items that have the name.
func indexesOf(name string, list any) (indexes []int) {
	items, _ := list.([]any)
	for i, item := range items {
		if other, named := nameOf(item); named && other == name {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func nameOf(item any) (string, bool) {
	value, _ := child(item, "name")
	name, ok := value.(string)
	return name, ok
}

// correspondingValue returns the value of the same field in another version of the object. hasParent is false if the field's
// parent does not exist in that version. The parent is then new, so nobody can have changed the field.
func (p fieldPath) correspondingValue(from, to any) (value any, found, hasParent bool) {
	result, hasParent := p.correspondingPath(from, to)
	if hasParent {
		value, found = result.get(to)
	}
	return value, found, hasParent
}

// isReserved reports whether the field cannot be ignored, because it identifies the object or only the cluster writes it.
func (p fieldPath) isReserved() bool {
	if len(p) > 1 && p[0] == "metadata" {
		return !slices.Contains([]any{"labels", "annotations", "finalizers", "ownerReferences"}, p[1])
	}
	return len(p) == 0 || slices.Contains([]any{"apiVersion", "kind", "metadata", "status"}, p[0])
}

// removalMarker temporarily replaces a value that will be removed. Removing a list item immediately would change the indexes in
// the paths that have not been processed yet.
type removalMarker struct{}

func removeMarked(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if _, isMarked := item.(removalMarker); isMarked {
				delete(value, key)
			} else {
				value[key] = removeMarked(item)
			}
		}
	case []any:
		kept := value[:0]
		for _, item := range value {
			if _, isMarked := item.(removalMarker); !isMarked {
				kept = append(kept, removeMarked(item))
			}
		}
		return kept
	}
	return value
}
