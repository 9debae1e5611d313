// Package sources tests how convoy gets the inputs of a render from each kind of source, and from ConfigMaps and Secrets.
package sources

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	controllerManager = "convoy-controller-manager"
	// secretMarker is used as a secret value. It must not appear in any status, Event or log.
	secretMarker = "s3cr3t-marker"
)

var sandbox harness.Sandbox

type files = harness.Files

func TestMain(m *testing.M) {
	plugins := "=--credential-plugins=" + harness.Root("pkg/internal/dev/e2e/sources/testdata/credential-plugins.yaml")
	harness.Main(m, &sandbox, "--node=none",
		"--arg="+controllerManager+plugins, "--arg=convoy-apiserver"+plugins,
		"--arg="+controllerManager+"=--leader-elect=false",
		"--arg="+controllerManager+"=--max-source-size=4194304",
		"--arg="+controllerManager+"=--max-render-objects=20",
		"--arg="+controllerManager+"=--allowed-source-hosts=127.0.0.1",
		"--arg=convoy-apiserver=--allowed-source-hosts=127.0.0.1")
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return sandbox.NewApp(t)
}

func sourceManifest(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: source.convoy.kumodo.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}

// putSource creates or updates a source. spec is a format string for a YAML flow mapping, without the outer braces.
func putSource(a *harness.App, kind, name, spec string, args ...any) {
	a.T.Helper()
	output, err := a.KubectlWithInput("---\n"+sourceManifest(kind, name, fmt.Sprintf(spec, args...)), "apply", "--server-side", "--force-conflicts", "--filename=-")
	require.NoError(a.T, err, output)
}

// create creates a Release. spec is YAML, and its fields replace those of the Release that App.NewRelease returns.
func create(a *harness.App, spec string, mutations ...core.Mutation) {
	a.T.Helper()
	release := newRelease(a, spec)
	release.Mutations = mutations
	a.Create(release)
}

func newRelease(a *harness.App, spec string) *core.Release {
	a.T.Helper()
	release := a.NewRelease(core.ReleaseLifecycle{})
	defaults := release.Spec
	release.Spec.Source, release.Spec.Content = core.Source{}, core.Content{}
	require.NoError(a.T, yaml.UnmarshalStrict([]byte(spec), &release.Spec))
	if release.Spec.Source.Type == "" {
		release.Spec.Source = defaults.Source
	}
	if release.Spec.Content.Type == "" {
		release.Spec.Content = defaults.Content
	}
	return release
}

// configMapTemplate returns a Helm template for a ConfigMap that is named after the Helm release. The ConfigMap's value is the
// result of the expression.
func configMapTemplate(expression string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {value: {{ " + expression + " | quote }} }}\n"
}

// versionedChart returns the archive of a chart that renders its own version into a ConfigMap.
func versionedChart(t *testing.T, name, version string) []byte {
	return fetchtest.Chart(t, name, version, files{"templates/a.yaml": configMapTemplate(".Chart.Version")})
}

// chartWithExpression returns the files of the chart "app", which renders the result of the expression into a ConfigMap.
func chartWithExpression(expression string) files {
	return files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": configMapTemplate(expression)}
}

func putSecret(a *harness.App, name string, data map[string]string) {
	a.T.Helper()
	put(a, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name}, StringData: data})
}

func putConfigMap(a *harness.App, name string, data map[string]string) {
	a.T.Helper()
	put(a, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name}, Data: data})
}

func put(a *harness.App, obj client.Object) {
	a.T.Helper()
	if a.Client.Update(a.T.Context(), obj) != nil {
		a.Create(obj)
	}
}

func patch(a *harness.App, obj client.Object, name, merge string) {
	a.T.Helper()
	obj.SetNamespace(a.Namespace)
	obj.SetName(name)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(merge))))
}

// trustCertificate stores a server's CA certificate in a ConfigMap, and returns the tls field that refers to the ConfigMap.
func trustCertificate(a *harness.App, server *fetchtest.Server) string {
	putConfigMap(a, "ca", map[string]string{"ca.crt": server.CA()})
	return "tls: {caPublicCertRef: {name: ca, key: ca.crt}}"
}

func awaitValue(a *harness.App, name, value string) {
	a.T.Helper()
	a.Eventually(fmt.Sprintf("ConfigMap %s to have the value %q", name, value), func() bool { return a.ConfigMapValue(name) == value })
}

// awaitFailure waits until the Release's Ready condition has the given reason, and its message contains all of the parts.
func awaitFailure(a *harness.App, reason string, parts ...string) {
	a.T.Helper()
	a.Await(fmt.Sprintf("Ready to have the reason %s and a message with %q", reason, parts), func(release *core.Release) bool {
		ready := harness.Condition(release, core.ConditionReady)
		return ready.Reason == reason && ready.ObservedGeneration == release.Generation &&
			!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(ready.Message, part) })
	})
}

// awaitNewOrigin calls change, and waits until status.render.origin shows that the renderer has handled the change.
func awaitNewOrigin(a *harness.App, change func()) *core.Release {
	a.T.Helper()
	before := a.Release().Status.Render.Origin
	change()
	return a.Await("the renderer to handle the change", func(release *core.Release) bool { return release.Status.Render.Origin != before })
}

// assertSecretIsNotLeaked checks that secretMarker is in no status, table, Event or log. It does not check specs, because a test
// may have put the value there.
func assertSecretIsNotLeaked(a *harness.App) {
	a.T.Helper()
	const kinds = "releases,gitrepositories,helmregistries,ociregistries"
	output := a.MustKubectl("get", kinds, "--output=jsonpath={.items[*].status}") + a.MustKubectl("get", kinds+",events", "--output=wide")
	for _, program := range []string{controllerManager, "convoy-apiserver"} {
		logs, err := os.ReadFile(filepath.Join(a.Dir, "logs", program+".log"))
		require.NoError(a.T, err)
		output += string(logs)
	}
	// Some errors quote only the start of a value.
	assert.NotContains(a.T, output, secretMarker[:6])
	assert.NotContains(a.T, output, base64.StdEncoding.EncodeToString([]byte(secretMarker))[:8])
}
