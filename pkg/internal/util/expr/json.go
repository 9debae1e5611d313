package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Document expands the parts of one document, on one budget.
type Document struct {
	expander *expander
	quoted   []*field.Path
}

// NewDocument returns a Document whose templates see the variables.
func NewDocument(variables map[string]any) Document {
	return Document{expander: newExpander(variables)}
}

// Quoting returns the Document for JSON whose strings, at or below these paths, somebody will expand again.
// There, a string that reads a variable comes out as a template for its own text.
func (d Document) Quoting(paths ...*field.Path) Document {
	d.quoted = paths
	return d
}

// Text expands one template.
func (d Document) Text(text string, at *field.Path) (string, error) {
	if !IsTemplate(text) {
		return text, nil
	}
	expanded, err := d.expander.expand(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", at, err)
	}
	if IsTemplate(expanded) && d.quotes(text, at) {
		expanded = strings.ReplaceAll(expanded, "{{", quotedBraces)
	}
	return expanded, nil
}

// quotedBraces has backquotes, which need no escape in JSON.
const quotedBraces = "{{`{{`}}"

// Unquote undoes Quoting, for a string that nobody will expand after all.
func Unquote(text string) string {
	return strings.ReplaceAll(text, quotedBraces, "{{")
}

func (d Document) quotes(text string, at *field.Path) bool {
	if !slices.ContainsFunc(d.quoted, func(above *field.Path) bool { return strings.HasPrefix(at.String(), above.String()) }) {
		return false
	}
	parsed, err := parseTemplate(text, functions)
	return err != nil || len(templateReads(parsed.Root, true)) > 0
}

// JSON expands each string and each key, as a template of its own. A string that is one action ending in toJson
// becomes the value that it encodes. What a template gives is not expanded again.
func (d Document) JSON(raw []byte, at *field.Path) ([]byte, error) {
	value, err := DecodeJSON(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	if value, err = rewriteJSON(value, at, d.Text); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// CheckJSON parses each template that Document.JSON would expand, and returns every error.
func CheckJSON(raw []byte, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	value, err := DecodeJSON(raw)
	if err == nil {
		_, err = rewriteJSON(value, at, func(text string, at *field.Path) (string, error) {
			errs = append(errs, CheckAll(text, at)...)
			return text, nil
		})
	}
	if err != nil {
		errs = append(errs, field.Invalid(at, field.OmitValueType{}, err.Error()))
	}
	return errs
}

type rewriter func(text string, at *field.Path) (string, error)

func rewriteJSON(value any, at *field.Path, rewrite rewriter) (_ any, err error) {
	switch value := value.(type) {
	case string:
		text, err := rewrite(value, at)
		if err != nil || !endsInToJSON(value) {
			return text, err
		}
		return json.RawMessage(text), nil
	case []any:
		for i, item := range value {
			if value[i], err = rewriteJSON(item, at.Index(i), rewrite); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		return rewriteObject(value, at, rewrite)
	}
	return value, nil
}

func rewriteObject(object map[string]any, at *field.Path, rewrite rewriter) (map[string]any, error) {
	rewritten := make(map[string]any, len(object))
	for _, written := range slices.Sorted(maps.Keys(object)) {
		at := at.Child(written)
		key, err := rewrite(written, at)
		if err != nil {
			return nil, err
		}
		if _, taken := rewritten[key]; taken {
			return nil, fmt.Errorf("%s: two keys expand to %q", at, key)
		}
		// In a strategic merge, such a key is an order to delete or replace its neighbours.
		if strings.HasPrefix(key, "$") && !strings.HasPrefix(written, "$") {
			return nil, fmt.Errorf("%s: a key may not get a leading $ from a template", at)
		}
		if rewritten[key], err = rewriteJSON(object[written], at, rewrite); err != nil {
			return nil, err
		}
	}
	return rewritten, nil
}

func endsInToJSON(text string) bool {
	if !IsTemplate(text) || !strings.Contains(text, "toJson") {
		return false
	}
	// A YAML block ends in a line break.
	parsed, err := parseTemplate(strings.TrimSpace(text), functions)
	if err != nil || len(parsed.Root.Nodes) != 1 {
		return false
	}
	action, ok := parsed.Root.Nodes[0].(*parse.ActionNode)
	if !ok || len(action.Pipe.Decl) > 0 {
		return false
	}
	function, ok := action.Pipe.Cmds[len(action.Pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	return ok && function.Ident == "toJson"
}

// DecodeJSON makes variables of JSON, in which each number prints as it was written. No text at all is null.
func DecodeJSON(raw []byte) (value any, err error) {
	if len(raw) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the JSON value")
	}
	return typeNumbers(value)
}

// outlandish matches a number that exact arithmetic, as a schema's, would take long over.
var outlandish = regexp.MustCompile(`\d{400}|[eE][-+]?\d{4}`)

// typeNumbers gives each number a type that comparisons accept, unless that would print it differently.
func typeNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole, nil
		}
		float, err := value.Float64()
		if err != nil || outlandish.MatchString(value.String()) {
			return nil, errors.New("a number is out of range")
		}
		if fmt.Sprint(float) == value.String() {
			return float, nil
		}
	case []any:
		for i, item := range value {
			if value[i], err = typeNumbers(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range value {
			if value[key], err = typeNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
