package hook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// defaultTestTimeout is the default of "helm test". A test needs a limit, because the next sync waits for every running hook.
const defaultTestTimeout = 5 * time.Minute

// tests returns the chart's test hooks. A failed test does not keep the later ones from running.
func (s *Scope) tests() (hooks []Hook) {
	timeout := cmp.Or(helmSettings(s.release).HookTimeout, &metav1.Duration{Duration: defaultTestTimeout})
	for i, test := range s.content.Render.Tests {
		hooks = append(hooks, Hook{
			HookReference: core.HookReference{Phase: core.PhaseTest, Name: test.HookName}, Source: core.HookFromChart,
			Kind: test.Kind, Weight: test.Weight, Timeout: timeout, OnFailure: core.FailureContinue,
			cleanupAfter: test.CleanupAfter, rendered: &s.content.Render.Tests[i],
		})
	}
	return hooks
}

// testsOfCurrentSync returns a copy of status.tests, or nil if that field is about an earlier sync.
func testsOfCurrentSync(release *core.Release) *core.TestStatus {
	tests := release.Status.Tests.DeepCopy()
	if tests == nil || protocol.TestedSync(tests) != protocol.CurrentSync(release).Number {
		return nil
	}
	if tests.State == core.HookRunning && release.DeletionTimestamp != nil {
		tests.State, tests.Message = core.HookFailed, "the Release was deleted before its tests had finished"
	}
	return tests
}

func (p *planner) testsAreRunning() bool {
	return p.tests != nil && p.tests.State == core.HookRunning
}

// testIsDue reports whether a test hook has not run since the tests were requested.
func (p *planner) testIsDue(hook *Hook) bool {
	run, found := p.currentRun(hook.HookReference)
	return p.testsAreRunning() && (!found || !run.BelongsTo(p.tests))
}

// testStatus returns the new value of status.tests.
func (p *planner) testStatus() *core.TestStatus {
	if !p.testsAreRunning() {
		return p.tests
	}
	tests := *p.tests
	unsuccessful := slices.DeleteFunc(p.runs(), func(run protocol.Run) bool { return !run.BelongsTo(p.tests) || run.State == core.HookSucceeded })
	switch tests.Message = p.Unavailable; {
	case p.Unavailable != "" || p.result(core.PhaseTest) == core.ResultRunning:
	case len(p.hooks[core.PhaseTest]) == 0:
		tests.State, tests.Message = core.HookFailed, fmt.Sprintf("the render of sync %d has no test hooks; if the chart has some, "+
			"check its .helmignore and status.render.warnings, or render it again with: %s", p.sync.Number, protocol.Command(p.Release, "sync", "--refresh"))
	case len(unsuccessful) > 0:
		tests.State, tests.Message = core.HookFailed, protocol.DescribeRuns(unsuccessful...)
	default:
		tests.State = core.HookSucceeded
	}
	tests.Message = text.Truncate(tests.Message)
	return &tests
}
