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

// The cost tracking of cel-go has three gaps. It charges for a call only after the call has returned, it measures only the top
// level of each operand, and it assumes that a call with dyn operands has a constant cost. Each gap lets a short expression use
// up the memory or CPU of the process. The code in this file closes the gaps.

const (
	// maxCost is the cost limit of one expression. Kubernetes has the same limit for its CEL expressions.
	maxCost = 1_000_000
	// bytesPerCost is how many bytes of a string can be traversed for one unit of cost. cel-go uses the same rate.
	bytesPerCost = 10
)

// guardCalls inserts calls to these functions into an expression after it is parsed. Users cannot call them, because their
// names are not valid identifiers.
const (
	// traversalCostFunction returns its argument unchanged. Its cost is the cost of traversing the whole argument.
	traversalCostFunction = "@traversalCost"
	// searchStringFunction returns the string that indexOf or lastIndexOf searches for, and fails if that string is too long.
	// The search of cel-go takes quadratic time.
	searchStringFunction = "@searchString"
	// matchesFunction replaces CEL's matches function. It fails before it starts a search that would cost too much.
	matchesFunction = "@matches"
)

var errCost = fmt.Errorf("the expression exceeds the cost limit of %d", maxCost)

// costGuards declares the functions above. It also overrides replace and join, because the size of their result can be the
// product of the sizes of their operands. The new versions check the size of the result before they allocate it.
func costGuards() []cel.EnvOption {
	anything, text := cel.TypeParamType("T"), cel.StringType
	return []cel.EnvOption{
		cel.Function(traversalCostFunction, cel.Overload("traversal_cost", []*cel.Type{anything}, anything,
			cel.UnaryBinding(func(value ref.Val) ref.Val { return value }))),
		cel.Function(searchStringFunction, cel.Overload("search_string", []*cel.Type{text}, text, cel.UnaryBinding(boundedSearchString))),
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
			return types.NewErr("join requires a list of strings, but the list contains a value of type %s", item.Type().TypeName())
		}
		if length += len(between) + len(part); length > maxOutput {
			return types.WrapErr(errOutput)
		}
		parts = append(parts, string(part))
	}
	return types.String(strings.Join(parts, between))
}

func boundedSearchString(search ref.Val) ref.Val {
	if len(search.(types.String)) > maxPatternLength {
		return types.WrapErr(errPattern)
	}
	return search
}

func boundedMatches(text, pattern ref.Val) ref.Val {
	if matchesCost(text, pattern) > maxCost {
		return types.WrapErr(errCost)
	}
	if checked := boundedSearchString(pattern); types.IsError(checked) {
		return checked
	}
	return text.(types.String).Match(pattern)
}

func matchesCost(text, pattern ref.Val) uint64 {
	subject, _ := text.(types.String)
	expression, _ := pattern.(types.String)
	// regexpCost fails for a pattern that is invalid or too long. Such a pattern is rejected without a search, so its cost is
	// zero.
	cost, _ := regexpCost(string(expression), string(subject))
	return 1 + uint64(cost/bytesPerCost)
}

// guardCalls rewrites an expression so that each expensive call is charged for, or rejected, before the call is made.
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
			wrap(traversalCostFunction, entry.AsMapEntry().Key())
		}
		call := e.AsCall()
		operands := call.Args()
		if call.IsMemberFunction() {
			operands = slices.Concat([]ast.Expr{call.Target()}, operands)
		}
		switch call.FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In, "format", "join":
			wrap(traversalCostFunction, operands...)
		case operators.Index, operators.OptIndex:
			wrap(traversalCostFunction, operands[1])
		case "indexOf", "lastIndexOf":
			if len(operands) > 1 {
				wrap(searchStringFunction, operands[1])
			}
		case overloads.Matches:
			e.SetKindCase(factory.NewCall(e.ID(), matchesFunction, operands...))
		}
	}))
}

type costEstimator struct{}

// CallCost returns the cost of a call for which cel-go would wrongly assume a constant cost. For other calls it returns nil, so
// that cel-go uses its own estimate.
func (costEstimator) CallCost(function, overload string, args []ref.Val, _ ref.Val) *uint64 {
	switch function {
	case traversalCostFunction:
		return new(traversalCost(args[0], maxCost))
	case matchesFunction:
		return new(matchesCost(args[0], args[1]))
	case operators.Add:
		left, isList := args[0].(traits.Lister)
		right, bothLists := args[1].(traits.Lister)
		if isList && bothLists {
			// Only the shorter list is charged for. Appending one item, which comprehensions do in each iteration, stays cheap,
			// but doubling a list is expensive.
			return new(1 + uint64(min(left.Size().(types.Int), right.Size().(types.Int))))
		}
	}
	if overload != "" && function != overloads.Size && !overloads.IsTypeConversionFunction(function) {
		return nil
	}
	cost := uint64(1)
	for _, arg := range args {
		cost += textCost(arg)
	}
	return &cost
}

// traversalCost returns the cost of visiting every part of a value. Counting stops when the total exceeds limit.
func traversalCost(value ref.Val, limit uint64) uint64 {
	total := 1 + textCost(value)
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			total += traversalCost(value.GetValue(), limit)
		}
	case traits.Iterable:
		mapper, isMap := value.(traits.Mapper)
		for items := value.Iterator(); total <= limit && items.HasNext() == types.True; {
			item := items.Next()
			rest := limit - total
			total += traversalCost(item, rest)
			if isMap {
				total += traversalCost(mapper.Get(item), rest)
			}
		}
	}
	return total
}

func textCost(value ref.Val) uint64 {
	switch value := value.(type) {
	case types.String:
		return uint64(len(value) / bytesPerCost)
	case types.Bytes:
		return uint64(len(value) / bytesPerCost)
	}
	return 0
}
