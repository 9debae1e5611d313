package expr

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Expand executes text as a Go template. A missing key is an error, unless the key is read with index or passed directly to
// default.
func Expand(text string, variables map[string]any) (string, error) {
	if !IsTemplate(text) {
		return text, nil
	}
	return newExpander(variables).expand(text)
}

// ExpandAll expands, in place, each string in the struct that value points to. Each string is a separate template, so the value
// of a variable cannot add a field. All of the templates share one budget. Map keys are not expanded. After an error, value is
// partly expanded.
func ExpandAll(value any, path *field.Path, variables map[string]any) error {
	root := reflect.ValueOf(value)
	if root.Kind() != reflect.Pointer {
		return fmt.Errorf("cannot expand a %T in place", value)
	}
	var failure error
	shared := sync.OnceValue(func() *expander { return newExpander(variables) })
	rewriteTemplates(root, path, func(text string, path *field.Path) string {
		if failure != nil {
			return text
		}
		expanded, err := shared().expand(text)
		if err != nil {
			failure = fmt.Errorf("%s: %w", path, err)
			return text
		}
		return expanded
	})
	return failure
}

// CheckAll parses each string that ExpandAll would expand, and returns every error.
func CheckAll(value any, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	rewriteTemplates(reflect.ValueOf(value), path, func(text string, path *field.Path) string {
		if _, err := parseTemplate(text, functions); err != nil {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
		return text
	})
	return errs
}

// IsTemplate reports whether the text contains "{{". Any other text expands to itself.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{")
}

// expander executes templates against one set of variables and one budget.
type expander struct {
	variables map[string]any
	budget    *budget
	functions template.FuncMap
}

func newExpander(variables map[string]any) *expander {
	b := &budget{}
	return &expander{variables: variables, budget: b, functions: b.meterFunctions()}
}

func (e *expander) expand(text string) (string, error) {
	compiled, err := compileTemplate(text, e.budget, e.functions)
	if err != nil {
		return "", err
	}
	return compiled.execute(e.variables)
}

// Template is a Go template that is parsed once and executed many times. It is not safe for concurrent use.
type Template struct {
	// Reads lists the parts of the variables that the template may read.
	Reads []Path

	parsed *template.Template
	steps  int
	budget *budget
}

// NewTemplate parses a template.
func NewTemplate(text string) (*Template, error) {
	b := &budget{}
	return compileTemplate(text, b, b.meterFunctions())
}

func compileTemplate(text string, b *budget, metered template.FuncMap) (*Template, error) {
	parsed, err := parseTemplate(text, metered)
	if err != nil {
		return nil, err
	}
	reads := templateReads(parsed.Root, true)
	steps := instrument(parsed)
	return &Template{Reads: reads, parsed: parsed.Funcs(b.probes()), steps: steps, budget: b}, nil
}

// Expand executes the template like the package's Expand function. Each call starts with a full budget.
func (t *Template) Expand(variables map[string]any) (string, error) {
	*t.budget = budget{}
	return t.execute(variables)
}

func (t *Template) execute(variables map[string]any) (string, error) {
	if err := t.budget.chargeSteps(t.steps); err != nil {
		return "", err
	}
	out := &output{budget: t.budget}
	if err := t.parsed.Execute(out, variables); err != nil {
		return "", templateError(err)
	}
	return out.text.String(), nil
}

func parseTemplate(text string, funcs template.FuncMap) (*template.Template, error) {
	if len(text) > maxOutput {
		return nil, errLength
	}
	parsed, err := template.New("text").Option("missingkey=error").Funcs(funcs).Parse(text)
	if err != nil {
		return nil, templateError(err)
	}
	return parsed, nil
}

// templatePrefix matches the start of a text/template error. Of that prefix, only the line number is useful to a user.
var templatePrefix = regexp.MustCompile(`^template: text:(\d+)(?::\d+)?: (?:executing "[^"]*" )?`)

func templateError(err error) error {
	for _, limit := range []error{errOutput, errSteps, errData} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	message := templatePrefix.ReplaceAllString(err.Error(), "template line $1: ")
	return errors.New(rewriteError(oneLine(message), templateErrorRewrites))
}
