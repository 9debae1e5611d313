package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// valuesForm is how the text of a layer is read.
type valuesForm int

const (
	formYAML valuesForm = iota
	formJSON
	formSet
	formSetString
	formSetFile
)

// valuesLayer is the text of a layer of values, wherever it came from.
type valuesLayer struct {
	// Label names the layer in an error.
	Label string
	Form  valuesForm
	// Name is the path of the one value that is set.
	Name   string
	Text   []byte
	Secret bool
}

// mergeValues types numbers as Helm does, since charts test for that: floats from a file, integers from --set.
func mergeValues(layers []valuesLayer, secrets *redactor) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range layers {
		var err error
		switch layer.Form {
		case formJSON:
			err = mergeInline(&merged, layer.Text)
		case formYAML:
			var values map[string]any
			if values, err = parseValues(layer.Text); layer.Secret {
				secrets.addValue(values)
			}
			merged = loader.MergeMaps(merged, values)
		default:
			err = layer.setIn(merged)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layer.Label, err)
		}
	}
	return merged, nil
}

func mergeInline(into *map[string]any, raw []byte) error {
	var values map[string]any
	if len(raw) > 0 && json.Unmarshal(raw, &values) != nil {
		return errors.New("it is not a JSON object")
	}
	*into = loader.MergeMaps(*into, values)
	return nil
}

// parseValues reads a values file. Helm's own errors may quote it.
func parseValues(content []byte) (map[string]any, error) {
	text := asYAMLDocuments(plainText(content))
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return nil, cmp.Or(checkSyntax(text), errors.New("it is not a map of values that JSON can express"))
	}
	return values, nil
}

func (l valuesLayer) setIn(values map[string]any) error {
	var err error
	switch l.Form {
	case formSetFile:
		err = strvals.ParseIntoFile(l.Name+"=file", values, func([]rune) (any, error) { return string(l.Text), nil })
	case formSetString:
		err = strvals.ParseIntoString(l.Name+"="+string(l.Text), values)
	default:
		err = strvals.ParseInto(l.Name+"="+string(l.Text), values)
	}
	if err != nil {
		// The parser's errors quote the value.
		return errors.New("the name or the list is malformed, or the name leads through a value that is no map or list")
	}
	return nil
}

var (
	setEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)
	comma      = regexp.MustCompile(`\\?,`)
)

// escapeSetValue spells a value for Helm's parser. Argo CD escapes only commas, so that its users write backslashes twice.
func escapeSetValue(set *core.SetValue, compatibility core.Compatibility) string {
	asArgoCD := compatibility == core.CompatibilityArgoCD
	switch isList := strings.HasPrefix(set.Value, "{") && strings.HasSuffix(set.Value, "}"); {
	case isList && (asArgoCD || !set.ForceString):
		return set.Value
	case asArgoCD:
		return comma.ReplaceAllLiteralString(set.Value, `\,`)
	}
	return setEscaper.Replace(set.Value)
}
