package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// template returns a ConfigMap whose value is a template's output.
func template(name, value string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  value: |-\n    " + value + "\n"
}

func withValues(layers ...string) change {
	return func(release *core.Release) {
		release.Spec.Content.Helm.Values = nil
		for _, layer := range layers {
			release.Spec.Content.Helm.Values = append(release.Spec.Content.Helm.Values,
				core.HelmValues{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: []byte(layer)}})
		}
	}
}

func TestAChartGetsItsInlineValuesInOrderAndItsVendoredSubchart(t *testing.T) {
	a := newApp(t)
	a.Commit(files{
		"app/Chart.yaml":                       "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: cache, version: 2.0.0, condition: cache.enabled}]}",
		"app/values.yaml":                      "{own: chart, first: chart, second: chart, dropped: chart}",
		"app/templates/NOTES.txt":              "No manifest.",
		"app/templates/web.yaml":               template("web", `{{ .Release.Name }} {{ .Release.Namespace }} {{ omit .Values "cache" | toJson }}`),
		"app/charts/cache/Chart.yaml":          "{apiVersion: v2, name: cache, version: 2.0.0}",
		"app/charts/cache/values.yaml":         "{size: small}",
		"app/charts/cache/templates/main.yaml": template("cache", "{{ .Values.size }}"),
	})
	create(a, asChart, withValues(`{"first": "one", "second": "one", "cache": {"size": "large"}}`, `{"second": "two", "dropped": null}`))
	a.AwaitReady(1)
	assert.Equal(t, "shop "+a.Namespace+` {"first":"one","own":"chart","second":"two"}`, a.ConfigMapValue("web"))
	assert.Equal(t, "large", a.ConfigMapValue("cache"))

	a.Edit(withValues(`{"cache": {"enabled": false}}`))
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("cache"))
}

func TestAChartsCRDIsAppliedBeforeItsCustomResource(t *testing.T) {
	a := newApp(t)
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/crds/widget.yaml": widgetCRD(a), "app/templates/widget.yaml": widget(a, "first")})
	create(a, asChart)
	objects := a.AwaitReady(1).Status.Objects
	assert.Equal(t, core.ObjectsStatus{Total: 2, Healthy: 2, Drift: core.DriftStatus{Intact: objects.Drift.Intact}}, objects)
	assert.Contains(t, a.MustKubectl("get", "--raw=/apis/"+a.Namespace+".example.com/v1/namespaces/"+a.Namespace+"/widgets/first"), `"size":3`)
	assert.NotContains(t, a.MustKubectl("get", "events"), "Warning")
}

func TestAChartSeesTheClustersRealCapabilities(t *testing.T) {
	a := newApp(t)
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/main.yaml": template("seen", `{{ .Capabilities.KubeVersion.Version }}`+
		` {{ .Capabilities.APIVersions.Has "core.convoy.kumodo.io/v1alpha1/Release" }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}`)})
	create(a, asChart)
	a.AwaitReady(1)
	version, err := a.Kube.Discovery().ServerVersion()
	require.NoError(t, err)
	assert.Equal(t, version.GitVersion+" true false", a.ConfigMapValue("seen"))
}

func TestAChartSeesWhetherASyncIsAnInstallOrAnUpgrade(t *testing.T) {
	a := newApp(t)
	flags := template("flags", "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }}")
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/flags.yaml": flags, "app/templates/web.yaml": deployment("web")})
	create(a, asChart, func(release *core.Release) { release.Spec.DeletionPolicy.KeepWorkloads = true })
	a.AwaitReady(1)
	assert.Equal(t, "true false", a.ConfigMapValue("flags"))

	a.Commit(files{"app/values.yaml": "{}"})
	a.AwaitReady(2)
	assert.Equal(t, "false true", a.ConfigMapValue("flags"))

	a.Delete()
	a.AwaitDeleted()
	create(a, asChart)
	assert.Equal(t, core.SyncUpgrade, a.AwaitReady(1).Status.LastSuccessful.Kind, "the new Release has taken over a running Deployment")
	assert.Equal(t, "false true", a.ConfigMapValue("flags"))
}

func TestManifestsAreReadFromTheirPathsAndAppliedToTheTargetNamespace(t *testing.T) {
	a := newApp(t)
	other := *a
	other.Namespace += "-x"
	require.NoError(t, a.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: other.Namespace}}))
	a.Commit(files{
		"app/two.yaml":       harness.ConfigMap("first", "yaml") + inNamespace(a.Namespace, harness.ConfigMap("placed", "yaml")),
		"app/one.json":       `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "second"}, "data": {"value": "json"}}`,
		"app/README.md":      "No manifest.",
		"app/below/one.yaml": harness.ConfigMap("below", "yaml"),
		"single.yml":         harness.ConfigMap("single", "yml"),
	})
	create(a, func(release *core.Release) {
		release.Spec.TargetNamespace, release.Spec.Content.Manifests.Paths = other.Namespace, []string{"app", "single.yml"}
	})
	a.AwaitReady(1)
	assert.Equal(t, []string{"yaml", "json", "yml", "", "yaml"},
		[]string{other.ConfigMapValue("first"), other.ConfigMapValue("second"), other.ConfigMapValue("single"), other.ConfigMapValue("below"), a.ConfigMapValue("placed")})
	manager := configMap(&other, "first").ManagedFields[0]
	assert.Equal(t, "convoy Apply", manager.Manager+" "+string(manager.Operation))

	a.Edit(func(release *core.Release) { release.Spec.Content.Manifests.Recurse = true })
	a.AwaitReady(2)
	assert.Equal(t, "yaml", other.ConfigMapValue("below"))
}
