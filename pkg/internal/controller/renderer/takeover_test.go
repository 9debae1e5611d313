package renderer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestTheLatestHelmRecordDecidesWhetherAChartIsInstalled(t *testing.T) {
	for name, test := range map[string]struct {
		records string
		want    bool
	}{
		"no record is an install":                         {"", false},
		"a deployed release is installed":                 {"1=superseded 2=deployed", true},
		"a failed release is installed, as in Helm":       {"1=failed", true},
		"an interrupted upgrade is installed":             {"1=deployed 2=pending-upgrade", true},
		"an uninstalled release with history is absent":   {"1=deployed 2=failed 3=uninstalled", false},
		"a release that was installed again is installed": {"1=uninstalled 2=deployed", true},
		"versions are compared as numbers":                {"10=uninstalled 9=superseded", false},
		"an object without a version is not a record":     {"=deployed", false},
	} {
		t.Run(name, func(t *testing.T) {
			var records []unstructured.Unstructured
			for text := range strings.FieldsSeq(test.records) {
				version, status, _ := strings.Cut(text, "=")
				var record unstructured.Unstructured
				record.SetLabels(map[string]string{"version": version, "status": status})
				records = append(records, record)
			}
			assert.Equal(t, test.want, isInstalledByHelm(records))
		})
	}
}

func TestWhichLiveObjectsShowAnInstallation(t *testing.T) {
	for name, test := range map[string]struct {
		apiVersion, kind, annotation string
		want                         bool
	}{
		"any workload does":                      {"apps/v1", "StatefulSet", "note", true},
		"an object that Helm deployed does":      {"example.com/v1", "Database", apply.HelmReleaseAnnotation, true},
		"an object that Argo CD deployed does":   {"v1", "Service", apply.ArgoTrackingAnnotation, true},
		"an object created by hand does not":     {"v1", "Secret", "note", false},
		"a Deployment of another group does not": {"example.com/v1", "Deployment", "note", false},
	} {
		t.Run(name, func(t *testing.T) {
			live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": test.apiVersion, "kind": test.kind}}
			live.SetAnnotations(map[string]string{test.annotation: "shop"})
			assert.Equal(t, test.want, showsInstallation(live))
		})
	}
}

func TestWhichObjectsAreCheckedForAnInstallation(t *testing.T) {
	object := func(apiVersion, kind, name string) manifest.Object {
		return manifest.Object{Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: apiVersion, Kind: kind, Name: name}}}
	}
	syncHook := object("batch/v1", "Job", "sync-hook")
	syncHook.PerSync = &manifest.PerSync{}
	objects := []manifest.Object{
		object("v1", "Namespace", "shop"), object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "databases.example.com"),
		object("example.com/v1", "Database", "db"), object("apps/v1", "Deployment", "web"), object("v1", "ConfigMap", "a/b"), syncHook,
	}
	for name, test := range map[string]struct {
		hasChart bool
		hooks    []manifest.Hook
		want     []string
	}{
		"a chart: the workloads, and then other objects": {hasChart: true, want: []string{"web", "db"}},
		"manifests with a hook: the same":                {hooks: []manifest.Hook{{}}, want: []string{"web", "db"}},
		"other manifests: only the workloads":            {want: []string{"web"}},
	} {
		t.Run(name, func(t *testing.T) {
			var names []string
			for _, ref := range objectsToCheck(&manifest.Render{Objects: objects, Hooks: test.hooks}, test.hasChart) {
				names = append(names, ref.Name)
			}
			assert.Equal(t, test.want, names)
		})
	}
}
