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
	// maxExpressionLength is the maximum number of characters in an expression. Together with maxCachedPrograms, it also limits
	// the memory that the program cache uses.
	maxExpressionLength = 16 << 10
	maxCachedPrograms   = 512
)

var programs = lru.New(maxCachedPrograms)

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
		cel.ParserExpressionSizeLimit(maxExpressionLength),
	}, costGuards()...)...)
})

// Bool evaluates a CEL expression that returns a bool.
func Bool(expression string, variables map[string]any) (bool, error) {
	return new(Meter).Bool(expression, variables)
}

// ReleaseBudget limits the total cost of the `if` expressions of a Release's hooks, and separately the total cost of the
// Release's health rules. When the total reaches the limit, the remaining expressions are not evaluated.
const ReleaseBudget = 3 * maxCost

// Meter evaluates CEL expressions, and adds up their cost.
type Meter struct {
	Cost uint64
}

// Bool evaluates an expression that returns a bool.
func (m *Meter) Bool(expression string, variables map[string]any) (bool, error) {
	return evaluate[bool](m, expression, cel.BoolType, variables)
}

// String evaluates an expression that returns a string.
func (m *Meter) String(expression string, variables map[string]any) (string, error) {
	result, err := evaluate[string](m, expression, cel.StringType, variables)
	if len(result) > maxOutput {
		return "", errOutput
	}
	return result, err
}

// CheckBool returns an error unless the expression compiles and can return a bool.
func CheckBool(expression string, variableNames ...string) error {
	_, err := program(expression, cel.BoolType, slices.Sorted(slices.Values(variableNames)))
	return err
}

// CheckString returns an error unless the expression compiles and can return a string.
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
		return zero, resultTypeError(value.Type().TypeName(), want)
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
		return nil, errors.New(rewriteError(oneLine(err.Error()), celErrorRewrites))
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
		return nil, nil, resultTypeError(got.String(), want)
	}
	compiled, err := env.Program(checked, cel.CostLimit(maxCost), cel.CostTracking(costEstimator{}))
	return compiled, reads, err
}

func resultTypeError(got string, want *cel.Type) error {
	return fmt.Errorf("the expression must return a %s, but returns %s", want.TypeName(), got)
}

// firstIssue returns the first compile error, with its position. It omits the source excerpt that CEL prints, and the later
// errors, which are often consequences of the first.
func firstIssue(issues *cel.Issues) error {
	issue := issues.Errors()[0]
	message := oneLine(strings.TrimSuffix(issue.Message, " (in container '')"))
	if issue.Location.Line() < 1 {
		return errors.New(message)
	}
	return fmt.Errorf("line %d, column %d: %s", issue.Location.Line(), issue.Location.Column()+1, message)
}

// oneLine truncates a library's error message and joins its lines, so that the message fits in a status. The original message
// may quote a value of any size.
func oneLine(message string) string {
	const maxLength = 512
	if len(message) > maxLength {
		message = strings.ToValidUTF8(message[:maxLength], "") + "..."
	}
	return strings.Join(strings.Fields(message), " ")
}
