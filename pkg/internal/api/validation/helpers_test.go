package validation

import (
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

// testCase changes a valid object in one way, and lists all errors that validation must then return.
type testCase struct {
	// change is a JSON merge patch, written as the content of a YAML flow mapping. A list in it replaces the complete list.
	change string
	want   errorList
}

type fieldError struct {
	path      string
	errorType field.ErrorType
}

type errorList []fieldError

func missing(path string) fieldError     { return fieldError{path, field.ErrorTypeRequired} }
func invalid(path string) fieldError     { return fieldError{path, field.ErrorTypeInvalid} }
func forbidden(path string) fieldError   { return fieldError{path, field.ErrorTypeForbidden} }
func unsupported(path string) fieldError { return fieldError{path, field.ErrorTypeNotSupported} }
func duplicate(path string) fieldError   { return fieldError{path, field.ErrorTypeDuplicate} }
func tooLong(path string) fieldError     { return fieldError{path, field.ErrorTypeTooLong} }
func tooMany(path string) fieldError     { return fieldError{path, field.ErrorTypeTooMany} }
func wrongType(path string) fieldError   { return fieldError{path, field.ErrorTypeTypeInvalid} }

// runCases checks that the base object is valid, and then runs each case on it. The paths in the cases are relative to pathPrefix.
func runCases[T any](t *testing.T, base, pathPrefix string, validate func(*T) field.ErrorList, cases map[string]testCase) {
	t.Helper()
	require.Empty(t, validate(decode[T](t, base, "")), "the base object must be valid")
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			var want, got errorList
			for _, err := range test.want {
				want = append(want, fieldError{pathPrefix + err.path, err.errorType})
			}
			errs := validate(decode[T](t, base, test.change))
			for _, err := range errs {
				got = append(got, fieldError{err.Field, err.Type})
			}
			assert.ElementsMatch(t, want, got, "errors: %v", errs)
		})
	}
}

// decode returns the base object with a change applied. It rejects unknown fields, so that a typo cannot make a case pass.
func decode[T any](t *testing.T, base, change string) *T {
	t.Helper()
	toJSON := func(fields string) []byte {
		data, err := yaml.YAMLToJSON([]byte("{" + strings.Join(strings.Fields(fields), " ") + "}"))
		require.NoError(t, err, fields)
		return data
	}
	merged, err := jsonpatch.MergePatch(toJSON(base), toJSON(change))
	require.NoError(t, err)
	obj := new(T)
	require.NoError(t, yaml.UnmarshalStrict(merged, obj))
	return obj
}

// letters returns a string of the given length.
func letters(length int) string {
	return strings.Repeat("a", length)
}

// listOf returns a YAML list with count items. Each # in the item is replaced by the item's index.
func listOf(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
