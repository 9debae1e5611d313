package render

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// schemaServer returns the URL of a server that must not receive any request.
func schemaServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSchemaCannotLoadURLsOrFiles(t *testing.T) {
	server, file := schemaServer(t), filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("false"), 0o600))

	for ref, want := range map[string]string{
		server + "/a.json": server + "/a.json",
		strings.Replace(server, "//", "//me:"+marker+"@", 1) + "/a.json?token=" + marker: server + "/a.json",
		"file://" + file: file[1:],
		file:             file[1:],
		"other.json#/a":  "other.json",
	} {
		output, err := chartRequest("", files{"values.schema.json": `{"$ref": "` + ref + `"}`}).try(t)
		require.NoError(t, err, ref)
		assert.Equal(t, []string{
			"shop/values.schema.json: the values were not checked against " + want + ", because convoy does not load other files or URLs for a schema",
		}, output.Warnings)
	}
}

func TestOnlyTheRulesThatNeedAnotherDocumentAreSkipped(t *testing.T) {
	placeholders := strings.NewReplacer("REMOTE", `{"$ref": "`+schemaServer(t)+`/k8s.json#/definitions/a/allOf/0"}`, "SERVER", schemaServer(t))
	const wrongType = "at '/a': got number, want string"
	for name, test := range map[string]struct {
		schema, wantError string
		complete          bool
	}{
		"a pointer into a document":        {schema: `{"properties": {"a": REMOTE}}`},
		"an anchor in a document":          {schema: `{"properties": {"a": {"$ref": "SERVER/a.json#name"}}}`},
		"a reference relative to the ID":   {schema: `{"$id": "SERVER/a.json", "properties": {"a": {"$ref": "b.json#/a"}}}`},
		"a property named like a keyword":  {schema: `{"properties": {"default": REMOTE}}`},
		"draft 7":                          {schema: `{"$schema": "http://json-schema.org/draft-07/schema#", "additionalProperties": REMOTE}`},
		"an unknown meta-schema":           {schema: `{"$schema": "SERVER/meta.json"}`},
		"not":                              {schema: `{"not": REMOTE}`},
		"not, through a local reference":   {schema: `{"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"properties": {"a": REMOTE, "b": {"$ref": "#"}}}}}`},
		"if":                               {schema: `{"if": REMOTE, "then": false}`},
		"oneOf":                            {schema: `{"oneOf": [REMOTE, {"type": "object"}]}`},
		"maxContains":                      {schema: `{"properties": {"list": {"contains": REMOTE, "maxContains": 1}}}`},
		"unevaluatedProperties":            {schema: `{"allOf": [REMOTE], "unevaluatedProperties": false}`},
		"an unused reference is no reason": {schema: `{"$defs": {"a": REMOTE}}`, complete: true},

		"other properties are checked":     {schema: `{"properties": {"list": REMOTE, "a": {"type": "string"}}}`, wantError: wrongType},
		"other conditions are checked":     {schema: `{"allOf": [REMOTE], "if": true, "then": {"properties": {"a": {"type": "string"}}}}`, wantError: wrongType},
		"one alternative must still match": {schema: `{"oneOf": [{"properties": {"list": REMOTE, "a": {"type": "string"}}}]}`, wantError: wrongType},
		"a reference by the schema's own ID is checked": {
			schema: `{"$id": "SERVER/a.json", "properties": {"a": {"$ref": "SERVER/a.json#/$defs/a"}}, "$defs": {"a": {"type": "string"}}}`, wantError: wrongType,
		},
		"an embedded document is checked": {
			schema: `{"properties": {"a": {"$ref": "SERVER/b.json#/$defs/a"}}, "$defs": {"b": {"$id": "SERVER/b.json", "$defs": {"a": {"type": "string"}}}}}`, wantError: wrongType,
		},
		"a broken local reference is an error": {schema: `{"$ref": "#/$defs/a"}`, wantError: "fix it, or set helm.skipSchemaValidation"},
	} {
		t.Run(name, func(t *testing.T) {
			r := chartRequest(inline(`{"a": 1, "list": [1, 2]}`), files{"values.schema.json": placeholders.Replace(test.schema)})
			if test.wantError != "" {
				r.requireError(t, test.wantError)
				return
			}
			output, err := r.try(t)
			require.NoError(t, err)
			assert.Equal(t, test.complete, len(output.Warnings) == 0, output.Warnings)
		})
	}
}

func TestSkipSchemaValidationSkipsEverySchema(t *testing.T) {
	inChart := namedAfterChart.with(files{"values.schema.json": "not JSON", "charts/db/Chart.yaml": chartYAML("db"), "charts/db/values.schema.json": "false"})
	assert.Equal(t, []string{"shop"}, chartRequest("skipSchemaValidation: true", inChart).names(t))

	for helm, override := range map[string]string{"": "helm: {skipSchemaValidation: true}", "skipSchemaValidation: true": "helm: {skipCrds: true}"} {
		r := chartRequest(helm, inChart.with(files{".argocd-source.yaml": override}))
		r.content = asArgoCD(r.content)
		assert.Equal(t, []string{"shop"}, r.names(t), override)
	}
}
