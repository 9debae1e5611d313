// Package errtext removes Go type names and Go syntax from the errors of libraries, so that the errors can be shown to users.
//
// Helm, Kustomize and the YAML and patch libraries return most of these errors only as text, so this package matches
// on the text. A message that it does not recognise is left unchanged.
package errtext

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// goType matches the name of a Go type as the reflect package prints it.
const goType = `((?:\[\]|\*|map\[[^\]]*\])*(?:interface \{\}|struct \{.*\}|\w+(?:\.\w+)?))`

// rule replaces each match of a pattern. replace receives the match, followed by the pattern's groups.
type rule struct {
	pattern *regexp.Regexp
	replace func(groups []string) string
}

// newRule returns a rule with a fixed replacement, in which $1 stands for the pattern's first group.
func newRule(pattern, replacement string) rule {
	compiled := regexp.MustCompile(pattern)
	return rule{compiled, func(groups []string) string { return compiled.ReplaceAllString(groups[0], replacement) }}
}

var rules = []rule{
	// Decoding JSON and YAML.
	newRule(`error unmarshaling JSON: while decoding JSON: (?:json: )?`, ""),
	{regexp.MustCompile(`(?:json: )?cannot unmarshal (\w+)(?: \S+)? into Go (?:struct field (\S+)|value) of type ` + goType), wrongJSONType},
	newRule(`invalid map key: (?:map\[|\[\])interface \{\}.*`, "a key is a map or a list; check for {{ }} from a template that was not rendered"),

	// Helm and its templates.
	newRule(`(?s)type mismatch on (\S+): %!t\(.*\)`, `the values of subchart "$1" must be a map`),
	newRule(`nil pointer evaluating `+goType+`\.(\w+)`, `cannot read the field "$2" of a value that is not set`),
	newRule(`can't evaluate field (\w+) in type `+goType, `the value has no field "$1"`),
	{regexp.MustCompile(`wrong type for value; expected ` + goType + `; got ` + goType), wrongGoType},
	{regexp.MustCompile(`invalid value; expected ` + goType), func(groups []string) string {
		return "the value is not set; expected " + describe(groups[1])
	}},
	{regexp.MustCompile(`incompatible types for comparison: ` + goType + ` and ` + goType), func(groups []string) string {
		return fmt.Sprintf("cannot compare %s with %s", describe(groups[1]), describe(groups[2]))
	}},

	// Kustomize.
	newRule(`(?s)missing metadata\.name in object \{\{\S* (\w+)\}.*\}\}`, "missing metadata.name in an object of kind $1"),

	// JSON patches.
	newRule(`(?:value was not a proper array index: '[^']*': )?strconv\.Atoi: parsing ("[^"]*"): invalid syntax`, "$1 is not a list index"),
	newRule(`: %!w\(<nil>\)`, ""),

	// Strategic merge patches.
	newRule(`(?s)map: map\[.*\] does not contain declared merge key: (\w+)`, `a list item has no "$1" field, which is the list's merge key`),
	newRule(`(?s)list element types are not identical: \[.*\]`, "the items of a list have different types in the patch and the object"),
	newRule(`(?s)unknown patch type: (.*?) in map: map\[.*\]`, `unknown $$patch directive "$1"`),
	newRule(`(?s)The order in patch list:.*doesn't match \$setElementOrder list:.*`, "the order of a list does not match its $$setElementOrder"),
	{regexp.MustCompile(`expected a ` + goType + `, but received a ` + goType), wrongGoType},
}

// Simplify returns an error whose message has the Go type names and Go syntax replaced with plain words. The result wraps err.
// If there is nothing to replace, or err is nil, Simplify returns err itself. It does not redact secrets.
func Simplify(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, r := range rules {
		message = r.pattern.ReplaceAllStringFunc(message, func(match string) string { return r.replace(r.pattern.FindStringSubmatch(match)) })
	}
	if message == err.Error() {
		return err
	}
	return &simplifiedError{message, err}
}

type simplifiedError struct {
	message string
	cause   error
}

func (e *simplifiedError) Error() string { return e.message }
func (e *simplifiedError) Unwrap() error { return e.cause }

// jsonTypes translates the words that encoding/json uses for the type of a value.
var jsonTypes = map[string]string{"array": "a list", "object": "a map", "string": "a string", "bool": "a boolean", "number": "a number"}

// wrongJSONType formats a type error of encoding/json. The groups are the type of the value, the field and the field's Go type.
func wrongJSONType(groups []string) string {
	message := "wrong type"
	// The path starts with the name of a struct, and includes the names of embedded structs, which are capitalised.
	path := slices.DeleteFunc(strings.Split(groups[2], ".")[1:], func(name string) bool { return name == "" || unicode.IsUpper(rune(name[0])) })
	if len(path) > 0 {
		message += fmt.Sprintf(" in field %q", strings.Join(path, "."))
	}
	got, expected := cmp.Or(jsonTypes[groups[1]], groups[1]), describe(groups[3])
	if expected == unknownType {
		return fmt.Sprintf("%s: %s is not allowed here", message, got)
	}
	return fmt.Sprintf("%s: expected %s, got %s", message, expected, got)
}

// wrongGoType formats a type error whose groups are the expected and the actual Go type.
func wrongGoType(groups []string) string {
	return fmt.Sprintf("wrong type: expected %s, got %s", describe(groups[1]), describe(groups[2]))
}

const unknownType = "a value of another type"

// describe returns the word that YAML users know for a Go type. It returns unknownType if the name does not reveal the type.
func describe(name string) string {
	switch {
	case strings.HasPrefix(name, "[]"):
		return "a list"
	case strings.HasPrefix(name, "map["), strings.HasPrefix(name, "struct {"), name == "common.Values":
		return "a map"
	}
	switch name {
	case "string":
		return "a string"
	case "bool":
		return "a boolean"
	case "int", "int32", "int64":
		return "an integer"
	case "float64":
		return "a floating-point number"
	}
	return unknownType
}
