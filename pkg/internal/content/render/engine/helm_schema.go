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
func validateValues(c *chart.Chart, values map[string]any, out *collector) error {
	if len(c.Schema) > 0 {
		schema, skipped, err := compileSchema(c.Schema)
		if err != nil {
			return fmt.Errorf("%s/values.schema.json is not a valid schema; fix it, or set helm.skipSchemaValidation: %w", c.ChartFullPath(), err)
		}
		if len(skipped) > 0 {
			out.warnings = append(out.warnings, fmt.Sprintf(
				"%s/values.schema.json: the values were not checked against %s, because convoy does not load other files or URLs for a schema",
				c.ChartFullPath(), describeDocuments(skipped)))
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
			if err := validateValues(sub, subValues, out); err != nil {
				return err
			}
		}
	}
	return nil
}

// compileSchema compiles a schema without the parts that depend on other documents, and returns the URLs of those documents.
func compileSchema(text []byte) (_ *jsonschema.Schema, skipped []string, _ error) {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, nil, err
	}
	dropExternalFragments(parsed)
	loader := &offlineLoader{}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader)
	if err := compiler.AddResource(schemaURL, parsed); err != nil {
		return nil, nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, nil, err
	}
	dropUndecidableRules(schema, loader.skipped)
	return schema, loader.skipped, nil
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
