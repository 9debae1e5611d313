package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	_ "time/tzdata" // An expression or a chart may name a time zone, and convoy's image has no files for them.

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
)

const (
	// maxExpression is the most characters in an expression. With
	// cachedPrograms it also bounds the memory of the cache.
	maxExpression  = 16 << 10
	cachedPrograms = 512
)

var programs = lru.New(cachedPrograms)

// programKey is everything that a compiled program depends on.
type programKey struct {
	expression, variables, result string
}

var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		// The version is pinned so that an upgrade cannot change what a stored expression means.
		ext.Strings(ext.StringsVersion(5)),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true),
		cel.ParserExpressionSizeLimit(maxExpression),
	}, costGuards()...)...)
})

// Bool evaluates a CEL expression that gives a bool.
func Bool(expression string, variables map[string]any) (bool, error) {
	return new(Meter).Bool(expression, variables)
}

// ReleaseBudget is the cost after which no more of a Release's ifs, or of its health rules, are evaluated.
const ReleaseBudget = 3 * maxCost

// Meter evaluates CEL expressions, and adds up what they cost.
type Meter struct {
	Cost uint64
}

// Bool evaluates an expression that gives a bool.
func (m *Meter) Bool(expression string, variables map[string]any) (bool, error) {
	return evaluate[bool](m, expression, cel.BoolType, variables)
}

// String evaluates an expression that gives a string.
func (m *Meter) String(expression string, variables map[string]any) (string, error) {
	result, err := evaluate[string](m, expression, cel.StringType, variables)
	if len(result) > maxOutput {
		return "", errOutput
	}
	return result, err
}

// CheckBool reports whether an expression compiles and can give a bool.
func CheckBool(expression string, variableNames ...string) error {
	_, err := program(expression, cel.BoolType, slices.Sorted(slices.Values(variableNames)))
	return err
}

// CheckString reports whether an expression compiles and can give a string.
func CheckString(expression string, variableNames ...string) error {
	_, err := program(expression, cel.StringType, slices.Sorted(slices.Values(variableNames)))
	return err
}

func evaluate[T any](m *Meter, expression string, want *cel.Type, variables map[string]any) (T, error) {
	var zero T
	compiled, err := program(expression, want, slices.Sorted(maps.Keys(variables)))
	if err != nil {
		return zero, err
	}
	value, err := m.run(compiled, variables)
	if err != nil {
		return zero, err
	}
	if value.Type() != want {
		return zero, wrongResult(value.Type().TypeName(), want)
	}
	return value.Value().(T), nil
}

func (m *Meter) run(compiled cel.Program, variables map[string]any) (ref.Val, error) {
	value, details, err := compiled.Eval(variables)
	if _, ok := errors.AsType[interpreter.EvalCancelledError](err); ok {
		m.Cost += maxCost
		return nil, errCost
	}
	m.Cost += ptr.Deref(details.ActualCost(), 0)
	if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	return value, nil
}

func program(expression string, want *cel.Type, names []string) (cel.Program, error) {
	key := programKey{expression, strings.Join(names, ","), want.String()}
	if cached, ok := programs.Get(key); ok {
		return cached.(cel.Program), nil
	}
	compiled, _, err := compile(expression, want, names)
	if err != nil {
		return nil, err
	}
	programs.Add(key, compiled)
	return compiled, nil
}

func compile(expression string, want *cel.Type, names []string) (cel.Program, []Path, error) {
	env, err := baseEnv()
	if err != nil {
		return nil, nil, err
	}
	var declarations []cel.EnvOption
	for _, name := range names {
		declarations = append(declarations, cel.Variable(name, cel.DynType))
	}
	if env, err = env.Extend(declarations...); err != nil {
		return nil, nil, err
	}

	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, nil, firstIssue(issues)
	}
	reads := celReads(parsed.NativeRep(), names)
	guardCalls(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, nil, firstIssue(issues)
	}
	if got := checked.OutputType(); got.Kind() != want.Kind() && !got.IsExactType(cel.DynType) {
		return nil, nil, wrongResult(got.String(), want)
	}
	compiled, err := env.Program(checked, cel.CostLimit(maxCost), cel.CostTracking(costEstimator{}))
	return compiled, reads, err
}

func wrongResult(got string, want *cel.Type) error {
	return fmt.Errorf("the expression must give a %s, but gives %s", want.TypeName(), got)
}

// firstIssue leaves out CEL's drawing of the source, and the errors that follow from the first.
func firstIssue(issues *cel.Issues) error {
	issue := issues.Errors()[0]
	message := oneLine(strings.TrimSuffix(issue.Message, " (in container '')"))
	if issue.Location.Line() < 1 {
		return errors.New(message)
	}
	return fmt.Errorf("line %d, column %d: %s", issue.Location.Line(), issue.Location.Column()+1, message)
}

// oneLine makes a library's message, which may quote a value of any size, fit for a status.
func oneLine(message string) string {
	const maxLength = 512
	if len(message) > maxLength {
		message = strings.ToValidUTF8(message[:maxLength], "") + "..."
	}
	return strings.Join(strings.Fields(message), " ")
}
