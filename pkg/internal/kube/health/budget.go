package health

import (
	"fmt"
	"sync/atomic"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// freeCost is what a rule may cost for each object without drawing on the budget. With it, the number of objects alone
// cannot spend the budget of a Release whose rules are ordinary ones.
const freeCost = 1000

// Memo remembers what a rule said of one version of an object. The zero value is empty.
type Memo struct {
	last atomic.Pointer[judgement]
}

type judgement struct {
	rule, message string
	verdict       Verdict
	cost          uint64
}

// Budget bounds the work of judging all the objects of one Release by its rules. The zero value is a full budget.
type Budget struct {
	spent uint64
}

// Judge is ByRule within the budget. A remembered verdict costs what it cost the first time, so that the result does not
// depend on what is remembered.
func (b *Budget) Judge(rule *extensions.HealthRule, data []byte, memo *Memo) Verdict {
	if b.spent >= expr.ReleaseBudget {
		return Verdict{core.ObjectProgressing, fmt.Sprintf("it was not judged, because the Release's health rules together exceed "+
			"the cost limit of %d; simplify them", expr.ReleaseBudget)}
	}
	known := memo.last.Load()
	if known == nil || known.rule != rule.RuleExpression || known.message != rule.MessageExpression {
		var meter expr.Meter
		known = &judgement{rule: rule.RuleExpression, message: rule.MessageExpression, verdict: ByRule(rule, data, &meter)}
		known.cost = meter.Cost
		memo.last.Store(known)
	}
	b.spent += max(known.cost, freeCost) - freeCost
	return known.verdict
}
