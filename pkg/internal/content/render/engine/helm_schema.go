package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// schemaURL is the URL that Helm gives to a schema. Using the same URL makes references resolve in the same way.
const schemaURL = "file:///values.schema.json"

// validateValues validates the values of a chart, and of each enabled subchart, against that chart's values.schema.json.
func validateValues(c *chart.Chart, values map[string]any) error {
	if len(c.Schema) > 0 {
		schema, err := compileSchema(c.Schema)
		if err != nil {
			return fmt.Errorf("%s/values.schema.json: %w", c.ChartFullPath(), err)
		}
		err = schema.Validate(values)
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			problems := slices.Compact(slices.Sorted(slices.Values(violations(invalid))))
			return fmt.Errorf("the values do not match %s/values.schema.json: %s", c.ChartFullPath(), strings.Join(problems, "; "))
		}
		if err != nil {
			return err
		}
	}
	byName := func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, sub := range slices.SortedFunc(slices.Values(c.Dependencies()), byName) {
		if subValues, ok := values[sub.Name()].(map[string]any); ok {
			if err := validateValues(sub, subValues); err != nil {
				return err
			}
		}
	}
	return nil
}

func compileSchema(text []byte) (*jsonschema.Schema, error) {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(offlineLoader{})
	if err := compiler.AddResource(schemaURL, parsed); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// offlineLoader prevents a schema from loading anything from the network or the disk. The standard JSON Schema drafts still work,
// because they are built into the library.
type offlineLoader struct{}

func (offlineLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		// A URN cannot be fetched. Like Helm, treat it as a schema that accepts any value.
		return true, nil
	}
	return nil, errors.New("a schema may not refer to another file or to a URL")
}

// violations returns a message for each schema violation. The messages never quote a string from the values,
// because the values may come from a Secret.
func violations(err *jsonschema.ValidationError) []string {
	if len(err.Causes) > 0 {
		var all []string
		for _, cause := range err.Causes {
			all = append(all, violations(cause)...)
		}
		return all
	}
	prefix := "at '/" + strings.Join(err.InstanceLocation, "/") + "': "
	switch problem := err.ErrorKind.(type) {
	case *kind.Pattern:
		return []string{prefix + "does not match the pattern " + problem.Want}
	case *kind.Format:
		return []string{prefix + "is not a valid " + problem.Want}
	case *kind.AdditionalProperties:
		slices.Sort(problem.Properties)
	}
	return []string{err.Error()}
}
