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

// schemaURL is the name that Helm gives a schema, so that references resolve alike.
const schemaURL = "file:///values.schema.json"

// validateValues holds the values of a chart, and of each enabled subchart, to its values.schema.json.
func validateValues(c *chart.Chart, values map[string]any) error {
	if len(c.Schema) > 0 {
		schema, err := compileSchema(c.Schema)
		if err != nil {
			return fmt.Errorf("%s/values.schema.json: %w", c.ChartFullPath(), err)
		}
		err = schema.Validate(values)
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			problems := slices.Compact(slices.Sorted(slices.Values(violations(invalid))))
			return fmt.Errorf("the values do not meet %s/values.schema.json: %s", c.ChartFullPath(), strings.Join(problems, "; "))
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
	compiler.UseLoader(confinedLoader{})
	if err := compiler.AddResource(schemaURL, parsed); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// confinedLoader keeps a schema from reaching the network or the disk. The standard drafts are built into the library.
type confinedLoader struct{}

func (confinedLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		// A URN is no address, and Helm lets any value meet it.
		return true, nil
	}
	return nil, errors.New("a schema may not refer to another file or to a URL")
}

// violations lists what is wrong and where. It quotes no string from the values, which may come from a Secret.
func violations(err *jsonschema.ValidationError) []string {
	if len(err.Causes) > 0 {
		var all []string
		for _, cause := range err.Causes {
			all = append(all, violations(cause)...)
		}
		return all
	}
	at := "at '/" + strings.Join(err.InstanceLocation, "/") + "': "
	switch problem := err.ErrorKind.(type) {
	case *kind.Pattern:
		return []string{at + "does not match the pattern " + problem.Want}
	case *kind.Format:
		return []string{at + "is not a valid " + problem.Want}
	case *kind.AdditionalProperties:
		slices.Sort(problem.Properties)
	}
	return []string{err.Error()}
}
