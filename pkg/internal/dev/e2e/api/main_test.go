// Package api tests convoy's API the way that users access it: through kube-apiserver, with an unmodified kubectl.
package api

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	hookOwner = "hook-owner"
	editor    = "editor"

	lifecycleSubresource = "--subresource=lifecycle"
)

var (
	sandbox harness.Sandbox
	group   = core.SchemeGroupVersion.Group
)

type hooks = []core.LifecycleHookSpec

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=simulated")
}

// newApp marks the test as parallel, and returns an App whose repository contains one ConfigMap.
func newApp(t *testing.T) *harness.App {
	t.Parallel()
	a := sandbox.NewApp(t)
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one")})
	return a
}

// manualRelease returns a Release that does not sync automatically, so that the controllers soon stop writing to it.
func manualRelease(a *harness.App, lifecycle core.ReleaseLifecycle) *core.Release {
	release := a.NewRelease(lifecycle)
	release.TypeMeta = metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"}
	release.Spec.SyncPolicy.Automatic = false
	return release
}

// awaitIdle waits until the controllers have nothing more to write to a Release from manualRelease, and returns the Release.
func awaitIdle(a *harness.App) *core.Release {
	a.T.Helper()
	return a.Await("the controllers to become idle", func(release *core.Release) bool {
		return release.Status.ObservedGeneration == release.Generation && release.Status.LastHandledReconcileAt == reconcileAnnotation(release) &&
			harness.Condition(release, core.ConditionApplied).Reason == core.ReasonWaitingForSync
	})
}

func createIdle(a *harness.App, lifecycle core.ReleaseLifecycle) *core.Release {
	a.T.Helper()
	a.Create(manualRelease(a, lifecycle))
	return awaitIdle(a)
}

func reconcileAnnotation(release *core.Release) string {
	return release.Annotations[core.AnnotationReconcileRequestedAt]
}

func preSync(names ...string) (lifecycle core.ReleaseLifecycle) {
	for _, name := range names {
		lifecycle.PreSync = append(lifecycle.PreSync, harness.Pod(name, "true"))
	}
	return lifecycle
}

// failingGate returns a hook with onFailure: Fail whose workload can never be created. It blocks its phase until a user
// intervenes.
func failingGate(name string) core.LifecycleHookSpec {
	hook := harness.Pod(name, "{{ .cluster.missing }}")
	hook.OnFailure = core.FailureFail
	return hook
}

func namesOf(list hooks) (names []string) {
	for _, hook := range list {
		names = append(names, hook.Name)
	}
	return names
}

func toJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// lifecycleFile returns the manifest that the owner of the hooks would write: a Release with only a name and hooks.
func lifecycleFile(lifecycle core.ReleaseLifecycle) string {
	return fmt.Sprintf(`{"apiVersion": %q, "kind": "Release", "metadata": {"name": "app"}, "lifecycle": %s}`, core.SchemeGroupVersion, toJSON(lifecycle))
}

func lifecyclePatch(lifecycle core.ReleaseLifecycle) string {
	return `--patch={"lifecycle": ` + toJSON(lifecycle) + `}`
}

func requireAccepted(a *harness.App, input string, args ...string) string {
	a.T.Helper()
	output, err := a.KubectlWithInput(input, args...)
	require.NoError(a.T, err, output)
	return output
}

func requireRejected(a *harness.App, wantMessage, input string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWithInput(input, args...)
	require.Error(a.T, err, "kubectl %s: %s", args, output)
	assert.Contains(a.T, output, wantMessage, "kubectl %s", args)
}

// kubectlEdit runs kubectl edit with an editor that applies a sed script.
func kubectlEdit(a *harness.App, script string, args ...string) (string, error) {
	program := filepath.Join(a.T.TempDir(), "editor")
	require.NoError(a.T, os.WriteFile(program, []byte(`sed "$SCRIPT" "$1" >"$1.new" && mv "$1.new" "$1"`), 0o600))
	command := a.KubectlCommand("", append([]string{"edit", "release", a.Name}, args...)...)
	command.Env = append(command.Env, "KUBE_EDITOR=sh "+program, "SCRIPT="+script, "TMPDIR="+filepath.Dir(program))
	output, err := command.CombinedOutput()
	return string(output), err
}

func grantHookOwner(a *harness.App) {
	a.Grant(hookOwner, harness.Rule(group, "releases/lifecycle", "get", "update", "patch"))
}

func grantEditor(a *harness.App) {
	a.Grant(editor, harness.Rule(group, "releases", "get", "list", "watch", "create", "update", "patch", "delete"),
		harness.Rule(group, "releases/sync", "create"))
}

func clientAs(a *harness.App, user string) client.Client {
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	as, err := client.New(config, client.Options{Scheme: a.Client.Scheme(), Mapper: a.Client.RESTMapper()})
	require.NoError(a.T, err)
	return as
}

func subresourcePath(a *harness.App, subresource string) string {
	return fmt.Sprintf("/apis/%s/namespaces/%s/releases/%s/%s", core.SchemeGroupVersion, a.Namespace, a.Name, subresource)
}

// invalidFields returns the field path of each cause in an Invalid error.
func invalidFields(t *testing.T, err error) (paths []string) {
	t.Helper()
	require.True(t, apierrors.IsInvalid(err), "%v", err)
	var statusErr *apierrors.StatusError
	require.ErrorAs(t, err, &statusErr)
	for _, cause := range statusErr.Status().Details.Causes {
		paths = append(paths, cause.Field)
	}
	// On an update, k8s.io/apiserver validates the labels twice, and so reports their errors twice.
	return slices.Compact(paths)
}

// tableCells splits a table that kubectl has printed into rows and cells.
func tableCells(output string) (rows [][]string) {
	for line := range strings.Lines(output) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}
