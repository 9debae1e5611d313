package ignore

import (
	"slices"
	"strconv"
	"strings"
)

// fieldPath leads to a field of one object. Each step is a string for a map, or an int for a list.
type fieldPath []any

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// parsePointer is false if the object lacks the field's parent.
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

// set does nothing if the parent is not there.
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

// counterpart returns the path of the same field in another version of the object, if its parent is there.
// Items of a list are the same if their names are, as others may have put a container or a webhook before ours.
func (p fieldPath) counterpart(from, to any) (fieldPath, bool) {
	same := slices.Clone(p)
	for i, step := range p {
		if to == nil {
			return nil, false
		}
		item, _ := child(from, step)
		if index, inList := step.(int); inList {
			if name, named := nameOf(item); named {
				same[i] = -1
				// Several items may share a name, as the mounts of one volume do.
				if nth, places := slices.Index(placesOf(name, from), index), placesOf(name, to); nth < len(places) {
					same[i] = places[nth]
				}
			}
		}
		from = item
		to, _ = child(to, same[i])
	}
	return same, true
}

// placesOf returns where a list has items of a name.
func placesOf(name string, list any) (places []int) {
	items, _ := list.([]any)
	for i, item := range items {
		if other, named := nameOf(item); named && other == name {
			places = append(places, i)
		}
	}
	return places
}

func nameOf(item any) (string, bool) {
	value, _ := child(item, "name")
	name, ok := value.(string)
	return name, ok
}

// valueOfCounterpart is not known if the field's parent is new: nobody can have changed a field of that.
func (p fieldPath) valueOfCounterpart(from, to any) (value any, found, known bool) {
	same, known := p.counterpart(from, to)
	if known {
		value, found = same.get(to)
	}
	return value, found, known
}

// isReserved is true of what says which object this is, and of what only the target writes.
func (p fieldPath) isReserved() bool {
	if len(p) > 1 && p[0] == "metadata" {
		return !slices.Contains([]any{"labels", "annotations", "finalizers", "ownerReferences"}, p[1])
	}
	return len(p) == 0 || slices.Contains([]any{"apiVersion", "kind", "metadata", "status"}, p[0])
}

// absent stands for a field that is to be removed, so that the places of a list's other items hold until all are known.
type absent struct{}

func withoutAbsent(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if _, isAbsent := item.(absent); isAbsent {
				delete(value, key)
			} else {
				value[key] = withoutAbsent(item)
			}
		}
	case []any:
		kept := value[:0]
		for _, item := range value {
			if _, isAbsent := item.(absent); !isAbsent {
				kept = append(kept, withoutAbsent(item))
			}
		}
		return kept
	}
	return value
}
