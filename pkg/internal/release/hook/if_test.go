package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestIfExpressionIsEvaluatedAgainOnlyWhenItsVariablesChange(t *testing.T) {
	const expression = "'run' in release.labels"
	env := newEnvironment(t, func(spec *core.LifecycleHookSpec) { spec.If = expression })
	env.reconcile()
	// If this error shows up in the verdict, the result came from the cache.
	env.ifs.results[expression] = ifResult{err: assert.AnError}
	env.reconcile()
	assert.Contains(t, env.release.Status.HookVerdict.Message, assert.AnError.Error())

	env.release.Labels = map[string]string{"run": ""}
	assert.Equal(t, core.HookRunning, env.reconcile().State)
}

func TestIfExpressionsOfAReleaseShareACostLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	list := "[" + strings.Repeat("1,", 200) + "1]"
	env := newEnvironment(t)
	spec := env.release.Lifecycle.PreSync[0]
	env.release.Lifecycle.PreSync = nil
	for i := range 200 {
		spec.Name, spec.If = fmt.Sprint("hook-", i), fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, a + b + c > -%[2]d)))", list, i)
		env.release.Lifecycle.PreSync = append(env.release.Lifecycle.PreSync, spec)
	}
	p := newPlanner(env.Observe(env.release))
	assert.Len(t, env.ifs.results, 3, "expressions after the limit is reached are not evaluated")
	assert.Len(t, p.warnings, 200)
	assert.Contains(t, p.warnings[3], errCostLimit.Error())
}

func TestOnlyABrokenIfExpressionIsReportedAsABrokenCondition(t *testing.T) {
	env := newEnvironment(t)
	env.release.Lifecycle.PreSync = []core.LifecycleHookSpec{{Name: "broken", If: "1 +"}}
	assert.Equal(t, "HookConditionBroken", EventReasonOf(*newPlanner(env.Observe(env.release)).verdict()))
	assert.Equal(t, "HookCannotStart", EventReasonOf(core.HookVerdict{Message: `preSync hook "job/a" cannot start: no such ReleaseRevision`}))
}
