package triggerevent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	schemaURL = "urn:convoy:schema"
	// maxSchemaSteps limits the number of subschemas that are evaluated for one event. Without a limit, a few nested $ref
	// keywords could cause billions of evaluations.
	maxSchemaSteps = 100_000
	maxInputErrors = 20
)

var (
	errSchemaSteps = InputErrors{{Description: fmt.Sprintf("The schema exceeds the limit of %d steps on this event", maxSchemaSteps)}}
	english        = message.NewPrinter(language.English)
)

// CheckSchema returns an error if the schema is not a valid JSON Schema. A nil schema is valid.
func CheckSchema(schema *runtime.RawExtension) error {
	if schema == nil {
		return nil
	}
	_, err := compile(schema.Raw)
	if external, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("it refers to %q, but references to files and URLs are not allowed", external.URL)
	}
	return err
}

// Validate checks that an event is valid JSON and, unless the schema is nil, that it matches the schema. Any error is of type
// InputErrors.
func Validate(schema *runtime.RawExtension, event []byte) (err error) {
	value, err := expr.DecodeJSON(event)
	if err != nil {
		return InputErrors{{Description: "Invalid JSON: " + err.Error()}}
	}
	if schema == nil {
		return nil
	}
	compiled, err := compile(schema.Raw)
	if err != nil {
		return InputErrors{{Description: "Invalid JSON schema"}}
	}
	defer func() {
		if cause := recover(); cause == any(stepLimitExceeded{}) {
			err = errSchemaSteps
		} else if cause != nil {
			panic(cause)
		}
	}()
	invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.Validate(value))
	if !ok {
		return nil
	}
	errs := toInputErrors(invalid)
	slices.SortFunc(errs, func(a, b InputError) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Description, b.Description))
	})
	errs = slices.Compact(errs)
	return errs[:min(len(errs), maxInputErrors)]
}

// compile compiles a schema. Use the result for only one event, because its step counter is never reset.
func compile(raw []byte) (*jsonschema.Schema, error) {
	document, err := expr.DecodeJSON(raw)
	if err != nil {
		return nil, err
	}
	if keywords, ok := document.(map[string]any); ok {
		delete(keywords, "$schema")
	}
	compiler, steps := jsonschema.NewCompiler(), new(stepCounter)
	compiler.DefaultDraft(jsonschema.Draft7)
	// This loader supports no URL scheme, so a $ref cannot read from the disk or the network.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{
		URL:     "urn:convoy:meter",
		Compile: func(*jsonschema.CompilerContext, map[string]any) (jsonschema.SchemaExt, error) { return steps, nil },
	})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// stepCounter is added to every subschema as a custom keyword, and counts the evaluations. The jsonschema library does not accept
// a context, so a panic is the only way to stop it at the limit.
type stepCounter int

type stepLimitExceeded struct{}

func (c *stepCounter) Validate(*jsonschema.ValidatorContext, any) {
	if *c++; *c > maxSchemaSteps {
		panic(stepLimitExceeded{})
	}
}

func toInputErrors(err *jsonschema.ValidationError) (errs InputErrors) {
	for _, cause := range err.Causes {
		errs = append(errs, toInputErrors(cause)...)
	}
	add := func(description string, subPath ...string) {
		errs = append(errs, InputError{text.Truncate(description), text.Truncate(strings.Join(slices.Concat(err.InstanceLocation, subPath), "/"))})
	}
	switch errorKind := err.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range errorKind.Missing {
			add("is required", name)
		}
	case *kind.AdditionalProperties:
		for _, name := range errorKind.Properties {
			add("is not allowed", name)
		}
	case *kind.Type:
		add(fmt.Sprintf("expected %s, but got %s", strings.Join(errorKind.Want, " or "), errorKind.Got))
	default:
		if len(errs) == 0 {
			add(errorKind.LocalizedString(english))
		}
	}
	return errs
}
