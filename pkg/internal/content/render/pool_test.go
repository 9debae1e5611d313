package render

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func templateRequest(text string) request {
	return chartRequest("", map[string]string{"templates/a.yaml": text})
}

var (
	quick   = templateRequest(configMap("a") + "count: 9007199254740993")
	endless = templateRequest("{{ range 1000000000000 }}{{ end }}")
)

// doublingBases returns a kustomization that doubles its objects at each of 30 levels.
func doublingBases() request {
	bases := files{"0/kustomization.yaml": "resources: [../base]"}
	for level := range 30 {
		for _, side := range []string{"a", "b"} {
			bases[fmt.Sprintf("%d%s/kustomization.yaml", level, side)] = fmt.Sprintf("resources: [../%d]\nnamePrefix: %s", level, side)
		}
		bases[fmt.Sprintf("%d/kustomization.yaml", level+1)] = fmt.Sprintf("resources: [../%[1]da, ../%[1]db]", level)
	}
	return overlay("resources: [../30]", "", bases)
}

// doublingPatch returns a kustomization with a patch that copies an object's spec into itself 30 times.
func doublingPatch() request {
	var operations strings.Builder
	for i := range 30 {
		fmt.Fprintf(&operations, "- {op: copy, from: /spec, path: /spec/copy%d}\n", i)
	}
	return overlay("patches: [{path: a.yaml, target: {name: web}}]", "", files{"prod/a.yaml": operations.String()})
}

func idleProcesses(p *Pool) []*os.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	var processes []*os.Process
	for _, c := range p.idle {
		processes = append(processes, c.cmd.Process)
	}
	return processes
}

// warm runs one render, and returns the child process that ran it.
func warm(t *testing.T, p *Pool) *os.Process {
	t.Helper()
	_, err := quick.on(p).try(t)
	require.NoError(t, err)
	processes := idleProcesses(p)
	require.Len(t, processes, 1)
	return processes[0]
}

func hasExited(process *os.Process) bool {
	return process.Signal(syscall.Signal(0)) != nil
}

func TestConcurrentRendersAreIndependent(t *testing.T) {
	p := newPool(t, 2, engine.DefaultLimits)
	assert.Empty(t, idleProcesses(p))
	var renders sync.WaitGroup
	for range 5 {
		for _, r := range []request{quick, oneFile(configMap("b")), oneFile("# nothing"), oneFile("broken")} {
			renders.Go(func() {
				want, wantErr := r.try(t)
				got, err := r.on(p).try(t)
				assert.Equal(t, want, got)
				if wantErr != nil {
					assert.EqualError(t, err, wantErr.Error())
				}
			})
		}
	}
	renders.Wait()
	assert.LessOrEqual(t, len(idleProcesses(p)), 2)
}

func TestChildIsReusedAfterAFailedRender(t *testing.T) {
	p := newPool(t, 2, engine.DefaultLimits)
	first := warm(t, p)
	_, err := templateRequest(`{{ fail "no" }}`).on(p).try(t)
	require.ErrorContains(t, err, "no")
	assert.Same(t, first, warm(t, p))
}

func TestEachLimitIsReportedAndThePoolRecovers(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	for name, test := range map[string]struct {
		limits  engine.Limits
		request request
		want    string
	}{
		"time":                 {engine.Limits{Time: 200 * time.Millisecond}, endless, "the time limit of 0.2 s"},
		"memory":               {engine.Limits{Memory: 64 << 20}, templateRequest(`{{ $s := "x" }}{{ range 29 }}{{ $s = print $s $s }}{{ end }}`), "the memory limit of 64 MiB"},
		"stack":                {engine.Limits{Memory: 64 << 20}, templateRequest(`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $d }}`), "the memory limit of 64 MiB"},
		"time in Jsonnet":      {engine.Limits{Time: 200 * time.Millisecond}, jsonnetRequest("local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); f(60)", ""), "the time limit of 0.2 s"},
		"memory in Jsonnet":    {engine.Limits{Memory: 64 << 20}, jsonnetRequest("std.range(0, 5000000)", ""), "the memory limit of 64 MiB"},
		"objects in Jsonnet":   {engine.Limits{Objects: 2}, jsonnetRequest("[cm('a' + n) for n in [1, 2, 3]]", ""), "the limit of 2 objects"},
		"time in Kustomize":    {engine.Limits{Time: 200 * time.Millisecond}, doublingBases(), "the time limit of 0.2 s"},
		"memory in Kustomize":  {engine.Limits{Memory: 64 << 20}, doublingPatch(), "the memory limit of 64 MiB"},
		"objects in Kustomize": {engine.Limits{Objects: 1}, overlay("", "", nil), "the limit of 1 objects"},
		"objects":              {engine.Limits{Objects: 2}, oneFile(strings.Repeat(configMap("a")+"---\n", 3)), "the limit of 2 objects"},
		"bytes":                {engine.Limits{Bytes: 200}, oneFile(strings.Repeat(configMap("a")+"---\n", 4)), "the size limit of 200 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, 1, test.limits)
			_, err := test.request.on(p).try(t)
			require.ErrorContains(t, err, "the render exceeds "+test.want)
			p.limits = engine.DefaultLimits
			warm(t, p)
		})
	}
}

func TestRenderInProgressCanBeCancelled(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*Pool, context.CancelFunc)
		want error
	}{
		"by its context":      {func(_ *Pool, cancel context.CancelFunc) { cancel() }, context.Canceled},
		"by closing the pool": {func(p *Pool, _ context.CancelFunc) { p.Close() }, errClosed},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, 2, engine.DefaultLimits)
			process := warm(t, p)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			plan, done := endless.plan(t), make(chan error)
			go func() {
				_, err := p.Render(ctx, plan, Options{})
				done <- err
			}()
			require.Eventually(t, func() bool { return len(idleProcesses(p)) == 0 }, time.Minute, time.Millisecond)
			warm(t, p)

			test.end(p, cancel)
			require.ErrorIs(t, <-done, test.want)
			assert.True(t, hasExited(process))
		})
	}
}

func TestIdleChildIsStopped(t *testing.T) {
	p := newPool(t, 1, engine.DefaultLimits)
	process := warm(t, p)
	p.idleTimeout = time.Millisecond
	_, err := p.Render(t.Context(), quick.plan(t), Options{})
	require.NoError(t, err)
	require.Eventually(t, func() bool { return hasExited(process) }, time.Minute, time.Millisecond)
}

func TestChildThatDiedWhileIdleIsReplaced(t *testing.T) {
	p := newPool(t, 1, engine.DefaultLimits)
	process := warm(t, p)
	require.NoError(t, process.Kill())
	assert.NotSame(t, process, warm(t, p))
}

func TestBusyChildExitsWhenItsInputIsClosed(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], childArgument)
	cmd.Env = []string{}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	plan := endless.plan(t)
	startJob(t, stdin, stdout, &engine.Job{Render: &engine.RenderJob{RenderSpec: plan.renderSpec}, Limits: engine.DefaultLimits}, plan.source, "charts/shop/templates/a.yaml")
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
}

func TestChildCommandThatFailsIsAnError(t *testing.T) {
	for command, want := range map[string]string{
		"false":                  "the renderer stopped unexpectedly",
		t.TempDir() + "/missing": "starting the renderer",
	} {
		_, err := quick.on(NewPool([]string{command}, 1, engine.DefaultLimits)).try(t)
		require.ErrorContains(t, err, want)
	}
}
