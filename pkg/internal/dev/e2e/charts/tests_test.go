package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// test runs "release test", and lets the Pod of a test hook exit with a code.
func (a app) test(hook string, attempt, code int32) (string, error) {
	a.T.Helper()
	var output strings.Builder
	command := a.KubectlCommand("", "convoy", "release", "test", a.Name)
	command.Stdout, command.Stderr = &output, &output
	require.NoError(a.T, command.Start())
	running := a.Await("the test to start", func(release *core.Release) bool {
		run, found := protocol.FindRun(release, core.HookReference{Phase: core.PhaseTest, Name: hook})
		return found && run.Attempt == attempt && run.ResourceUID != ""
	})
	assert.Equal(a.T, metav1.ConditionTrue, harness.Condition(running, core.ConditionReady).Status)
	assert.True(a.T, a.Exists("tester", &corev1.ServiceAccount{}), "the objects that a test needs must exist while it runs")
	a.FinishHookPod(core.PhaseTest, hook, code)
	err := command.Wait()
	return output.String(), err
}

func TestReleaseTestRunsTheTestsOfTheChart(t *testing.T) {
	a := newApp(t)
	account := serviceAccount("tester", helm("test"), weight(-1), deleteOn("before-hook-creation,hook-succeeded"))
	a.install(version("1"), account, pod("connect", helm("test")))
	renderRef := a.AwaitReady(1).Status.LastSuccessful.RenderRef

	output, err := a.test("pod/connect", 1, 3)
	require.Error(t, err, output)
	assert.Contains(t, output, `test hook "pod/connect" failed`)
	a.AwaitReady(1)

	output, err = a.test("pod/connect", 2, 0)
	require.NoError(t, err, output)
	assert.Contains(t, output, "passed its tests")
	assert.Regexp(t, `(?s)pod/connect.*Failed.*pod/connect.*Succeeded`, a.MustKubectl("convoy", "release", "hook", "list", a.Name, "--phase=test"))

	// A change of the tests alone is not a new render, and the next sync picks it up.
	a.upgrade(version("1"), account, pod("query", helm("test")))
	a.MustKubectl("convoy", "release", "sync", a.Name, "--wait")
	assert.Equal(t, renderRef, a.AwaitReady(2).Status.LastSuccessful.RenderRef)
	output, err = a.test("pod/query", 1, 0)
	require.NoError(t, err, output)
	assert.NotContains(t, output, "pod/connect")
}

func TestABrokenTestDoesNotStopASyncAndDoesNotPass(t *testing.T) {
	a := newApp(t)
	a.install(version("1"), pod("connect", helm("test"), core.AnnotationSyncWave+": soon"))
	assert.Contains(t, strings.Join(a.AwaitReady(1).Status.Render.Warnings, ""), "the chart's tests cannot run")

	output, err := a.Kubectl("convoy", "release", "test", a.Name)
	require.Error(t, err, output)
	assert.Contains(t, output, "has no test hooks")
}
