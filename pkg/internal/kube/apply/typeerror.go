package apply

import (
	"cmp"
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
	"github.com/convoy-release/convoy/pkg/internal/util/typeerror"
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

	// decodePrefix precedes the JSON decoder's error in the response to a create, which decodes the manifest into a Go struct.
	decodePrefix = regexp.MustCompile(`\w+ in version "\w+" cannot be handled as a \w+: `)
)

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
	if problems := describeInvalidValues(message, obj); problems != "" {
		return rewrittenError{problems, err}
	}
	if conversionError.MatchString(message) {
		if mismatch, ok := typeerror.Find(decodeLocally(obj)); ok && len(mismatch.Fields) > 0 {
			return rewrittenError{locate(mismatch, obj.Object).describe(), err}
		}
		return rewrittenError{"a field has a value of the wrong type, such as a decimal number in place of an integer", err}
	}
	if mismatch, ok := typeerror.Find(message); ok && len(mismatch.Fields) > 0 {
		describe := func(mismatch typeerror.Mismatch) string { return locate(mismatch, obj.Object).describe() }
		return rewrittenError{typeerror.Replace(decodePrefix.ReplaceAllString(message, ""), describe), err}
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
			problem = typeError{path: match[1], want: cmp.Or(typeerror.Name(match[2]), "a string or a number")}
		} else if match := schemaItemError.FindStringSubmatch(entry); match != nil {
			problem = typeError{path: match[1] + "[" + match[2] + "]", want: typeerror.Map}
		} else {
			if otherSchemaError.MatchString(entry) {
				problems = append(problems, entry)
			}
			continue
		}
		for _, value := range valuesAtSchemaPath(obj, "."+problem.path) {
			if got := typeerror.NameOf(value); got != "" && got != problem.want {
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

// describeInvalidValues names the values, such as quantities, that cannot be parsed in an object of a built-in kind. It returns ""
// unless the API server's message is about one of them. Like typeError.describe, it never includes a value.
func describeInvalidValues(message string, obj *unstructured.Unstructured) string {
	var problems []string
	var isCause bool
	for _, value := range typeerror.InvalidValues(obj.Object, scheme.Scheme.AllKnownTypes()[obj.GroupVersionKind()]) {
		problems = append(problems, value.Path.String()+" must be "+value.Want)
		isCause = isCause || strings.Contains(message, value.Cause.Error())
	}
	if !isCause {
		return ""
	}
	return text.List(problems)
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

// locate looks in obj for the value that the JSON decoder has rejected.
func locate(mismatch typeerror.Mismatch, obj map[string]any) typeError {
	problem := typeError{path: mismatch.Path(), want: mismatch.Want, got: mismatch.Got}
	for _, field := range fieldsAtDecodePath(obj, "", mismatch.Fields) {
		// If an item of a list or a map is wrong, the error still has the path of the list or the map. So the items are
		// checked first, unless the field itself is known to need a list or a map.
		candidates := []fieldValue{field}
		if problem.want != typeerror.List && problem.want != typeerror.Map {
			candidates = append(childrenOf(field), field)
		}
		for _, candidate := range candidates {
			if typeerror.NameOf(candidate.value) == problem.got && (mismatch.Number == "" || mismatch.Number == fmt.Sprint(candidate.value)) {
				problem.path, problem.value = candidate.path, candidate.value
				return problem
			}
		}
	}
	return problem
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
	case e.want == typeerror.String && (e.got == typeerror.Number || e.got == typeerror.Boolean):
		return " (put the value in quotes)"
	case e.want == typeerror.Boolean && (value == "true" || value == "false"),
		intErr == nil && slices.Contains([]string{typeerror.Number, typeerror.Integer, typeerror.Int32}, e.want):
		return " (remove the quotes)"
	default:
		return ""
	}
}
