package charts

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// awaitRender waits until the Release's current generation has been rendered, and returns the message of the failure, if any.
func (a app) awaitRender() string {
	a.T.Helper()
	render := a.Await("a render", func(release *core.Release) bool {
		render := release.Status.Render
		return render != nil && render.ObservedGeneration == release.Generation && (render.Failure != nil || render.RenderRef != "")
	}).Status.Render
	if render.Failure != nil {
		return render.Failure.Message
	}
	return ""
}

func TestARemoteReferenceInASchemaIsSkippedWithAWarning(t *testing.T) {
	a := newApp(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	a.CommitWithoutPoll(harness.Files{
		"app/values.yaml":        "resources: {}",
		"app/values.schema.json": `{"properties": {"resources": {"$ref": "` + server.URL + `/k8s.json#/definitions/Resources"}}}`,
	})
	a.install(version("1"))

	require.Empty(t, a.awaitRender())
	warnings := a.AwaitReady(1).Status.Render.Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "app/values.schema.json: the values were not checked against "+server.URL+"/k8s.json")
}

func TestSkipSchemaValidationAcceptsValuesThatViolateTheSchema(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{"app/values.schema.json": `{"required": ["port"]}`})
	a.install(version("1"))
	assert.Contains(t, a.awaitRender(), "missing property 'port'")

	a.Edit(func(release *core.Release) { release.Spec.Content.Helm.SkipSchemaValidation = true })
	require.Empty(t, a.awaitRender())
	a.AwaitReady(1)
	assert.Equal(t, "1", a.ConfigMapValue("version"))
}
