package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMissingLibraryChartIsNamed(t *testing.T) {
	const needsCommon = "dependencies: [{name: common, version: 1.x}]"
	db := func(dir, call string) files {
		return files{dir + "/Chart.yaml": chartYAML("db") + needsCommon, dir + "/templates/a.yaml": configMap(call)}
	}
	const (
		include    = `{{ include "names.full" . }}`
		inSubchart = `the chart "common" is missing from shop/charts/db/charts/; run "helm dependency build"`
	)
	for name, test := range map[string]struct {
		request request
		want    string
	}{
		"the library of a subchart, with include":  {chartRequest("", db("charts/db", include)), inSubchart},
		"the library of a subchart, with template": {chartRequest("", db("charts/db", `{{ template "names.full" . }}`)), inSubchart},
		"the library of a file:// dependency":      {dependingOn("{name: db, version: 1.x, repository: 'file://../db'}", db("../db", include)), inSubchart},
		"a library that no chart declares": {
			chartRequest("", files{"templates/a.yaml": `{{ include "common.name" . }}`}), `a template is not defined; if it comes from the library chart "common"`,
		},
		"no library for a template of the chart itself": {chartRequest("", files{"templates/a.yaml": `{{ include "shop.name" . }}`}), "shop/templates/a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := test.request.try(t)
			require.Error(t, err)
			assert.True(t, strings.HasPrefix(strings.TrimPrefix(err.Error(), "template: "), test.want), err.Error())
		})
	}

	t.Run("the top chart can provide the library of a subchart", func(t *testing.T) {
		library := files{"charts/common/Chart.yaml": chartYAML("common") + "type: library", "charts/common/templates/_a.tpl": `{{ define "names.full" }}a{{ end }}`}
		assert.Equal(t, []string{"a"}, chartRequest("", db("charts/db", include).with(library)).names(t))
	})
}
