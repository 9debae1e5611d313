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

// Document expands the templates in one document. All of the templates share one budget.
type Document struct {
	expander *expander
	quoted   []*field.Path
}

// NewDocument returns a Document whose templates can read the given variables.
func NewDocument(variables map[string]any) Document {
	return Document{expander: newExpander(variables)}
}

// Quoting returns a copy of the Document for JSON in which the strings at or below the given paths will be expanded a second
// time by other code. If a template at such a path reads a variable, each "{{" in its output is escaped, so that the second
// expansion does not execute text that came from a variable.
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
	if IsTemplate(expanded) && d.needsQuoting(text, at) {
		expanded = strings.ReplaceAll(expanded, "{{", quotedBraces)
	}
	return expanded, nil
}

// quotedBraces is a template that expands to "{{". It uses backquotes, because they do not need to be escaped in JSON.
const quotedBraces = "{{`{{`}}"

// Unquote removes the escaping that Quoting adds. It is for strings that turn out not to be expanded a second time.
func Unquote(text string) string {
	return strings.ReplaceAll(text, quotedBraces, "{{")
}

func (d Document) needsQuoting(text string, at *field.Path) bool {
	if !slices.ContainsFunc(d.quoted, func(above *field.Path) bool { return strings.HasPrefix(at.String(), above.String()) }) {
		return false
	}
	parsed, err := parseTemplate(text, functions)
	return err != nil || len(templateReads(parsed.Root, true)) > 0
}

// JSON expands each string and each key of a JSON value as a separate template. If a string consists of a single action that
// ends in toJson, the string is replaced by the JSON value that the action prints. The output of a template is not expanded
// again.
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
	for _, originalKey := range slices.Sorted(maps.Keys(object)) {
		at := at.Child(originalKey)
		key, err := rewrite(originalKey, at)
		if err != nil {
			return nil, err
		}
		if _, exists := rewritten[key]; exists {
			return nil, fmt.Errorf("%s: two keys expand to %q", at, key)
		}
		// In a strategic merge patch, a key that starts with $ is a directive, which can delete or replace other fields.
		if strings.HasPrefix(key, "$") && !strings.HasPrefix(originalKey, "$") {
			return nil, fmt.Errorf("%s: a template must not produce a key with a leading $, because such a key is a patch directive", at)
		}
		if rewritten[key], err = rewriteJSON(object[originalKey], at, rewrite); err != nil {
			return nil, err
		}
	}
	return rewritten, nil
}

func endsInToJSON(text string) bool {
	if !IsTemplate(text) || !strings.Contains(text, "toJson") {
		return false
	}
	// The text is trimmed, because a YAML block scalar ends in a line break.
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

// DecodeJSON decodes JSON into values that can be used as variables. A template prints each number as it was written in the
// JSON. Empty input is decoded as null.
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
		return nil, errors.New("unexpected data after the JSON value")
	}
	return convertNumbers(value)
}

// hugeNumber matches a number with so many digits, or such a large exponent, that exact arithmetic on it would take a long
// time. JSON schema validation uses exact arithmetic.
var hugeNumber = regexp.MustCompile(`\d{400}|[eE][-+]?\d{4}`)

// convertNumbers converts each json.Number to an int64 or a float64, so that templates can compare it. A number stays a
// json.Number if it is not an int64 and would be printed differently as a float64.
func convertNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		if integer, err := value.Int64(); err == nil {
			return integer, nil
		}
		float, err := value.Float64()
		if err != nil || hugeNumber.MatchString(value.String()) {
			return nil, errors.New("a number is out of range")
		}
		if fmt.Sprint(float) == value.String() {
			return float, nil
		}
	case []any:
		for i, item := range value {
			if value[i], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range value {
			if value[key], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
