package typeerror

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// formats describes the types that parse their own values. The decoder returns the errors of these types without the path of the
// field, so the only way to find the field is to parse each value again.
var formats = map[reflect.Type]string{
	reflect.TypeFor[metav1.Duration]():    "a duration with the units h, m, s or ms, such as 30s, 5m or 1h30m",
	reflect.TypeFor[metav1.Time]():        "a time such as 2006-01-02T15:04:05Z",
	reflect.TypeFor[metav1.MicroTime]():   "a time such as 2006-01-02T15:04:05.000000Z",
	reflect.TypeFor[resource.Quantity]():  "a quantity such as 2, 500m or 128Mi",
	reflect.TypeFor[intstr.IntOrString](): "a 32-bit integer or a string",
	reflect.TypeFor[[]byte]():             "base64 text",
}

const (
	maxInvalidValues = 10
	maxQuotedLength  = 64
)

// InvalidValue is a duration, a time, a quantity, an int-or-string or base64 text that cannot be parsed.
type InvalidValue struct {
	Path *field.Path
	// Want describes the values that are valid.
	Want string
	// Cause is the parser's error. It may quote the value.
	Cause error

	// quoted is nil if the value is too large to show, or is binary data.
	quoted any
}

// FieldError describes the value as Kubernetes' validation does. The description quotes the value.
func (v InvalidValue) FieldError() *field.Error {
	if v.quoted == nil {
		return field.Invalid(v.Path, field.OmitValueType{}, "must be "+v.Want)
	}
	return field.Invalid(v.Path, v.quoted, "must be "+v.Want)
}

// Search finds the invalid values in decoded JSON. It ignores unknown fields, and any other value of the wrong type.
type Search struct {
	// ItemsByName makes a path identify a list item by its name, if it has one. Set it for a strategic merge patch, whose lists
	// contain only the items that change.
	ItemsByName bool
	// Found contains the first few invalid values.
	Found []InvalidValue
}

// InvalidValues returns the first few invalid values in a document that is to be decoded into a Go type.
func InvalidValues(document any, goType reflect.Type) []InvalidValue {
	var search Search
	search.Check(document, goType, nil)
	return search.Found
}

// Check searches a value that is to be decoded into a Go type. path is the path of the value, or nil for the document itself.
func (s *Search) Check(value any, goType reflect.Type, path *field.Path) {
	if value == nil || goType == nil || len(s.Found) >= maxInvalidValues {
		return
	}
	goType = withoutPointer(goType)
	if want, ok := formats[goType]; ok {
		// Encoding cannot fail, because the value was decoded from JSON.
		encoded, _ := json.Marshal(value)
		if err := json.Unmarshal(encoded, reflect.New(goType).Interface()); err != nil {
			if len(encoded) > maxQuotedLength || goType.Kind() == reflect.Slice {
				value = nil
			}
			s.Found = append(s.Found, InvalidValue{Path: path, Want: want, Cause: err, quoted: value})
		}
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if goType.Kind() == reflect.Slice {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			childType, childPath := child(goType, path, key)
			s.Check(value[key], childType, childPath)
		}
	case []any:
		if goType.Kind() != reflect.Slice {
			return
		}
		for i, item := range value {
			itemPath := path.Index(i)
			fields, _ := item.(map[string]any)
			if name, ok := fields["name"].(string); ok && s.ItemsByName {
				itemPath = path.Key("name=" + name)
			}
			s.Check(item, goType.Elem(), itemPath)
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// CheckAt searches the value that a JSON patch puts at a JSON pointer, in a document of the given type.
func (s *Search) CheckAt(pointer string, value any, documentType reflect.Type) {
	goType, path := documentType, (*field.Path)(nil)
	for _, key := range strings.Split(pointer, "/")[1:] {
		if goType, path = child(withoutPointer(goType), path, pointerEscapes.Replace(key)); goType == nil {
			return
		}
	}
	s.Check(value, goType, path)
}

// child returns the type and the path of a field, a map entry or a list item. The type is nil if there is no such child.
func child(parent reflect.Type, path *field.Path, key string) (reflect.Type, *field.Path) {
	switch parent.Kind() {
	case reflect.Map, reflect.Slice:
		return parent.Elem(), path.Key(key)
	case reflect.Struct:
		return fieldType(parent, key), path.Child(key)
	default:
		return nil, nil
	}
}

// fieldType returns the type of the field with a JSON name, or nil. It also looks in the structs that are inlined.
func fieldType(structType reflect.Type, name string) reflect.Type {
	for candidate := range structType.Fields() {
		tag, _, _ := strings.Cut(candidate.Tag.Get("json"), ",")
		if inlined := withoutPointer(candidate.Type); tag == "" && candidate.Anonymous && inlined.Kind() == reflect.Struct {
			if found := fieldType(inlined, name); found != nil {
				return found
			}
		} else if tag != "-" && candidate.IsExported() && cmp.Or(tag, candidate.Name) == name {
			return candidate.Type
		}
	}
	return nil
}

func withoutPointer(goType reflect.Type) reflect.Type {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return goType
}
