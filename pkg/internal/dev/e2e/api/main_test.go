// Package api tests convoy's API as a user meets it: through kube-apiserver, with stock kubectl.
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

	onLifecycle = "--subresource=lifecycle"
)

var (
	sandbox harness.Sandbox
	group   = core.SchemeGroupVersion.Group
)

type hooks = []core.LifecycleHookSpec

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=simulated")
}

// newApp begins a parallel test, with something to deploy.
func newApp(t *testing.T) *harness.App {
	t.Parallel()
	a := sandbox.NewApp(t)
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one")})
	return a
}

// manual returns a Release that never syncs by itself, so that the controllers soon stop writing to it.
func manual(a *harness.App, lifecycle core.ReleaseLifecycle) *core.Release {
	release := a.NewRelease(lifecycle)
	release.TypeMeta = metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"}
	release.Spec.SyncPolicy.Automatic = false
	return release
}

// atRest returns such a Release once no controller has anything more to write.
func atRest(a *harness.App) *core.Release {
	a.T.Helper()
	return a.Await("the controllers to come to rest", func(release *core.Release) bool {
		return release.Status.ObservedGeneration == release.Generation && release.Status.LastHandledReconcileAt == stampOf(release) &&
			harness.Condition(release, core.ConditionApplied).Reason == core.ReasonWaitingForSync
	})
}

func createAtRest(a *harness.App, lifecycle core.ReleaseLifecycle) *core.Release {
	a.T.Helper()
	a.Create(manual(a, lifecycle))
	return atRest(a)
}

func stampOf(release *core.Release) string {
	return release.Annotations[core.AnnotationReconcileRequestedAt]
}

func preSync(names ...string) (lifecycle core.ReleaseLifecycle) {
	for _, name := range names {
		lifecycle.PreSync = append(lifecycle.PreSync, harness.Pod(name, "true"))
	}
	return lifecycle
}

// stuck returns a hook that can never be created, and so holds its phase until a person acts.
func stuck(name string) core.LifecycleHookSpec {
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

// lifecycleFile is a Release with nothing but its name and hooks, as their owner would write it.
func lifecycleFile(lifecycle core.ReleaseLifecycle) string {
	return fmt.Sprintf(`{"apiVersion": %q, "kind": "Release", "metadata": {"name": "app"}, "lifecycle": %s}`, core.SchemeGroupVersion, toJSON(lifecycle))
}

func lifecyclePatch(lifecycle core.ReleaseLifecycle) string {
	return `--patch={"lifecycle": ` + toJSON(lifecycle) + `}`
}

func succeeds(a *harness.App, input string, args ...string) string {
	a.T.Helper()
	output, err := a.KubectlWith(input, args...)
	require.NoError(a.T, err, output)
	return output
}

func isRefused(a *harness.App, why, input string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWith(input, args...)
	require.Error(a.T, err, "kubectl %s: %s", args, output)
	assert.Contains(a.T, output, why, "kubectl %s", args)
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

func clientOf(a *harness.App, user string) client.Client {
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	as, err := client.New(config, client.Options{Scheme: a.Client.Scheme(), Mapper: a.Client.RESTMapper()})
	require.NoError(a.T, err)
	return as
}

func pathOf(a *harness.App, subresource string) string {
	return fmt.Sprintf("/apis/%s/namespaces/%s/releases/%s/%s", core.SchemeGroupVersion, a.Namespace, a.Name, subresource)
}

// invalidFields returns the path of each fault in a refusal.
func invalidFields(t *testing.T, err error) (paths []string) {
	t.Helper()
	require.True(t, apierrors.IsInvalid(err), "%v", err)
	var refusal *apierrors.StatusError
	require.ErrorAs(t, err, &refusal)
	for _, cause := range refusal.Status().Details.Causes {
		paths = append(paths, cause.Field)
	}
	// On an update, k8s.io/apiserver checks the labels twice.
	return slices.Compact(paths)
}

// cells splits a table that kubectl has printed.
func cells(output string) (rows [][]string) {
	for line := range strings.Lines(output) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}
