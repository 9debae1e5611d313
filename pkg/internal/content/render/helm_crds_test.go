package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCapabilitiesIncludeTheCRDsDirectory(t *testing.T) {
	crd := func(apiVersion, group string) string {
		return "---\n{apiVersion: " + apiVersion + ", kind: CustomResourceDefinition, metadata: {name: widgets." + group + "}, spec: {group: " + group +
			", names: {kind: Widget}, versions: [{name: v1, served: true}, {name: v0, served: false}] } }\n"
	}
	const v1 = "apiextensions.k8s.io/v1"
	inChart := files{
		"Chart.yaml":            chartYAML("shop") + "dependencies: [{name: db, version: 1.x, condition: db.enabled}]",
		"crds/a.yaml":           crd("example.com/v1", "other.io") + crd(v1, "shop.io"),
		"charts/db/Chart.yaml":  chartYAML("db"),
		"charts/db/crds/a.yaml": crd(v1, "db.io"),
		"templates/crd.yaml":    crd(v1, "template.io"),
		"templates/z.yaml":      printAsName(`{{ join " " .Capabilities.APIVersions }}`),
	}
	for name, test := range map[string]struct{ helm, want string }{
		"the served versions of the chart and its subcharts": {"", "db.io/v1 db.io/v1/Widget shop.io/v1 shop.io/v1/Widget v1"},
		"nothing from a disabled subchart":                   {inline(`{"db": {"enabled": false}}`), "shop.io/v1 shop.io/v1/Widget v1"},
		"nothing with skipCRDs":                              {"skipCRDs: true", "v1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := chartRequest(test.helm, inChart)
			r.options.Capabilities.APIVersions = []string{"v1"}
			all := r.names(t)
			assert.Equal(t, test.want, all[len(all)-1])
		})
	}
}
