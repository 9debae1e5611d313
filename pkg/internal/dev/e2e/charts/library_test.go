package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheMissingLibraryChartOfASubchartIsNamed(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{
		"app/charts/db/Chart.yaml":       "{apiVersion: v2, name: db, version: 1.0.0, dependencies: [{name: common, version: 2.x}]}",
		"app/charts/db/templates/a.yaml": `{{ include "names.full" . }}`,
	})
	a.install(version("1"))
	assert.Contains(t, a.awaitRender(), `the chart "common" is missing from app/charts/db/charts/`)
}
