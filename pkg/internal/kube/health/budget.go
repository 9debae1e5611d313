package health

import (
	"fmt"
	"sync/atomic"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// freeCost is the CEL cost that a rule may have for each object without using the budget. It ensures that a Release with ordinary
// rules cannot exhaust its budget just by having many objects.
const freeCost = 1000

// VerdictCache caches the verdict of a rule for one version of an object. The zero value is an empty cache.
type VerdictCache struct {
	last atomic.Pointer[cachedVerdict]
}

type cachedVerdict struct {
	rule, message string
	verdict       Verdict
	cost          uint64
}

// Budget limits the total CEL cost of evaluating health rules for all objects of one Release. The zero value is a full budget.
type Budget struct {
	spent uint64
}

// Evaluate evaluates a rule for an object, unless the budget is exhausted. A cached verdict is charged its original cost, so that
// the result does not depend on what is in the cache.
func (b *Budget) Evaluate(rule *extensions.HealthRule, data []byte, cache *VerdictCache) Verdict {
	if b.spent >= expr.ReleaseBudget {
		return Verdict{core.ObjectProgressing, fmt.Sprintf("its health was not checked, because the Release's health rules together exceed "+
			"the cost limit of %d; simplify the rules", expr.ReleaseBudget)}
	}
	cached := cache.last.Load()
	if cached == nil || cached.rule != rule.RuleExpression || cached.message != rule.MessageExpression {
		var meter expr.Meter
		cached = &cachedVerdict{rule: rule.RuleExpression, message: rule.MessageExpression, verdict: EvaluateRule(rule, data, &meter)}
		cached.cost = meter.Cost
		cache.last.Store(cached)
	}
	b.spent += max(cached.cost, freeCost) - freeCost
	return cached.verdict
}
