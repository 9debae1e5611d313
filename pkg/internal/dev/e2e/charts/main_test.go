// Package charts tests the Helm and Argo CD hooks in a render. The sandbox has no node, so each test decides when
// a hook's Pod exits.
package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none")
}

const (
	preSync    = core.PhasePreSync
	postSync   = core.PhasePostSync
	preDelete  = core.PhasePreDelete
	postDelete = core.PhasePostDelete
	// templates is the path of the only template in a test's chart.
	templates = "app/templates/all.yaml"
)

type app struct {
	*harness.App
}

func newApp(t *testing.T) app {
	t.Parallel()
	return app{sandbox.NewApp(t)}
}

// release commits a chart with the manifests, and returns a Release for that chart. It does not create the Release.
func (a app) release(manifests ...string) *core.Release {
	a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, templates: strings.Join(manifests, "")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	return release
}

func (a app) install(manifests ...string) {
	a.Create(a.release(manifests...))
}

func (a app) upgrade(manifests ...string) {
	a.Commit(harness.Files{templates: strings.Join(manifests, "")})
}

// succeed makes a hook's container exit with code 0, and waits until the Release's status shows the success.
func (a app) succeed(phase core.HookPhase, name string) protocol.Run {
	a.T.Helper()
	a.FinishHookPod(phase, name, 0)
	return a.AwaitState(phase, name, core.HookSucceeded)
}

func (a app) fail(phase core.HookPhase, name string) protocol.Run {
	a.T.Helper()
	a.FinishHookPod(phase, name, 3)
	return a.AwaitState(phase, name, core.HookFailed)
}

// assertRunning waits until each named hook has a Pod, and asserts that no other hook is running.
func (a app) assertRunning(phase core.HookPhase, names ...string) {
	a.T.Helper()
	for _, name := range names {
		a.AwaitPod(phase, name)
	}
	var running []string
	for _, run := range protocol.Unfinished(a.AwaitExecutor()) {
		running = append(running, run.Name)
	}
	assert.ElementsMatch(a.T, names, running)
}

func (a app) job(name string) *batchv1.Job {
	a.T.Helper()
	job := &batchv1.Job{}
	require.True(a.T, a.Exists(name, job), "there is no Job %s", name)
	return job
}

func helm(events string) string {
	return fmt.Sprintf("helm.sh/hook: %q", events)
}

func weight(weight int) string {
	return fmt.Sprintf(`helm.sh/hook-weight: "%d"`, weight)
}

func deleteOn(policies string) string {
	return fmt.Sprintf("helm.sh/hook-delete-policy: %q", policies)
}

func argo(phases string) string {
	return fmt.Sprintf("argocd.argoproj.io/hook: %q", phases)
}

func wave(wave int) string {
	return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, wave)
}

// object returns a manifest. A name that ends in a dash is used as the generateName.
func object(apiVersion, kind, name, rest string, annotations ...string) string {
	key := "name"
	if strings.HasSuffix(name, "-") {
		key = "generateName"
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s: %s, annotations: {%s} }\n%s\n", apiVersion, kind, key, name, strings.Join(annotations, ", "), rest)
}

const podSpec = "restartPolicy: Never, containers: [{name: main, image: " + harness.Image + "}]"

func job(name string, annotations ...string) string {
	return jobWith(name, "", annotations...)
}

// jobWith is like job, but it adds fields to the spec of the Job's Pod template.
func jobWith(name, fields string, annotations ...string) string {
	return object("batch/v1", "Job", name, "spec: {backoffLimit: 0, template: {spec: {"+podSpec+", "+fields+"}}}", annotations...)
}

func pod(name string, annotations ...string) string {
	return object("v1", "Pod", name, "spec: {"+podSpec+"}", annotations...)
}

func serviceAccount(name string, annotations ...string) string {
	return object("v1", "ServiceAccount", name, "", annotations...)
}

// deployment returns a Deployment without replicas, which is healthy even though the sandbox has no node.
func deployment() string {
	return object("apps/v1", "Deployment", "web",
		"spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}")
}

// version returns the ConfigMap "version". Its value on the cluster shows which render has been applied.
func version(value string, annotations ...string) string {
	return harness.ConfigMap("version", value, annotations...)
}
