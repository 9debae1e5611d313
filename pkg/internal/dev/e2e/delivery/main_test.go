// Package delivery tests how objects get from a Git repository to the cluster, and how they are pruned and deleted.
package delivery

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	controllerManager = "convoy-controller-manager"
	deletionTimeout   = 2 * time.Second
	// secretMarker is used as a secret value. It must not appear in any status, Event or log.
	secretMarker = "s3cr3t-marker"
)

var sandbox harness.Sandbox

type files = harness.Files

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=simulated",
		"--arg="+controllerManager+"=--leader-elect=false",
		"--arg="+controllerManager+"=--unreachable-deletion-timeout="+deletionTimeout.String())
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return sandbox.NewApp(t)
}

// change modifies a Release. It can be passed to create, to deploy or to App.Edit.
type change = func(*core.Release)

func create(a *harness.App, changes ...change) {
	a.T.Helper()
	release := a.NewRelease(core.ReleaseLifecycle{})
	for _, apply := range changes {
		apply(release)
	}
	a.Create(release)
}

// commit replaces the Release's manifests.
func commit(a *harness.App, manifests ...string) string {
	a.T.Helper()
	return a.Commit(files{"app/all.yaml": "# The manifests.\n" + strings.Join(manifests, "")})
}

// deploy creates a Release of the manifests, and waits until it is Ready.
func deploy(a *harness.App, manifests string, changes ...change) *core.Release {
	a.T.Helper()
	commit(a, manifests)
	create(a, changes...)
	return a.AwaitReady(1)
}

func asChart(release *core.Release)    { release.Spec.Content = harness.Chart() }
func manualSync(release *core.Release) { release.Spec.SyncPolicy.Automatic = false }

func withMigration(release *core.Release) {
	release.Lifecycle.PreSync = []core.LifecycleHookSpec{harness.Pod("migrate", "true")}
}

func quickRetries(release *core.Release) {
	release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: duration(500 * time.Millisecond), Max: duration(500 * time.Millisecond)}
}

func duration(length time.Duration) *metav1.Duration { return &metav1.Duration{Duration: length} }

// awaitCommit waits until the syncer has rendered a commit, whether or not the render started a sync.
func awaitCommit(a *harness.App, commit string) {
	a.T.Helper()
	a.Await("commit "+commit+" to be rendered", func(release *core.Release) bool {
		render := release.Status.Render
		return render != nil && render.Revision == commit && render.ObservedGeneration == release.Generation
	})
}

// awaitMessage waits until a condition has the given reason, and its message contains all of the parts.
func awaitMessage(a *harness.App, conditionType, reason string, parts ...string) *core.Release {
	a.T.Helper()
	return a.Await(fmt.Sprintf("%s to have the reason %s and a message that contains %q", conditionType, reason, parts), func(release *core.Release) bool {
		condition := harness.Condition(release, conditionType)
		return condition.Reason == reason && condition.ObservedGeneration == release.Generation &&
			!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(condition.Message, part) })
	})
}

func configMap(a *harness.App, name string) *corev1.ConfigMap {
	a.T.Helper()
	found := &corev1.ConfigMap{}
	require.True(a.T, a.Exists(name, found), name)
	return found
}

// writeOrder returns the object's resourceVersion as a number. The sandbox has a single etcd, so a later write has a higher number.
func writeOrder(a *harness.App, obj client.Object) int {
	order, err := strconv.Atoi(obj.GetResourceVersion())
	require.NoError(a.T, err)
	return order
}

func patch(a *harness.App, obj client.Object, name, merge string) {
	a.T.Helper()
	obj.SetNamespace(a.Namespace)
	obj.SetName(name)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(merge))))
}

// addFinalizer adds a finalizer to a ConfigMap, and returns a function that removes the finalizer.
func addFinalizer(a *harness.App, name string) (removeFinalizer func()) {
	patch(a, &corev1.ConfigMap{}, name, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	return func() { patch(a, &corev1.ConfigMap{}, name, `{"metadata": {"finalizers": null}}`) }
}

func editRepository(a *harness.App, edit func(*source.GitRepositorySpec)) {
	a.T.Helper()
	before := &source.GitRepository{}
	require.True(a.T, a.Exists(harness.RepositoryName, before))
	after := before.DeepCopy()
	edit(&after.Spec)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), after, client.MergeFrom(before)))
}

func wave(number int) string {
	return fmt.Sprintf(`%s: "%d"`, core.AnnotationSyncWave, number)
}

// slowPod is a Pod with a readiness gate. It is not healthy until makeReady is called.
const slowPod = `---
{apiVersion: v1, kind: Pod, metadata: {name: slow},
 spec: {readinessGates: [{conditionType: example.com/open}], containers: [{name: main, image: "` + harness.Image + `"}]}}
`

func makeReady(a *harness.App) {
	a.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "slow"}}
	require.NoError(a.T, a.Client.Status().Patch(a.T.Context(), pod,
		client.RawPatch(types.StrategicMergePatchType, []byte(`{"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}}`))))
}

func deployment(name string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
 template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: %[2]q}]}}}}
`, name, harness.Image)
}

func namespace(name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", name)
}

// inNamespace sets the namespace in a manifest that harness.ConfigMap has returned.
func inNamespace(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  namespace: "+namespace+"\n", 1)
}

// widgets returns the name of the CRD in widgetCRD. CRDs are cluster-scoped, so each test uses its own API group.
func widgets(a *harness.App) string {
	return "widgets." + a.Namespace + ".example.com"
}

func widgetCRD(a *harness.App) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
 spec: {group: %s.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, widgets(a), a.Namespace)
}

func widget(a *harness.App, name string) string {
	return fmt.Sprintf("---\n{apiVersion: %s.example.com/v1, kind: Widget, metadata: {name: %s}, size: 3}\n", a.Namespace, name)
}
