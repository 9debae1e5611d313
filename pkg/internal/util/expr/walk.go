package expr

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// rewriteTemplates calls rewrite for each string in value that contains a template, in a fixed order, and replaces the string
// with the result. It reports whether any string changed. If no string changed, it does not write to value.
func rewriteTemplates(value reflect.Value, path *field.Path, rewrite func(string, *field.Path) string) bool {
	changed := false
	switch value.Kind() {
	case reflect.String:
		if text := value.String(); IsTemplate(text) {
			if result := rewrite(text, path); result != text {
				value.SetString(result)
				changed = true
			}
		}
	case reflect.Pointer:
		changed = rewriteTemplates(value.Elem(), path, rewrite)
	case reflect.Slice:
		for i := range value.Len() {
			changed = rewriteTemplates(value.Index(i), path.Index(i), rewrite) || changed
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if member := value.Field(i); member.CanInterface() && !member.IsZero() {
				changed = rewriteTemplates(member, fieldPath(path, value.Type().Field(i)), rewrite) || changed
			}
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			// A map's values cannot be set in place.
			item := reflect.New(value.Type().Elem()).Elem()
			item.Set(value.MapIndex(key))
			if rewriteTemplates(item, path.Key(key.String()), rewrite) {
				value.SetMapIndex(key, item)
				changed = true
			}
		}
	}
	return changed
}

// fieldPath returns the path of a struct field as it appears in JSON. An inlined struct and the fields of an IntOrString have
// no JSON name, so they have the path of their parent.
func fieldPath(parent *field.Path, member reflect.StructField) *field.Path {
	if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name != "" {
		return parent.Child(name)
	}
	return parent
}
