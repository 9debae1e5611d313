// Package errtext removes Go type names and Go syntax from the errors of libraries, so that the errors can be shown to users.
//
// Helm, Kustomize and the YAML and patch libraries return most of these errors only as text, so this package matches
// on the text. A message that it does not recognise is left unchanged.
package errtext

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/convoy-release/convoy/pkg/internal/util/typeerror"
)

const goType = typeerror.GoTypePattern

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
	message = typeerror.Replace(message, wrongJSONType)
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

// wrongJSONType formats a type error of encoding/json.
func wrongJSONType(mismatch typeerror.Mismatch) string {
	message := "wrong type"
	if len(mismatch.Fields) > 0 {
		message += fmt.Sprintf(" in field %q", mismatch.Path())
	}
	if mismatch.Want == "" {
		return fmt.Sprintf("%s: %s is not allowed here", message, mismatch.Got)
	}
	return fmt.Sprintf("%s: expected %s, got %s", message, mismatch.Want, mismatch.Got)
}

// wrongGoType formats a type error whose groups are the expected and the actual Go type.
func wrongGoType(groups []string) string {
	return fmt.Sprintf("wrong type: expected %s, got %s", describe(groups[1]), describe(groups[2]))
}

// describe returns the word that YAML users know for the Go type of a value in a template or a patch.
func describe(name string) string {
	switch name {
	case "common.Values":
		return typeerror.Map
	case "float64":
		// Helm reads every number in a values file as a float, and a template cannot compare a float with an integer.
		return "a floating-point number"
	default:
		return cmp.Or(typeerror.Name(name), "a value of another type")
	}
}
