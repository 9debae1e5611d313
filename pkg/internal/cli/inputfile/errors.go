package inputfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/convoy-release/convoy/pkg/internal/util/typeerror"
)

// ExplainDecodeError rewrites the errors of the YAML and JSON libraries that contain Go types or Go syntax, so that they use
// the terms of the user's document. It returns other errors, and nil, unchanged.
func ExplainDecodeError(err error) error {
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return explainTypeMismatch(mismatch)
	}
	// The YAML libraries have no error types for these cases.
	switch message := err.Error(); {
	case strings.HasPrefix(message, "yaml: invalid map key"):
		// The usual cause is an unquoted template, because YAML reads {{ .name }} as a mapping whose key is another mapping.
		return errors.New("invalid YAML: a mapping or a list is used as a key; if a value starts with {{, put the value in quotes")
	case strings.HasPrefix(message, "unsupported map key"):
		return errors.New("invalid YAML: a key is null or is not a valid string; put the key in quotes")
	}
	return err
}

// invalidValues returns an error that names each value, such as a duration, that cannot be parsed. It returns nil if there is none.
func invalidValues(document []byte, into any) error {
	var decoded any
	if err := utiljson.Unmarshal(document, &decoded); err != nil {
		return err
	}
	var errs []error
	for _, value := range typeerror.InvalidValues(decoded, reflect.TypeOf(into)) {
		errs = append(errs, value.FieldError())
	}
	return errors.Join(errs...)
}

// jsonTypeNames contains a description for each type of JSON value that an UnmarshalTypeError can report.
var jsonTypeNames = map[string]string{
	"string": "a string", "number": "a number", "bool": "a boolean", "array": "a list", "object": "a mapping",
}

func explainTypeMismatch(mismatch *json.UnmarshalTypeError) error {
	field, expected := cmp.Or(strings.Join(typeerror.Fields(mismatch.Field), "."), "the value"), describeType(mismatch.Type)
	// The decoder includes the number itself if the number has a fraction or is too large for the field.
	if number, ok := strings.CutPrefix(mismatch.Value, "number "); ok {
		return fmt.Errorf("%s must be %s within the range of the field, but is %s", field, expected, number)
	}
	hint := ""
	if mismatch.Type.Kind() == reflect.String && (mismatch.Value == "number" || mismatch.Value == "bool") {
		hint = "; put the value in quotes"
	}
	return fmt.Errorf("%s must be %s, but is %s%s", field, expected, cmp.Or(jsonTypeNames[mismatch.Value], mismatch.Value), hint)
}

func describeType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "an integer"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	default:
		return "of a different type"
	}
}
