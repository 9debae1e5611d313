package hook

import (
	"fmt"

	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// compileCost is what each byte of an if costs, since compiling is not metered.
const compileCost = 2

var errBudget = fmt.Errorf("the Release's ifs together exceed the cost limit of %d; simplify them", expr.ReleaseBudget)

// IfCache remembers the results of one Release's ifs for as long as their variables stay the same. It only saves work:
// a plan is the same with an empty one. The zero value is empty.
type IfCache struct {
	variables string
	results   map[string]ifResult
}

type ifResult struct {
	value bool
	err   error
	cost  uint64
}

// ifEvaluator evaluates the ifs of one plan, within the Release's budget.
type ifEvaluator struct {
	scope *Scope
	cache *IfCache
	spent uint64
	// used takes the place of the cache's results, which so forget the ifs that were removed.
	used, earlier map[string]ifResult
}

func (e *ifEvaluator) evaluate(expression string) (bool, error) {
	if expression == "" {
		return true, nil
	}
	if e.spent >= expr.ReleaseBudget {
		return false, errBudget
	}
	if e.used == nil {
		variables := naming.Digest(e.scope.variables)
		if e.cache.variables == variables {
			e.earlier = e.cache.results
		}
		e.used = map[string]ifResult{}
		*e.cache = IfCache{variables, e.used}
	}
	result, known := e.earlier[expression]
	if !known {
		meter := expr.Meter{Cost: compileCost * uint64(len(expression))}
		result.value, result.err = meter.Bool(expression, e.scope.variables)
		result.cost = meter.Cost
	}
	e.used[expression] = result
	e.spent += result.cost
	return result.value, result.err
}
