// Package typeerror explains why a JSON document does not fit a Go type, in the words that a user of YAML knows.
//
// The errors of the JSON decoder name Go types, and often arrive only as text, so this package matches on the text.
package typeerror

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These are the names of types in messages.
const (
	String  = "a string"
	Number  = "a number"
	Integer = "an integer"
	Int32   = "a 32-bit integer"
	Boolean = "a boolean"
	List    = "a list"
	Map     = "a map"
)

// Name translates the name of a Go type, or a library's word for a type of JSON. It returns "" for a named Go type such as
// v1.PullPolicy, because the name does not show whether the type is a string or a struct.
func Name(name string) string {
	switch {
	// A byte slice is a base64 string in JSON.
	case name == "string", name == "[]uint8":
		return String
	case name == "bool", name == "boolean":
		return Boolean
	case name == "int32":
		return Int32
	case name == "int", name == "int64":
		return Integer
	case name == "number", name == "numeric", name == "float32", name == "float64":
		return Number
	case name == "array", name == "slice", name == "list", strings.HasPrefix(name, "[]"):
		return List
	case name == "object", name == "struct", name == "map", strings.HasPrefix(name, "map["), strings.HasPrefix(name, "struct {"):
		return Map
	default:
		return ""
	}
}

// NameOf returns the name of the type of a decoded JSON value, or "" for null.
func NameOf(value any) string {
	switch value.(type) {
	case string:
		return String
	case int64, float64:
		return Number
	case bool:
		return Boolean
	case []any:
		return List
	case map[string]any:
		return Map
	default:
		return ""
	}
}

// GoTypePattern is a regular expression with one group, which matches the name of a Go type as the reflect package prints it.
const GoTypePattern = `((?:\[\]|\*|map\[[^\]]*\])*(?:interface \{\}|struct \{.*\}|\w+(?:\.\w+)?))`

var decoderError = regexp.MustCompile(`(?:json: )?cannot unmarshal (\w+)(?: (\S+))? into Go (?:struct field [^.\s]*\.(\S+)|value) of type ` + GoTypePattern)

// Mismatch is the JSON decoder's error about a value of the wrong type.
type Mismatch struct {
	// Fields is the path of the value, without list indexes and map keys. It is empty for the document itself.
	Fields []string
	// Want and Got are names of types. Want is empty if the Go type does not reveal it.
	Want, Got string
	// Number is set if the value is a number that is out of range or is not an integer.
	Number string
}

// Path returns the fields, separated by dots.
func (m Mismatch) Path() string {
	return strings.Join(m.Fields, ".")
}

// Find returns the first error of the JSON decoder in a message.
func Find(message string) (Mismatch, bool) {
	match := decoderError.FindStringSubmatch(message)
	if match == nil {
		return Mismatch{}, false
	}
	return Mismatch{Fields: Fields(match[3]), Want: Name(match[4]), Got: Name(match[1]), Number: match[2]}, true
}

// Replace replaces each error of the JSON decoder in a message with its description.
func Replace(message string, describe func(Mismatch) string) string {
	return decoderError.ReplaceAllStringFunc(message, func(found string) string {
		mismatch, _ := Find(found)
		return describe(mismatch)
	})
}

// Fields splits a path of the JSON decoder, and removes the names of embedded Go structs. Unlike the names of API fields, those names
// start with a capital letter.
func Fields(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "."), func(name string) bool { return name == "" || unicode.IsUpper(rune(name[0])) })
}
