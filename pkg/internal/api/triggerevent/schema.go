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
	// maxSchemaSteps bounds the subschemas that one event meets. A few references to references can make those billions.
	maxSchemaSteps = 100_000
	maxFaults      = 20
)

var (
	errSchemaSteps = Faults{{Description: fmt.Sprintf("The schema exceeds the limit of %d steps on this event", maxSchemaSteps)}}
	english        = message.NewPrinter(language.English)
)

// CheckSchema says what is wrong with a schema, which may be absent.
func CheckSchema(schema *runtime.RawExtension) error {
	if schema == nil {
		return nil
	}
	_, err := compile(schema.Raw)
	return err
}

// Validate holds an event to a schema, which may be absent. Its error is Faults.
func Validate(schema *runtime.RawExtension, event []byte) (err error) {
	value, err := expr.DecodeJSON(event)
	if err != nil {
		return Faults{{Description: "Invalid JSON: " + err.Error()}}
	}
	if schema == nil {
		return nil
	}
	compiled, err := compile(schema.Raw)
	if err != nil {
		return Faults{{Description: "Invalid JSON schema"}}
	}
	defer func() {
		if cause := recover(); cause == any(outOfSteps{}) {
			err = errSchemaSteps
		} else if cause != nil {
			panic(cause)
		}
	}()
	invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.Validate(value))
	if !ok {
		return nil
	}
	faults := faultsOf(invalid)
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Description, b.Description))
	})
	faults = slices.Compact(faults)
	return faults[:min(len(faults), maxFaults)]
}

// compile returns a schema that serves for one event.
func compile(raw []byte) (*jsonschema.Schema, error) {
	document, err := expr.DecodeJSON(raw)
	if err != nil {
		return nil, err
	}
	if keywords, ok := document.(map[string]any); ok {
		delete(keywords, "$schema")
	}
	compiler, steps := jsonschema.NewCompiler(), new(meter)
	compiler.DefaultDraft(jsonschema.Draft7)
	// A loader that knows no scheme reaches neither the disk nor the network.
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

// meter is a keyword of every subschema. The library takes no context, so it can be stopped only by a panic.
type meter int

type outOfSteps struct{}

func (m *meter) Validate(*jsonschema.ValidatorContext, any) {
	if *m++; *m > maxSchemaSteps {
		panic(outOfSteps{})
	}
}

func faultsOf(err *jsonschema.ValidationError) (faults Faults) {
	for _, cause := range err.Causes {
		faults = append(faults, faultsOf(cause)...)
	}
	add := func(description string, below ...string) {
		faults = append(faults, Fault{text.Clip(description), text.Clip(strings.Join(slices.Concat(err.InstanceLocation, below), "/"))})
	}
	switch problem := err.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range problem.Missing {
			add("is required", name)
		}
	case *kind.AdditionalProperties:
		for _, name := range problem.Properties {
			add("is not allowed", name)
		}
	case *kind.Type:
		add(fmt.Sprintf("expected %s, but got %s", strings.Join(problem.Want, " or "), problem.Got))
	default:
		if len(faults) == 0 {
			add(problem.LocalizedString(english))
		}
	}
	return faults
}
