package triggerevent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func TestValidateUsesDraft7AndLoadsNoExternalSchemas(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	doubling := `{"$ref": "#/definitions/0", "definitions": {`
	for i := range 60 {
		doubling += strings.ReplaceAll(fmt.Sprintf(`"%d": {"allOf": [NEXT, NEXT]}, `, i), "NEXT", fmt.Sprintf(`{"$ref": "#/definitions/%d"}`, i+1))
	}
	for name, test := range map[string]struct{ schema, event, want string }{
		"a missing event is treated as null":       {`{"type": "null"}`, ``, ""},
		"an items array is a tuple, as in draft 7": {`{"$schema": "https://json-schema.org/draft/2020-12/schema", "items": [{"type": "string"}]}`, `[1]`, "0: expected string, but got number"},
		"the error names an additional property":   {`{"properties": {"a": {"additionalProperties": false}}}`, `{"a": {"b": 1}}`, "a/b: is not allowed"},
		"a very large integer is an integer":       {`{"type": "integer", "minimum": 1}`, `123456789012345678901234`, ""},
		"a $ref to a file is not loaded":           {`{"$ref": "file://` + filepath.ToSlash(file) + `"}`, `1`, "Invalid JSON schema"},
		"the number of steps is limited":           {doubling + `"60": {}}}`, `1`, "The schema exceeds the limit of 100000 steps on this event"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := Validate(raw(test.schema), []byte(test.event)); test.want == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, test.want)
			}
		})
	}
}

func TestCheckSchemaExplainsAnExternalReference(t *testing.T) {
	err := CheckSchema(raw(`{"$ref": "urn:example:schema"}`))
	assert.EqualError(t, err, `it refers to "urn:example:schema", but references to files and URLs are not allowed`)
}

func TestEventTextIsNotExpandedAgainInReleaseTemplates(t *testing.T) {
	const title = "{{{ .sync.number }} `{{`"
	var template pullup.ResourceTemplate
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
spec:
  data: {event: {title: "`+title+`"}}
  patches:
    - apiVersion: core.convoy.kumodo.io/v1alpha1
      kind: Release
      merge: {lifecycle: ["{{ .event.title }}", '{{ "{{ .sync.number }}" }}'], spec: "{{ .event.title }}"}
      jsonPatch: [{op: add, path: /mutations/0, value: "{{ .event.title | toJson }}"}]`), &template))

	patches, err := Patches(&template, nil)
	require.NoError(t, err)
	var got struct {
		Lifecycle []string
		Spec      string
	}
	var mutation string
	require.NoError(t, yaml.Unmarshal(patches[0].Merge.Raw, &got))
	require.NoError(t, yaml.Unmarshal(patches[0].JSONPatch[0].Value.Raw, &mutation))
	again := []string{got.Lifecycle[0], got.Lifecycle[1], mutation}
	require.NoError(t, expr.ExpandAll(&again, nil, map[string]any{"sync": map[string]any{"number": 7}}))

	assert.Equal(t, []string{title, "7", title}, again, "a string that reads no variable can still produce a template for a hook")
	assert.Equal(t, title, got.Spec)
}

func TestDecideFiltersGitHubEvents(t *testing.T) {
	const (
		fromFork = `{action: opened, pull_request: {head: {repo: {full_name: other/fork}}}}`
		onlyWith = `pullRequest: {labels: {include: [preview]}, types: [opened, labeled, unlabeled, closed]}`
	)
	for name, test := range map[string]struct {
		entry, payload string
		forks          bool
		want           pullup.Action
	}{
		"a push is ignored if push is not set":            {entry: `pullRequest: {}`, payload: `{ref: refs/heads/a}`},
		"an empty filter matches every branch":            {entry: `push: {}`, payload: `{ref: refs/heads/a/b}`, want: "apply"},
		"an empty filter matches no tag":                  {entry: `push: {}`, payload: `{ref: refs/tags/v1}`},
		"a filter with only tags matches no branch":       {entry: `push: {tags: {}}`, payload: `{ref: refs/heads/a}`},
		"a filter with branches and tags matches a tag":   {entry: `push: {tags: {}, branches: {}}`, payload: `{ref: refs/tags/v1}`, want: "apply"},
		"a name must match exactly":                       {entry: `push: {branches: {include: [a.]}}`, payload: `{ref: refs/heads/ab}`},
		"a regular expression is not anchored":            {entry: `push: {branches: {include: ['/-\d/']}}`, payload: `{ref: refs/heads/a-1b}`, want: "apply"},
		"exclude takes precedence over include":           {entry: `push: {branches: {include: [a], exclude: [/a/]}}`, payload: `{ref: refs/heads/a}`},
		"an invalid regular expression matches nothing":   {entry: `push: {branches: {include: [/(/]}}`, payload: `{ref: refs/heads/(}`},
		"a deleted branch causes a delete":                {entry: `push: {}`, payload: `{ref: refs/heads/a, deleted: true}`, want: "delete"},
		"labeled is not a default type":                   {entry: `pullRequest: {}`, payload: `{action: labeled}`},
		"branches applies to the base branch":             {entry: `pullRequest: {branches: {include: [main]}}`, payload: `{action: opened, pull_request: {base: {ref: dev}, head: {ref: main}}}`},
		"one matching label is enough":                    {entry: onlyWith, payload: `{action: opened, pull_request: {labels: [{name: bug}, {name: preview}]}}`, want: "apply"},
		"a labeled event uses only the added label":       {entry: onlyWith, payload: `{action: labeled, label: {name: bug}, pull_request: {labels: [{name: preview}]}}`},
		"removing the label causes an apply":              {entry: onlyWith, payload: `{action: unlabeled, label: {name: preview}}`, want: "apply"},
		"closing causes a delete with any labels":         {entry: onlyWith, payload: `{action: closed}`, want: "delete"},
		"labelling a closed pull request causes a delete": {entry: onlyWith, payload: `{action: labeled, label: {name: preview}, pull_request: {state: closed}}`, want: "delete"},
		"a fork is ignored":                               {entry: `pullRequest: {}`, payload: fromFork},
		"a deleted fork is ignored too":                   {entry: `pullRequest: {}`, payload: `{action: closed, pull_request: {head: {repo: null}}}`},
		"a fork is accepted with allowForks":              {entry: `pullRequest: {}`, payload: fromFork, forks: true, want: "apply"},
		"a fork's own pull request is accepted":           {entry: `pullRequest: {}`, payload: `{action: opened, pull_request: {head: {repo: {full_name: a/b, fork: true}}}}`, want: "apply"},
		"only the first entry for a repository is used":   {entry: `}, {name: a/b, push: {}`, payload: `{ref: refs/heads/a}`},
	} {
		t.Run(name, func(t *testing.T) {
			webhook, payload, kind := pullup.GitHubWebhookSpec{AllowForks: test.forks}, GitHubPayload{Repository: repository{FullName: "a/b"}}, KindPullRequest
			require.NoError(t, yaml.UnmarshalStrict([]byte("repositories: [{name: a/b, "+test.entry+"}]"), &webhook))
			require.NoError(t, yaml.Unmarshal([]byte(test.payload), &payload))
			if payload.Ref != "" {
				kind = KindPush
			}
			action, fires := payload.Decide(kind, &webhook)
			if !fires {
				action = ""
			}
			assert.Equal(t, test.want, action)
		})
	}
}

func TestPushMatchesURLIgnoresHostAndScheme(t *testing.T) {
	for url, want := range map[string]bool{
		"https://github.com/acme/shop":              true,
		"git@github.com:Acme/Shop.git":              true,
		"ssh://git@ssh.github.com:443/acme/shop/":   true,
		"https://mirror.example.com/git/acme/shop":  true,
		"https://github.com/acme/shop-docs":         false,
		"https://github.com/not-acme/shop":          false,
		"https://git.example.com/elsewhere/renamed": true,
	} {
		assert.Equal(t, want, PushMatchesURL(&pullup.Push{Repository: "acme/Shop", URL: "https://git.example.com/elsewhere/renamed.git"}, url), url)
	}
}
