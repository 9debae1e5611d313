package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func TestARuleIsEvaluatedOnceForEachVersionOfAnObject(t *testing.T) {
	rule := &extensions.HealthRule{RuleExpression: "object.ready"}
	var cache VerdictCache
	assert.Zero(t, new(Budget).Evaluate(rule, []byte(`{"ready": true}`), &cache))
	assert.Zero(t, new(Budget).Evaluate(rule, []byte("the object is not read again"), &cache))

	rule.RuleExpression = "!object.ready"
	assert.NotZero(t, new(Budget).Evaluate(rule, []byte(`{"ready": true}`), &cache), "an edited rule is evaluated again")
}

func TestOnlyExpensiveRulesUseTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	object := fmt.Appendf(nil, `{"items": [%s1]}`, strings.Repeat("1,", 2000))
	evaluate := func(expression string, objects int) (last Verdict) {
		var budget Budget
		var cache VerdictCache
		for range objects {
			last = budget.Evaluate(&extensions.HealthRule{RuleExpression: expression}, object, &cache)
		}
		return last
	}
	assert.Zero(t, evaluate("size(object.items) > 0", 1_000_000))
	assert.Contains(t, evaluate("object.items.all(a, object.items.all(b, a == b))", 5).Message, "health rules together exceed the cost limit")
}
