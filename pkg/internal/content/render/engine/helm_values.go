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

// valuesForm says how the text of a layer is parsed. The numbers are part of the digest of a render's inputs, so
// they must not change.
type valuesForm int

const (
	formYAML valuesForm = iota
	formJSON
	formSet
	formSetString
	formSetFile
)

// valuesLayer is the text of one layer of Helm values, from any origin.
//
// The JSON encoding of external layers is part of the digest of a render's inputs. Changing a field name, or the wording of a
// Label, would render every Release that has such a layer again.
type valuesLayer struct {
	// Label identifies the layer in error messages.
	Label string
	Form  valuesForm
	// Name is the path of the value to set, for a layer of type set.
	Name   string
	Text   []byte
	Secret bool
}

// mergeValues merges the layers in order. Numbers get the same Go types as in Helm, because charts test for these types: float64
// from a file, and int64 from --set.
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
			if layer.Secret {
				secrets.addText(string(layer.Text))
			}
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
		return errors.New("inline values must be a map")
	}
	*into = loader.MergeMaps(*into, values)
	return nil
}

// parseValues parses a values file. It replaces Helm's errors, because they may quote the file.
func parseValues(content []byte) (map[string]any, error) {
	text := asYAMLDocuments(normalizeText(content))
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return nil, cmp.Or(checkSyntax(text), errors.New("the values must be a map that can be converted to JSON"))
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
		// Do not wrap the parser's error, because it quotes the value.
		return errors.New("the name or the list is malformed, or a parent in the name is not a map or a list")
	}
	return nil
}

var (
	setEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)
	comma      = regexp.MustCompile(`\\?,`)
)

// escapeSetValue escapes a value for Helm's --set parser. With Argo CD compatibility it escapes only commas, as Argo CD does, so
// users have to write each backslash twice.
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
