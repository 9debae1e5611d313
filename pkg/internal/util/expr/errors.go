package expr

import (
	"fmt"
	"regexp"
	"strings"
)

// goType matches the Go type of a template value or of a parameter of a template function.
const goType = `((?:\[\]|map\[string\])*(?:interface \{\}|json\.Number|<nil>|\w+))`

// errorRewrite replaces a part of a library's error message.
type errorRewrite struct {
	pattern *regexp.Regexp
	// replacement may refer to the pattern's groups as $1 and $2. Each group is a type, which describeType translates.
	replacement string
}

// templateErrorRewrites removes Go's type names, and the probes, from the errors of text/template and of the template functions.
// Users write YAML and JSON, so a name such as map[string]interface {} means nothing to them. The rewrites are applied in order.
var templateErrorRewrites = []errorRewrite{
	{regexp.MustCompile(`can't evaluate field \S+ in type ` + goType + `$`), "cannot read a key from a value that is not a map"},
	{regexp.MustCompile(`nil pointer evaluating interface \{\}\.\S+$`), "cannot read a key from null"},
	{regexp.MustCompile(`wrong type for value; expected ` + goType + `; got ` + goType + `$`), "expected $1, but got $2"},
	{regexp.MustCompile(`(?:invalid value; expected|cannot assign nil to) ` + goType + `$`), "expected $1, but got null"},
	{regexp.MustCompile(`incompatible types for comparison: ` + goType + ` and ` + goType + `$`), "cannot compare $1 with $2"},
	{regexp.MustCompile(`non-comparable types? .*`), "cannot compare maps or lists"},
	{regexp.MustCompile(`len of type ` + goType + `$`), "$1 has no length"},
	{regexp.MustCompile(`len of nil pointer$`), "null has no length"},
	{regexp.MustCompile(`can't slice item of type ` + goType + `$`), "cannot slice $1"},
	{regexp.MustCompile(`cannot index slice/array with type ` + goType + `$`), "the index must be an integer, but is $1"},
	{regexp.MustCompile(`non-function \S+ of type ` + goType + `$`), "$1 is not a function"},
	// Sprig's list functions produce these two errors. They dereference a nil pointer if the list is null.
	{regexp.MustCompile(`Cannot (?:find \w+|push) on type (\w+)$`), "expected a list, but got $1"},
	{regexp.MustCompile(`runtime error: invalid memory address or nil pointer dereference$`), "an argument is null"},
	{regexp.MustCompile(`: runtime error: `), ": "},
	{regexp.MustCompile(compareProbe + ` `), ""},
	{regexp.MustCompile(`(?: ` + printProbe + ` nil)? \| ` + callProbe + ` \d+`), ""},
	// The node that text/template quotes here is the argument of rangeProbe, which the user did not write.
	{regexp.MustCompile(`at <\d+>: range can't`), "range can't"},
	{regexp.MustCompile(`at <\d+>: can't use`), "range can't use"},
}

// celErrorRewrites removes Go's type names, and the functions that guardCalls inserts, from the evaluation errors of cel-go.
var celErrorRewrites = []errorRewrite{
	{regexp.MustCompile(`^invalid qualifier type: .*`), "a key or an index must be a string, a number or a bool"},
	{regexp.MustCompile(`^got '[^']*', expected iterable type$`), "cannot iterate over a value that is not a list or a map"},
	{regexp.MustCompile(`^no such overload: ` + matchesFunction), "no such overload: matches"},
	{regexp.MustCompile(`^no such overload: ` + searchStringFunction + `.*`), "indexOf and lastIndexOf can only search for a string"},
}

var groupReference = regexp.MustCompile(`\$\d`)

// rewriteError applies each of the rewrites that matches the message.
func rewriteError(message string, rewrites []errorRewrite) string {
	for _, rewrite := range rewrites {
		message = rewrite.pattern.ReplaceAllStringFunc(message, func(match string) string {
			groups := rewrite.pattern.FindStringSubmatch(match)
			return groupReference.ReplaceAllStringFunc(rewrite.replacement, func(reference string) string {
				return describeType(groups[reference[1]-'0'])
			})
		})
	}
	return message
}

// describeValue describes the type of a value, without revealing the value.
func describeValue(value any) string {
	return describeType(fmt.Sprintf("%T", value))
}

// describeType translates the name of a Go type into the words that a user of YAML knows, such as "a map".
func describeType(name string) string {
	switch {
	case name == "<nil>", name == "interface {}":
		return "null"
	case name == "string":
		return "a string"
	case name == "bool":
		return "a boolean"
	case name == "json.Number":
		// See convertNumbers.
		return "a number that is kept as text"
	case strings.HasPrefix(name, "map"):
		return "a map"
	case strings.HasPrefix(name, "[]"):
		return "a list"
	case strings.HasPrefix(name, "int"), strings.HasPrefix(name, "uint"):
		return "an integer"
	case strings.HasPrefix(name, "float"):
		return "a decimal number"
	default:
		return "a value of another type"
	}
}
