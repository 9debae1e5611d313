package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAChartSeesItsOwnCRDsInItsCapabilities(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{"app/crds/widgets.yaml": a.widgetCRD()})
	a.install(version("1"), `{{ if .Capabilities.APIVersions.Has "`+a.group()+`/v1/Widget" }}`+"\n"+object(a.group()+"/v1", "Widget", "first", "")+"{{ end }}")

	a.AwaitReady(1)
	assert.Contains(t, a.widgets(), `"name":"first"`)
}
