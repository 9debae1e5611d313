package hook

import (
	"fmt"

	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// compileCost is the cost that is charged for each byte of an "if" expression, because CEL does not measure the
// cost of compiling.
const compileCost = 2

var errCostLimit = fmt.Errorf(`the Release's "if" expressions together exceed the CEL cost limit of %d; simplify or remove some`, expr.ReleaseBudget)

// IfCache caches the results of one Release's "if" expressions until their variables change. It is only an optimization: Plan
// returns the same decision with an empty cache. The zero value is an empty cache.
type IfCache struct {
	variables string
	results   map[string]ifResult
}

type ifResult struct {
	value bool
	err   error
	cost  uint64
}

// ifEvaluator evaluates the "if" expressions for one call of Plan, and enforces the cost limit that they share.
type ifEvaluator struct {
	scope *Scope
	cache *IfCache
	spent uint64
	// earlier contains the results that were cached before this plan, and used contains the results that this plan has asked for.
	// used replaces the cache's results, so that expressions which were removed from the Release are dropped from the cache.
	used, earlier map[string]ifResult
}

func (e *ifEvaluator) evaluate(expression string) (bool, error) {
	if expression == "" {
		return true, nil
	}
	if e.spent >= expr.ReleaseBudget {
		return false, errCostLimit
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
