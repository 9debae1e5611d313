package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAnIfIsEvaluatedAgainOnlyWhenItsVariablesChange(t *testing.T) {
	const expression = "'run' in release.labels"
	w := newWorld(t, func(spec *core.LifecycleHookSpec) { spec.If = expression })
	w.reconcile()
	// Only the cache can give this answer.
	w.ifs.results[expression] = ifResult{err: assert.AnError}
	w.reconcile()
	assert.Contains(t, w.release.Status.HookVerdict.Message, assert.AnError.Error())

	w.release.Labels = map[string]string{"run": ""}
	assert.Equal(t, core.HookRunning, w.reconcile().State)
}

func TestTheIfsOfAReleaseShareABudget(t *testing.T) {
	list := "[" + strings.Repeat("1,", 200) + "1]"
	w := newWorld(t)
	spec := w.release.Lifecycle.PreSync[0]
	w.release.Lifecycle.PreSync = nil
	for i := range 200 {
		spec.Name, spec.If = fmt.Sprint("hook-", i), fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, a + b + c > -%[2]d)))", list, i)
		w.release.Lifecycle.PreSync = append(w.release.Lifecycle.PreSync, spec)
	}
	p := newPlanner(w.Observe(w.release))
	assert.Len(t, w.ifs.results, 3, "the others are not evaluated")
	assert.Len(t, p.broken, 200)
	assert.Contains(t, p.broken[3], errBudget.Error())
}
