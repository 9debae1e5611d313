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

// Expand executes text as a Go template. A missing key is an error, unless it
// is read with index or handed straight to default.
func Expand(text string, variables map[string]any) (string, error) {
	if !isTemplate(text) {
		return text, nil
	}
	return newExpander(variables).expand(text)
}

// ExpandAll expands, in place, each string in the struct that value points to.
// Each is a template of its own, so that no value can add a field, and all draw
// on one budget. Map keys are left alone. After an error, value is partly expanded.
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

func isTemplate(text string) bool {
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
	parsed, err := parseTemplate(text, e.functions)
	if err != nil {
		return "", err
	}
	if err := e.budget.step(instrument(parsed)); err != nil {
		return "", err
	}
	out := &output{budget: e.budget}
	if err := parsed.Funcs(e.budget.probes()).Execute(out, e.variables); err != nil {
		return "", templateError(err)
	}
	return out.text.String(), nil
}

func parseTemplate(text string, funcs template.FuncMap) (*template.Template, error) {
	if len(text) > maxOutput {
		return nil, errors.New("the template is longer than the limit of 1 MiB")
	}
	parsed, err := template.New("text").Option("missingkey=error").Funcs(funcs).Parse(text)
	if err != nil {
		return nil, templateError(err)
	}
	return parsed, nil
}

// templatePrefix is how text/template begins a message. Only the line means anything to a user.
var templatePrefix = regexp.MustCompile(`^template: text:(\d+)(?::\d+)?: (?:executing "[^"]*" )?`)

func templateError(err error) error {
	for _, limit := range []error{errOutput, errSteps, errData} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	message := templatePrefix.ReplaceAllString(err.Error(), "template line $1: ")
	return errors.New(oneLine(strings.ReplaceAll(message, weighProbe+" ", "")))
}
