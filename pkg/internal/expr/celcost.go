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
	// weighFunction returns its argument and costs as much as traversing it. Users cannot spell the name.
	weighFunction = "@weigh"
)

var errCost = fmt.Errorf("the expression exceeds the cost limit of %d", maxCost)

// traversals are the functions that descend into their operands.
var traversals = []string{operators.Equals, operators.NotEquals, operators.In, "format", "join"}

// costGuards declares weighFunction, and rebinds the string functions whose
// result can be the product of their operands so that they look before they allocate.
func costGuards() []cel.EnvOption {
	anything, text := cel.TypeParamType("T"), cel.StringType
	return []cel.EnvOption{
		cel.Function(weighFunction, cel.Overload("weigh", []*cel.Type{anything}, anything,
			cel.UnaryBinding(func(value ref.Val) ref.Val { return value }))),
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

// weighOperands passes the operands of each traversal through weighFunction, so that it is paid for in advance.
func weighOperands(tree *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	weigh := func(operand ast.Expr) ast.Expr {
		id++
		return factory.NewCall(id, weighFunction, operand)
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || !slices.Contains(traversals, e.AsCall().FunctionName()) {
			return
		}
		call := e.AsCall()
		var args []ast.Expr
		for _, arg := range call.Args() {
			args = append(args, weigh(arg))
		}
		if call.IsMemberFunction() {
			e.SetKindCase(factory.NewMemberCall(e.ID(), call.FunctionName(), weigh(call.Target()), args...))
		} else {
			e.SetKindCase(factory.NewCall(e.ID(), call.FunctionName(), args...))
		}
	}))
}

type costEstimator struct{}

// CallCost prices the calls that cel-go takes to be constant but are not. Nil leaves a call to cel-go.
func (costEstimator) CallCost(function, overload string, args []ref.Val, _ ref.Val) *uint64 {
	if function == weighFunction {
		return new(weight(args[0], maxCost))
	}
	if function == operators.Add {
		left, isList := args[0].(traits.Lister)
		right, bothLists := args[1].(traits.Lister)
		if isList && bothLists {
			// Appending an item, as every comprehension does, stays cheap; doubling does not.
			return new(1 + uint64(min(left.Size().(types.Int), right.Size().(types.Int))))
		}
	}
	if overload != "" && function != overloads.Size {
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
