package expr

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// missingValue is the value of an optional key that is missing. It is the empty string, because Go returns the empty string for
// a missing label, and every string function accepts it.
const missingValue = ""

var sprigFunctions = sprig.TxtFuncMap()

// selectors are the functions that only select or test a part of their arguments. They are not charged for the size of their
// arguments.
var selectors = template.FuncMap{
	"index":    index,
	"hasKey":   hasKey,
	"default":  sprigFunctions["default"],
	"empty":    sprigFunctions["empty"],
	"coalesce": sprigFunctions["coalesce"],
	"ternary":  sprigFunctions["ternary"],
	"first":    sprigFunctions["mustFirst"],
	"last":     sprigFunctions["mustLast"],
}

// functions contains every function that a template may call, except for the built-in logical operators, comparisons, len and
// slice. The result of each function depends only on its arguments, and no function modifies its arguments. A function whose
// cost is not linear in the size of its arguments needs an entry in extraCosts.
var functions = func() template.FuncMap {
	funcs := template.FuncMap{
		// The built-in functions that allocate are listed so that they are metered.
		"print":    fmt.Sprint,
		"printf":   fmt.Sprintf,
		"println":  fmt.Sprintln,
		"html":     template.HTMLEscaper,
		"js":       template.JSEscaper,
		"urlquery": template.URLQueryEscaper,

		// Sprig's functions with these names hide errors, depend on the iteration order of a map or sort in place, so they are
		// replaced.
		"b64dec":          b64dec,
		"keys":            keys,
		"sortAlpha":       sortAlpha,
		"toJson":          sprigFunctions["mustToJson"],
		"regexMatch":      sprigFunctions["mustRegexMatch"],
		"regexFind":       sprigFunctions["mustRegexFind"],
		"regexReplaceAll": sprigFunctions["mustRegexReplaceAll"],
	}
	for _, name := range []string{
		"lower", "upper", "title", "trim", "trimAll", "trimPrefix", "trimSuffix", "trunc", "substr",
		"contains", "hasPrefix", "hasSuffix", "replace", "repeat", "indent", "nindent", "quote", "squote", "cat",
		"splitList", "join", "list", "dict", "has", "append", "base", "dir",
		"toString", "int", "int64", "add", "add1", "sub", "mul", "div", "mod", "min", "max",
		"b64enc", "sha1sum", "sha256sum", "semverCompare", "fail",
	} {
		funcs[name] = sprigFunctions[name]
	}
	maps.Copy(funcs, selectors)
	return funcs
}()

// index is like the built-in index function, but returns missingValue if a key is missing at any depth.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		if item == nil || item == missingValue {
			break
		}
		collection, at := reflect.ValueOf(item), reflect.ValueOf(key)
		switch {
		case collection.Kind() == reflect.Map && at.Kind() == reflect.String:
			item = nil
			if found := collection.MapIndex(at); found.IsValid() {
				item = found.Interface()
			}
		case collection.Kind() == reflect.Slice && at.CanInt():
			if at.Int() < 0 || at.Int() >= int64(collection.Len()) {
				return nil, fmt.Errorf("index %d is out of range", at.Int())
			}
			item = collection.Index(int(at.Int())).Interface()
		default:
			return nil, fmt.Errorf("cannot index %s with %s", describeValue(item), describeValue(key))
		}
	}
	if item == nil {
		return missingValue, nil
	}
	return item, nil
}

func hasKey(item any, key string) bool {
	collection := reflect.ValueOf(item)
	return collection.Kind() == reflect.Map && collection.MapIndex(reflect.ValueOf(key)).IsValid()
}

func keys(item any) ([]string, error) {
	switch item := item.(type) {
	case map[string]any:
		return slices.Sorted(maps.Keys(item)), nil
	case map[string]string:
		return slices.Sorted(maps.Keys(item)), nil
	}
	return nil, fmt.Errorf("expected a map, but got %s", describeValue(item))
}

func sortAlpha(list any) []string {
	toStrings := sprigFunctions["toStrings"].(func(any) []string)
	return slices.Sorted(slices.Values(toStrings(list)))
}

func b64dec(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err
}
