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

// absent is what an optional key that is missing reads as. It is what Go gives
// for a missing label, and every string function accepts it.
const absent = ""

var sprigFunctions = sprig.TxtFuncMap()

// selectors only pick among their arguments, so they are not charged for the size of those.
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

// functions is all that a template may call, apart from the built-in logic,
// comparisons, len and slice. Each gives a result that depends on its arguments
// alone and modifies none. One that is not linear in them needs an entry in surcharges.
var functions = func() template.FuncMap {
	funcs := template.FuncMap{
		// The built-in functions that allocate are listed so that they are metered.
		"print":    fmt.Sprint,
		"printf":   fmt.Sprintf,
		"println":  fmt.Sprintln,
		"html":     template.HTMLEscaper,
		"js":       template.JSEscaper,
		"urlquery": template.URLQueryEscaper,

		// Under their plain names, sprig's versions hide errors, follow map order or sort in place.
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

// index is the built-in index, except that a key missing at any depth gives absent.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		if item == nil || item == absent {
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
			return nil, fmt.Errorf("cannot index %T with %T", item, key)
		}
	}
	if item == nil {
		return absent, nil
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
	return nil, fmt.Errorf("%T is not a map", item)
}

func sortAlpha(list any) []string {
	toStrings := sprigFunctions["toStrings"].(func(any) []string)
	return slices.Sorted(slices.Values(toStrings(list)))
}

func b64dec(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err
}
