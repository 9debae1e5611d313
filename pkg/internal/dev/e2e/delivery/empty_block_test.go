package delivery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// typedWidget returns a CRD whose spec has the given schema, and the Widget "first" with the given spec.
func typedWidget(a *harness.App, schema, spec string) string {
	return strings.Replace(widgetCRD(a), "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, "+schema+"}}", 1) +
		strings.Replace(widget(a, "first"), "size: 3", "spec: "+spec, 1)
}

func widgetField(a *harness.App, path string) string {
	a.T.Helper()
	return a.MustKubectl("get", widgets(a), "first", "--output=jsonpath={"+path+"}")
}

func TestAnAbsentContentBlockIsAnEmptyOne(t *testing.T) {
	a := newApp(t)
	applyContent := func(content string) core.Content {
		kubectlWith(a, fmt.Sprintf(`{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Release, metadata: {name: %s},
 spec: {suspend: true, clusterRef: {name: %s}, source: {type: gitRepository, gitRepository: {name: %s}}, content: %s}}`,
			a.Name, harness.ClusterName, harness.RepositoryName, content), "apply", "--server-side")
		return a.Release().Spec.Content
	}
	applyContent("{type: helm, helm: {values: [{type: inline, inline: {a: 1}}]}}")
	assert.Equal(t, &core.HelmContent{}, applyContent("{type: helm, helm: {}}").Helm)
	assert.Equal(t, &core.KustomizeContent{}, applyContent("{type: kustomize}").Kustomize)
	assert.Equal(t, core.Content{Type: core.ContentAuto}, applyContent("{type: auto}"))
}

func TestAnOverwriteWritesNoMixOfTwoRenders(t *testing.T) {
	const schema = "required: [chart], properties: {version: {type: integer}, chart: {type: object, properties: {values: {type: string}}}}"
	a := newApp(t)
	deploy(a, typedWidget(a, schema, "{version: 1, chart: {values: old}}"))
	commit(a, typedWidget(a, schema, "{version: 2, chart: {}}"))
	a.AwaitReady(2)
	assert.JSONEq(t, `{"version": 2, "chart": {}}`, widgetField(a, ".spec"))
	assert.Equal(t, "2", widgetField(a, ".metadata.generation"), "the spec must change in one write")
}
