package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// The API server reports a value of the wrong type in three ways. All of them contain Go syntax or the names of Go types.
var (
	// schemaErrors comes from server-side apply, which first checks the manifest and the live object against the schema.
	// It lists one error on each line.
	schemaErrors    = regexp.MustCompile(`(?s)^failed to create typed (patch|live) object \(.*?\): (?:errors:\n  )?\.(.*)`)
	schemaTypeError = regexp.MustCompile(`^(.*?): expected (string|numeric|boolean|any scalar|list|map)[^,]*, got `)
	schemaItemError = regexp.MustCompile(`^(.*?): element (\d+): associative list with keys may not have non-map elements$`)
	// otherSchemaError matches the errors that are not about a type.
	otherSchemaError = regexp.MustCompile(`^.*: (field not declared in schema|duplicate entries for key .*|element \d+: .*)$`)

	// conversionError comes from server-side apply if a value fits the schema but not the Go type, such as 1.5 for an integer.
	// It does not name the field.
	conversionError = regexp.MustCompile(`unable to convert unstructured object to .*: (json: cannot unmarshal|cannot convert|cannot restore|unrecognized type)`)

	// decodeError comes from a create, which decodes the manifest into a Go struct.
	decodeError = regexp.MustCompile(`(?:\w+ in version "\w+" cannot be handled as a \w+: )?json: ` +
		`cannot unmarshal (\w+)(?: (\S+))? into Go struct field \w*\.(\S+) of type (\S+)`)
)

// These are the names of types in messages.
const (
	typeString  = "a string"
	typeNumber  = "a number"
	typeInteger = "an integer"
	typeInt32   = "a 32-bit integer"
	typeBoolean = "a boolean"
	typeScalar  = "a string or a number"
	typeList    = "a list"
	typeMap     = "a map"
)

// typeNames translates the words that the API server's errors use for types.
var typeNames = map[string]string{
	"string": typeString, "numeric": typeNumber, "number": typeNumber, "boolean": typeBoolean, "bool": typeBoolean,
	"any scalar": typeScalar, "list": typeList, "array": typeList, "map": typeMap, "object": typeMap,
}

// typeError describes a field whose value has the wrong type.
type typeError struct {
	path string
	// want and got are names of types. One of them is empty if the API server's error and the object do not reveal it.
	want, got string
	// value is nil if it is not known.
	value any
}

// withPlainTypeErrors rewrites the API server's error about values of the wrong type in obj. For each value, the new message
// names the field, the expected type and the actual type, and says whether to add or remove quotes.
// Other errors are returned unchanged.
func withPlainTypeErrors(err error, obj *unstructured.Unstructured) error {
	if _, ok := errors.AsType[*apierrors.StatusError](err); !ok {
		return err
	}
	message := err.Error()
	if match := schemaErrors.FindStringSubmatch(message); match != nil {
		prefix, content := "", obj.Object
		if match[1] == "live" {
			prefix, content = "the live object does not match its schema: ", nil
		}
		if problems, ok := describeSchemaErrors(match[2], content); ok {
			return rewrittenError{prefix + problems, err}
		}
	}
	if conversionError.MatchString(message) {
		if match := decodeError.FindStringSubmatch(decodeLocally(obj)); match != nil {
			return rewrittenError{parseDecodeError(match, obj.Object).describe(), err}
		}
		return rewrittenError{"a field has a value of the wrong type, such as a decimal number in place of an integer", err}
	}
	if match := decodeError.FindStringSubmatch(message); match != nil {
		return rewrittenError{strings.Replace(message, match[0], parseDecodeError(match, obj.Object).describe(), 1), err}
	}
	return err
}

// describeSchemaErrors describes a list of schema errors. It returns false if none of them is about a type.
func describeSchemaErrors(list string, obj map[string]any) (description string, hasTypeError bool) {
	var problems []string
	// A line that matches no pattern is dropped, because it is the rest of a quoted value that contains line breaks.
	for entry := range strings.SplitSeq(list, "\n  .") {
		var problem typeError
		if match := schemaTypeError.FindStringSubmatch(entry); match != nil {
			problem = typeError{path: match[1], want: typeNames[match[2]]}
		} else if match := schemaItemError.FindStringSubmatch(entry); match != nil {
			problem = typeError{path: match[1] + "[" + match[2] + "]", want: typeMap}
		} else {
			if otherSchemaError.MatchString(entry) {
				problems = append(problems, entry)
			}
			continue
		}
		for _, value := range valuesAtSchemaPath(obj, "."+problem.path) {
			if got := typeOf(value); got != "" && got != problem.want {
				problem.got, problem.value = got, value
				break
			}
		}
		problems, hasTypeError = append(problems, problem.describe()), true
	}
	// The API server lists the errors in random order. Sorting keeps the message the same for every retry.
	slices.Sort(problems)
	return text.List(problems), hasTypeError
}

// decodeLocally decodes an object of a built-in kind as a create would, and returns the error's message. Unlike a
// conversionError, that message names the field. It is empty if the kind is not built in, or if decoding succeeds.
func decodeLocally(obj *unstructured.Unstructured) string {
	typed, newErr := scheme.Scheme.New(obj.GroupVersionKind())
	data, marshalErr := obj.MarshalJSON()
	if newErr == nil && marshalErr == nil {
		if err := utiljson.Unmarshal(data, typed); err != nil {
			return err.Error()
		}
	}
	return ""
}

// parseDecodeError converts a match of decodeError, and looks for the wrong value in obj.
func parseDecodeError(match []string, obj map[string]any) typeError {
	jsonType, number, goPath, goType := match[1], match[2], match[3], match[4]
	// The path includes the Go names of embedded structs. Unlike the names of fields, they start with a capital letter.
	names := slices.DeleteFunc(strings.Split(goPath, "."), func(name string) bool { return name == "" || name[0] >= 'A' && name[0] <= 'Z' })
	problem := typeError{path: strings.Join(names, "."), want: typeNameOfGoType(goType), got: typeNames[jsonType]}
	for _, field := range fieldsAtDecodePath(obj, "", names) {
		// If an item of a list or a map is wrong, the error still has the path of the list or the map. So the items are
		// checked first, unless the field itself is known to need a list or a map.
		candidates := []fieldValue{field}
		if problem.want != typeList && problem.want != typeMap {
			candidates = append(childrenOf(field), field)
		}
		for _, candidate := range candidates {
			if typeOf(candidate.value) == problem.got && (number == "" || number == fmt.Sprint(candidate.value)) {
				problem.path, problem.value = candidate.path, candidate.value
				return problem
			}
		}
	}
	return problem
}

func typeNameOfGoType(goType string) string {
	switch {
	// A byte slice is a base64 string in JSON.
	case goType == "string", goType == "[]uint8":
		return typeString
	case goType == "bool":
		return typeBoolean
	case goType == "int32":
		return typeInt32
	case goType == "int", goType == "int64":
		return typeInteger
	case strings.HasPrefix(goType, "float"):
		return typeNumber
	case strings.HasPrefix(goType, "[]"):
		return typeList
	case strings.HasPrefix(goType, "map["):
		return typeMap
	default:
		// The name of a type such as v1.PodSpec or v1.PullPolicy does not show whether it is a struct or a string.
		return ""
	}
}

// typeOf returns the name of the type of a JSON value, or an empty string for null.
func typeOf(value any) string {
	switch value.(type) {
	case string:
		return typeString
	case int64, float64:
		return typeNumber
	case bool:
		return typeBoolean
	case []any:
		return typeList
	case map[string]any:
		return typeMap
	default:
		return ""
	}
}

// describe never includes the value. In an object of any kind, the value may come from a Secret, such as through Helm values.
func (e typeError) describe() string {
	switch {
	case e.want == "":
		return e.path + " has the wrong type: it cannot be " + e.got
	case e.got == "":
		return e.path + " must be " + e.want
	default:
		return e.path + " must be " + e.want + ", but is " + e.got + e.quotingHint()
	}
}

// quotingHint returns the fix if adding or removing quotes gives the value the right type.
func (e typeError) quotingHint() string {
	value, _ := e.value.(string)
	_, intErr := strconv.ParseInt(value, 10, 64)
	switch {
	case e.want == typeString && (e.got == typeNumber || e.got == typeBoolean):
		return " (put the value in quotes)"
	case e.want == typeBoolean && (value == "true" || value == "false"),
		intErr == nil && slices.Contains([]string{typeNumber, typeInteger, typeInt32}, e.want):
		return " (remove the quotes)"
	default:
		return ""
	}
}
