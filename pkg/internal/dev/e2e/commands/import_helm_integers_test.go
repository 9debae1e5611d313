package commands

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
)

func TestAnIntegerThatAChartComparesIsImportedOrExplained(t *testing.T) {
	repository := fetchtest.NewChartRepository(t)
	a := helmApp{newApp(t), "--repo=" + fetchtest.Serve(t, repository).URL}
	install := func(name, condition string) {
		chart := fetchtest.Chart(t, name, "1.0.0", map[string]string{
			"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  value: '{{ " + condition + " }}'\n",
		})
		repository.Add(name, "1.0.0", chart)
		path := filepath.Join(t.TempDir(), "chart.tgz")
		require.NoError(t, os.WriteFile(path, chart, 0o600))
		a.mustHelm("install", name, path, "--set=replicas=3")
	}
	install("direct", "gt .Values.replicas 1")
	install("indirect", `gt (index .Values "replicas") 1`)

	a.imports("direct", "--apply")
	a.Named("direct").AwaitReady(1)
	assert.Equal(t, "true", a.ConfigMapValue("direct"))
	assert.Contains(t, a.failsToImport("indirect", "--apply"), "append {type: set,")
}
