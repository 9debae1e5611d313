package operations

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// metricsPage is the content of a /metrics page.
type metricsPage string

func scrapeURL(s *harness.Sandbox, url string) metricsPage {
	_, body := fetch(s, url+"/metrics")
	return metricsPage(body)
}

func scrape(t *testing.T, program string) metricsPage {
	t.Helper()
	_, url := urls(t, program)
	return scrapeURL(&sandbox, url)
}

// sum returns the sum and the number of the series of a metric that have all of the labels. Each label is given as name="value".
func (e metricsPage) sum(metric string, labels ...string) (sum float64, series int) {
	for line := range strings.Lines(string(e)) {
		named := strings.HasPrefix(line, metric+"{") || strings.HasPrefix(line, metric+" ")
		if named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			words := strings.Fields(line)
			value, _ := strconv.ParseFloat(words[len(words)-1], 64)
			sum, series = sum+value, series+1
		}
	}
	return sum, series
}

func (e metricsPage) has(metric string, labels ...string) bool {
	_, series := e.sum(metric, labels...)
	return series > 0
}

func namespaceLabel(a *harness.App) string {
	return `release_namespace="` + a.Namespace + `"`
}

func TestMetricsFollowARelease(t *testing.T) {
	a := sandbox.NewApp(t)
	// The earlier tests have left Releases with finished syncs and runs. A restart resets the counters, and must not count those
	// syncs and runs again.
	for _, program := range controllers {
		restart(a, program)
	}
	awaitSum := func(program string, want float64, metric string, labels ...string) {
		t.Helper()
		a.Eventually(metric, func() bool {
			sum, series := scrape(t, program).sum(metric, labels...)
			return series > 0 && sum == want
		})
	}
	a.Commit(version(1))
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{unscheduled(gate("migrate"))}}))

	a.FinishHookPod(core.PhasePreSync, "migrate", 1)
	awaitSum(hookExecutor, 1, "convoy_hook_runs_total", `phase="PreSync"`, `outcome="Failed"`)
	awaitSum(controllerManager, 1, "convoy_syncs_total", `phase="PreSync"`, `outcome="Failed"`)
	awaitSum(controllerManager, 1, "convoy_release_condition", namespaceLabel(a), `type="Ready"`, `status="False"`, `reason="HookFailed"`)
	a.Eventually("the gate to have been blocked for a while", func() bool {
		seconds, _ := scrape(t, controllerManager).sum("convoy_release_gate_blocked_seconds", namespaceLabel(a), `hook="migrate"`)
		return seconds > 0
	})

	require.NoError(t, a.RequestHookAction(core.ActionRetry, a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed).Reference()))
	a.FinishHookPod(core.PhasePreSync, "migrate", 0)
	awaitSum(controllerManager, 1, "convoy_release_condition", namespaceLabel(a), `type="Ready"`, `status="True"`)
	awaitSum(controllerManager, 1, "convoy_syncs_total", `outcome="Succeeded"`)
	awaitSum(controllerManager, 1, "convoy_sync_duration_seconds_count")
	awaitSum(controllerManager, 0, "convoy_hook_runs_total")
	awaitSum(hookExecutor, 2, "convoy_hook_runs_total")
	awaitSum(hookExecutor, 2, "convoy_hook_run_duration_seconds_count")
	assert.False(t, scrape(t, controllerManager).has("convoy_release_gate_blocked_seconds", namespaceLabel(a)))

	a.Delete()
	a.Eventually("the Release's series to be removed", func() bool {
		page := scrape(t, controllerManager)
		return page.has("convoy_syncs_total") && !strings.Contains(string(page), a.Namespace)
	})
}

var (
	// selector matches the name of a metric and its labels. It requires at least two underscores, which none of the PromQL
	// functions in the alerts has.
	selector = regexp.MustCompile(`\b([a-z]+(?:_[a-z]+){2,})\b(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)(=|!=|=~|!~)("[^"]*")`)
)

func TestEveryMetricThatAnAlertUsesIsExported(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(version(1))
	running := unscheduled(gate("running"))
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{unscheduled(gate("failing")), running}}))
	a.FinishHookPod(core.PhasePreSync, "failing", 1)
	suspended := a.Named("suspended").NewRelease(core.ReleaseLifecycle{})
	suspended.Spec.Suspend = true
	a.Create(suspended)

	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	content, err := os.ReadFile(harness.Root("artifacts", "chart", "files", "alerts.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(content, &file))
	require.NotEmpty(t, file.Groups)
	var all metricsPage
	a.Eventually("the metrics to show the blocked gate", func() bool {
		all = scrapeURL(a.Sandbox, a.Config.Host) + scrape(t, apiServer) + scrape(t, controllerManager) + scrape(t, hookExecutor)
		return all.has("convoy_release_gate_blocked_seconds", namespaceLabel(a)) && all.has("convoy_release_suspended", namespaceLabel(a))
	})
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			selectors := selector.FindAllStringSubmatch(rule.Expr, -1)
			assert.NotEmpty(t, selectors, rule.Alert)
			for _, found := range selectors {
				var labels []string
				for _, label := range matcher.FindAllStringSubmatch(found[2], -1) {
					if label[1] == "name" && label[2] == "=" {
						labels = append(labels, label[0])
					} else {
						labels = append(labels, label[1]+"=")
					}
				}
				assert.True(t, all.has(found[1], labels...), "the alert %s uses %s, which is not exported", rule.Alert, found[0])
			}
		}
	}
}
