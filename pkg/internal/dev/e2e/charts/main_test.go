// Package charts tests the hooks that a render holds. The sandbox has no node, so each test says when a hook ends.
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
	// templates is the one file of a test's chart.
	templates = "app/templates/all.yaml"
)

type app struct {
	*harness.App
}

func newApp(t *testing.T) app {
	t.Parallel()
	return app{sandbox.NewApp(t)}
}

// release commits a chart, and returns a Release of it that has yet to be created.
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

// succeed has a hook end well, and waits until convoy knows it.
func (a app) succeed(phase core.HookPhase, name string) protocol.Run {
	a.T.Helper()
	a.Exit(phase, name, 0)
	return a.AwaitState(phase, name, core.HookSucceeded)
}

func (a app) fail(phase core.HookPhase, name string) protocol.Run {
	a.T.Helper()
	a.Exit(phase, name, 3)
	return a.AwaitState(phase, name, core.HookFailed)
}

// assertRunning waits for these hooks to have Pods, and asserts that no other is running.
func (a app) assertRunning(phase core.HookPhase, names ...string) {
	a.T.Helper()
	for _, name := range names {
		a.AwaitPod(phase, name)
	}
	var running []string
	for _, run := range protocol.Unfinished(a.Settle()) {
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

// object returns a manifest. A name that ends in a dash is a generateName.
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

// jobWith adds fields to the spec of the Job's Pod.
func jobWith(name, fields string, annotations ...string) string {
	return object("batch/v1", "Job", name, "spec: {backoffLimit: 0, template: {spec: {"+podSpec+", "+fields+"}}}", annotations...)
}

func pod(name string, annotations ...string) string {
	return object("v1", "Pod", name, "spec: {"+podSpec+"}", annotations...)
}

func account(name string, annotations ...string) string {
	return object("v1", "ServiceAccount", name, "", annotations...)
}

// deployment returns a Deployment without replicas, which is healthy even though the sandbox has no node.
func deployment() string {
	return object("apps/v1", "Deployment", "web",
		"spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}")
}

// version is the ConfigMap that shows how far the application has come.
func version(value string, annotations ...string) string {
	return harness.ConfigMap("version", value, annotations...)
}
