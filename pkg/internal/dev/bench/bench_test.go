package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTheServiceOfTheSmallChartCanBeHeadless(t *testing.T) {
	template, err := charts.ReadFile(appTemplate)
	require.NoError(t, err)
	var headless []string
	for document := range strings.SplitSeq(withHeadlessService(string(template)), "---\n") {
		if strings.Contains(document, "\n  clusterIP: None\n") {
			headless = append(headless, document)
		}
	}
	require.Len(t, headless, 1)
	assert.Contains(t, headless[0], "kind: Service\n")
}

func TestWritesAreCountedByVerbAndResource(t *testing.T) {
	const auditLog = `
{"verb":"create","objectRef":{"resource":"jobs"},"requestReceivedTimestamp":"2020-01-01T00:00:00.999999Z"}
{"verb":"create","objectRef":{"resource":"jobs"},"requestReceivedTimestamp":"2020-01-01T00:00:01.000000Z"}
{"verb":"patch","objectRef":{"resource":"jobs"},"userAgent":"bench-watcher","requestReceivedTimestamp":"2020-01-01T00:00:02.000000Z"}
{"verb":"patch","objectRef":{"resource":"services"},"requestURI":"/?dryRun=All","requestReceivedTimestamp":"2020-01-01T00:00:02.000000Z"}
{"verb":"update","objectRef":{"resource":"releases","subresource":"status"},"responseStatus":{"code":409},"requestReceivedTimestamp":"2020-01-01T00:00:02.000000Z"}
{"verb":"create","objectRef":{"resou`
	writes, err := countWrites(strings.NewReader(auditLog), time.Date(2020, 1, 1, 0, 0, 1, 0, time.UTC))
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"create jobs": 1, "patch services (dry run)": 1, "update releases/status (rejected)": 1}, writes)
}

func TestAHookThatANewPolicyStartsFailsTheBenchmark(t *testing.T) {
	releases := func(sync int64, source core.HookSource) []core.Release {
		return []core.Release{{Status: core.ReleaseStatus{
			LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: sync}},
			Lifecycle:     core.LifecycleStatus{PreSync: []core.LifecycleHookStatus{{Source: source}}},
		}}}
	}
	require.NoError(t, checkNoHookStarted(map[string]int{"update releases/status": 1}, releases(1, core.HookFromChart)))
	require.ErrorContains(t, checkNoHookStarted(map[string]int{"create jobs (rejected)": 1}, releases(1, core.HookFromChart)), "create jobs")
	require.ErrorContains(t, checkNoHookStarted(nil, releases(1, core.HookFromPolicy)), "has started")
	require.ErrorContains(t, checkNoHookStarted(nil, releases(2, core.HookFromChart)), "has started")
}

func TestJobsOutOfOrderFailTheBenchmark(t *testing.T) {
	var jobs jobWatcher
	jobs.started.Store("first", time.Unix(1, 0))
	jobs.started.Store("second", time.Unix(2, 0))
	require.NoError(t, jobs.checkOrder("first", "second"))
	require.ErrorContains(t, jobs.checkOrder("second", "first"), "has started before")
	require.ErrorContains(t, jobs.checkOrder("first", "third"), "has not run")
}

func TestPercentilesUseTheNearestRank(t *testing.T) {
	var times timings
	for i := range 300 {
		times = append(times, time.Duration(i+1))
	}
	assert.EqualValues(t, 297, times.percentile(99))
	assert.EqualValues(t, 4, times[:7].median())
	assert.EqualValues(t, 1, times[:1].percentile(99))
}

func TestUsageOfAToolIncludesAllOfItsPrograms(t *testing.T) {
	used := usages{
		"convoy-apiserver": {1, 1}, "convoy-webhook": {2, 2}, sandboxProgram: {4, 4}, "kube-apiserver": {8, 8}, helmTool: {16, 16}, benchProgram: {32, 32},
	}
	for tool, want := range map[string]int{convoyTool: 3, kubernetesTool: 12, helmTool: 16, floorTool: 32} {
		assert.Equal(t, usage{time.Duration(want), want}, used.of(tool), tool)
	}
}

func TestMemoryOfChildProcessesIsSampled(t *testing.T) {
	before, err := sample()
	if err != nil {
		t.Skip("there is no /proc: ", err)
	}
	assert.Zero(t, before.of(helmTool).resident)
	child := exec.CommandContext(t.Context(), "cat")
	input, err := child.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	require.Eventually(t, func() bool {
		now, err := sample()
		return err == nil && now.of(helmTool).resident > 0
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, input.Close())
	require.NoError(t, child.Wait())
}

func TestATargetIsReportedAsMetOrMissed(t *testing.T) {
	assert.Equal(t, "Writes: 24.00 (target: at most 24, met)", describeTarget("Writes", 24, atMost, 24))
	assert.Equal(t, "Writes: 24.01 (target: at most 24, missed)", describeTarget("Writes", 24.01, atMost, 24))
	assert.Equal(t, "Speed: 1.29 (target: at least 1.3, missed)", describeTarget("Speed", 1.29, atLeast, 1.3))
	assert.Equal(t, "Speed: 2.00 (target: at least 1.3, met)", describeTarget("Speed", 2, atLeast, 1.3))
}

func TestTheGeneratedCRDsHaveTheStatedSizes(t *testing.T) {
	for number := range largeCRDs {
		manifest, err := largeCRD(number)
		require.NoError(t, err)
		assert.InDelta(t, 550_000, len(manifest), 250_000, "CRD %d", number)

		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, err = writer.Write(manifest)
		require.NoError(t, errors.Join(err, writer.Close()))
		assert.InDelta(t, 10, float64(len(manifest))/float64(compressed.Len()), 2, "the compression of CRD %d", number)
	}
}
