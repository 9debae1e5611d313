package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// cel-go charges for a call once it has returned, looks at the top level of its
// operands only, and takes a call on dyn operands to be constant. Each of those
// lets a short expression exhaust the process, and this file closes them.

const (
	// maxCost is what Kubernetes allows one CEL expression.
	maxCost = 1_000_000
	// bytesPerCost is cel-go's own rate for traversing a string.
	bytesPerCost = 10
)

// These functions are put into an expression after it is parsed. Users cannot spell their names.
const (
	// weighFunction returns its argument and costs as much as traversing it.
	weighFunction = "@weigh"
	// needleFunction returns the string to search for, if it is short: cel-go's search is quadratic.
	needleFunction = "@needle"
	// matchesFunction is matches, refusing a search that would cost too much.
	matchesFunction = "@matches"
)

var errCost = fmt.Errorf("the expression exceeds the cost limit of %d", maxCost)

// costGuards declares those functions, and rebinds the string functions whose
// result can be the product of their operands so that they look before they allocate.
func costGuards() []cel.EnvOption {
	anything, text := cel.TypeParamType("T"), cel.StringType
	return []cel.EnvOption{
		cel.Function(weighFunction, cel.Overload("weigh", []*cel.Type{anything}, anything,
			cel.UnaryBinding(func(value ref.Val) ref.Val { return value }))),
		cel.Function(needleFunction, cel.Overload("needle", []*cel.Type{text}, text, cel.UnaryBinding(boundedNeedle))),
		cel.Function(matchesFunction, cel.Overload("bounded_matches", []*cel.Type{text, text}, cel.BoolType,
			cel.BinaryBinding(boundedMatches))),
		cel.Function("replace",
			cel.MemberOverload("string_replace_string_string", []*cel.Type{text, text, text}, text,
				cel.FunctionBinding(boundedReplace)),
			cel.MemberOverload("string_replace_string_string_int", []*cel.Type{text, text, text, cel.IntType}, text,
				cel.FunctionBinding(boundedReplace))),
		cel.Function("join",
			cel.MemberOverload("list_join_string", []*cel.Type{cel.ListType(text), text}, text,
				cel.BinaryBinding(boundedJoin))),
	}
}

func boundedReplace(args ...ref.Val) ref.Val {
	text, from, to := string(args[0].(types.String)), string(args[1].(types.String)), string(args[2].(types.String))
	count := strings.Count(text, from)
	if len(args) > 3 && args[3].(types.Int) >= 0 {
		count = min(count, int(args[3].(types.Int)))
	}
	if len(text)+count*(len(to)-len(from)) > maxOutput {
		return types.WrapErr(errOutput)
	}
	return types.String(strings.Replace(text, from, to, count))
}

func boundedJoin(list, separator ref.Val) ref.Val {
	var parts []string
	between := string(separator.(types.String))
	length := -len(between)
	for items := list.(traits.Lister).Iterator(); items.HasNext() == types.True; {
		item := items.Next()
		part, ok := item.(types.String)
		if !ok {
			return types.NewErr("join takes strings, not %s", item.Type().TypeName())
		}
		if length += len(between) + len(part); length > maxOutput {
			return types.WrapErr(errOutput)
		}
		parts = append(parts, string(part))
	}
	return types.String(strings.Join(parts, between))
}

func boundedNeedle(needle ref.Val) ref.Val {
	if len(needle.(types.String)) > maxPattern {
		return types.WrapErr(errPattern)
	}
	return needle
}

func boundedMatches(text, pattern ref.Val) ref.Val {
	if matchesCost(text, pattern) > maxCost {
		return types.WrapErr(errCost)
	}
	if checked := boundedNeedle(pattern); types.IsError(checked) {
		return checked
	}
	return text.(types.String).Match(pattern)
}

func matchesCost(text, pattern ref.Val) uint64 {
	subject, _ := text.(types.String)
	expression, _ := pattern.(types.String)
	// A pattern that has no price fails without searching.
	cost, _ := regexpCost(string(expression), string(subject))
	return 1 + uint64(cost/bytesPerCost)
}

// guardCalls rewrites an expression so that costly calls are paid for, or refused, before they are made.
func guardCalls(tree *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	wrap := func(function string, operands ...ast.Expr) {
		for _, operand := range operands {
			id++
			inner := factory.NewUnspecifiedExpr(id)
			inner.SetKindCase(operand)
			operand.SetKindCase(factory.NewCall(operand.ID(), function, inner))
		}
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		for _, entry := range e.AsMap().Entries() {
			wrap(weighFunction, entry.AsMapEntry().Key())
		}
		call := e.AsCall()
		operands := call.Args()
		if call.IsMemberFunction() {
			operands = slices.Concat([]ast.Expr{call.Target()}, operands)
		}
		switch call.FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In, "format", "join":
			wrap(weighFunction, operands...)
		case operators.Index, operators.OptIndex:
			wrap(weighFunction, operands[1])
		case "indexOf", "lastIndexOf":
			if len(operands) > 1 {
				wrap(needleFunction, operands[1])
			}
		case overloads.Matches:
			e.SetKindCase(factory.NewCall(e.ID(), matchesFunction, operands...))
		}
	}))
}

type costEstimator struct{}

// CallCost prices the calls that cel-go takes to be constant but are not. Nil leaves a call to cel-go.
func (costEstimator) CallCost(function, overload string, args []ref.Val, _ ref.Val) *uint64 {
	switch function {
	case weighFunction:
		return new(weight(args[0], maxCost))
	case matchesFunction:
		return new(matchesCost(args[0], args[1]))
	case operators.Add:
		left, isList := args[0].(traits.Lister)
		right, bothLists := args[1].(traits.Lister)
		if isList && bothLists {
			// Appending an item, as every comprehension does, stays cheap; doubling does not.
			return new(1 + uint64(min(left.Size().(types.Int), right.Size().(types.Int))))
		}
	}
	if overload != "" && function != overloads.Size && !overloads.IsTypeConversionFunction(function) {
		return nil
	}
	cost := uint64(1)
	for _, arg := range args {
		cost += textWeight(arg)
	}
	return &cost
}

// weight is the cost of visiting all of a value. It stops counting once past limit.
func weight(value ref.Val, limit uint64) uint64 {
	total := 1 + textWeight(value)
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			total += weight(value.GetValue(), limit)
		}
	case traits.Iterable:
		mapper, isMap := value.(traits.Mapper)
		for items := value.Iterator(); total <= limit && items.HasNext() == types.True; {
			item := items.Next()
			rest := limit - total
			total += weight(item, rest)
			if isMap {
				total += weight(mapper.Get(item), rest)
			}
		}
	}
	return total
}

func textWeight(value ref.Val) uint64 {
	switch value := value.(type) {
	case types.String:
		return uint64(len(value) / bytesPerCost)
	case types.Bytes:
		return uint64(len(value) / bytesPerCost)
	}
	return 0
}
