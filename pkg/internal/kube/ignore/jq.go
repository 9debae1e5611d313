package ignore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	jqTimeLimit = time.Second
	maxJQLength = 1024
	maxJQFields = 10_000
)

// jqFunctions are the allowed functions. They only inspect their input. Expressions run in the controller's process, where other
// functions, such as repeat or implode, could allocate any amount of memory within the time limit.
var jqFunctions = []string{
	"select", "has", "not", "empty", "true", "false", "null", "length", "type", "keys", "any", "all", "first", "last", "IN",
	"contains", "inside", "startswith", "endswith", "test", "ascii_downcase", "ascii_upcase", "ltrimstr", "rtrimstr",
	"objects", "arrays", "strings", "numbers", "booleans", "nulls", "values", "iterables", "scalars",
}

var jqOperators = []gojq.Operator{
	0, gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr, gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
}

var jqTerms = []gojq.TermType{
	gojq.TermTypeIdentity, gojq.TermTypeRecurse, gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeIndex,
	gojq.TermTypeFunc, gojq.TermTypeNumber, gojq.TermTypeUnary, gojq.TermTypeString, gojq.TermTypeIf, gojq.TermTypeTry, gojq.TermTypeQuery,
}

// CheckJQ returns an error if a jq path expression is invalid or not allowed.
func CheckJQ(expression string) error {
	_, err := compileJQ(expression)
	return err
}

func compileJQ(expression string) (*gojq.Code, error) {
	if len(expression) > maxJQLength {
		return nil, fmt.Errorf("the expression exceeds the limit of %d bytes", maxJQLength)
	}
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	if err := checkOnlySelects(reflect.ValueOf(query)); err != nil {
		return nil, err
	}
	return gojq.Compile(&gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "path", Args: []*gojq.Query{query}}}})
}

// checkOnlySelects returns an error if any node of the syntax tree constructs a new value.
func checkOnlySelects(node reflect.Value) error {
	var children []reflect.Value
	switch node.Kind() {
	case reflect.Pointer:
		if node.IsNil() {
			return nil
		}
		if err := checkNode(node.Interface()); err != nil {
			return err
		}
		children = append(children, node.Elem())
	case reflect.Struct:
		for _, field := range node.Fields() {
			children = append(children, field)
		}
	case reflect.Slice:
		for _, item := range node.Seq2() {
			children = append(children, item)
		}
	}
	for _, child := range children {
		if err := checkOnlySelects(child); err != nil {
			return err
		}
	}
	return nil
}

func checkNode(node any) error {
	allowed := true
	switch node := node.(type) {
	case *gojq.Query:
		allowed = slices.Contains(jqOperators, node.Op) && len(node.FuncDefs)+len(node.Imports) == 0
	case *gojq.Term:
		isEmpty := node.Array != nil && node.Array.Query == nil || node.Object != nil && len(node.Object.KeyVals) == 0
		allowed = isEmpty || slices.Contains(jqTerms, node.Type)
	case *gojq.String:
		allowed = len(node.Queries) == 0
	case *gojq.Func:
		allowed = slices.Contains(jqFunctions, node.Name)
	}
	if !allowed {
		return fmt.Errorf("%s is not allowed: an expression may only select and compare fields", node)
	}
	return nil
}

// selectByJQ returns the fields that an expression selects. As in Argo CD, an expression that fails on the object, for example by
// iterating over a number, is not an error. The fields that it selected until then are returned.
func selectByJQ(ctx context.Context, expression string, obj map[string]any) ([]fieldPath, error) {
	code, err := compileJQ(expression)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, jqTimeLimit)
	defer cancel()
	var fields []fieldPath
	// The object is copied because gojq changes the types of the numbers in its input.
	for results := code.RunWithContext(ctx, runtime.DeepCopyJSON(obj)); ; {
		result, _ := results.Next()
		if err, _ := result.(error); errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("the expression exceeds the time limit of %s", jqTimeLimit)
		}
		path, isPath := result.([]any)
		if !isPath {
			return fields, ctx.Err()
		}
		if fields = append(fields, path); len(fields) > maxJQFields {
			return nil, fmt.Errorf("the expression exceeds the limit of %d selected fields", maxJQFields)
		}
	}
}
