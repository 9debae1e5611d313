package manual

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// otherLanguages are the languages of the blocks that contain no YAML.
var otherLanguages = []string{"sh", "console", "text", "promql", "go", "json"}

// looksLikeYAML finds an object, or a here-document that may contain one, in a block of another language.
var looksLikeYAML = regexp.MustCompile(`apiVersion"?:|<<-?['"]?[A-Z]`)

func (c checker) block(b block) error {
	switch {
	case b.language == "yaml":
		return c.example(b.note, b.text)
	case !slices.Contains(otherLanguages, b.language):
		return fmt.Errorf("the language %q is neither yaml nor one of %s", b.language, otherLanguages)
	case looksLikeYAML.MatchString(b.text):
		return fmt.Errorf("this %s block seems to hold YAML, which needs a block of its own", b.language)
	}
	return nil
}

func TestEveryExampleInTheManualIsAccepted(t *testing.T) {
	c, examples := newChecker(t), 0
	for name, page := range pages(t) {
		blocks, prose := split(page)
		assert.NotRegexp(t, `(?m)^\s*(apiVersion:|~~~)`, prose, "%s has a block without a fence of backticks", name)
		for _, b := range blocks {
			if err := c.block(b); err != nil {
				t.Errorf("%s:%d: %v", name, b.line, err)
			}
			if b.language == "yaml" {
				examples++
			}
		}
	}
	assert.Greater(t, examples, 20)
}

// fileNote finds the note of an example file. It has the same meaning as the note after the opening fence of a block.
var fileNote = regexp.MustCompile(`(?m)^# It goes in (\S+)\.$`)

func TestEveryFileOfTheExamplesIsAccepted(t *testing.T) {
	c, files := newChecker(t), filesOf(t, checkout, []string{"artifacts/examples"}, ".yaml", ".yml", ".json")
	require.NotEmpty(t, files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if dir := path.Dir(name); path.Base(name) == "Chart.yaml" {
			assert.NoError(t, c.chart(filesIn(t, dir)), dir)
			maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, dir+"/") })
		}
	}
	for name, text := range files {
		note := ""
		if found := fileNote.FindStringSubmatch(text); found != nil {
			note = found[1]
		}
		assert.NoError(t, c.example(note, text), name)
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	below, err := fs.Sub(checkout, dir)
	require.NoError(t, err)
	return filesOf(t, below, []string{"."})
}

func TestEachKindOfExampleCanFail(t *testing.T) {
	const cluster = "apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: Cluster\nmetadata: {name: local}\n"
	c := newChecker(t)
	for _, test := range []struct{ fence, text, want string }{
		{"yaml", cluster + "spec: {connectionMode: inCluster, colour: red}", ".spec.colour"},
		{"yaml", cluster + "spec: {connectionMode: inCluster}\n---\n" + cluster + "spec: {}", "spec.connectionMode"},
		{"yaml", cluster + "kind: Cluster", `"kind" already set`},
		{"yaml", "spec: {suspend: true}", "has no kind"},
		{"yaml", "# Nothing.", "is empty"},
		{"yaml Release.spec", "suspnd: true", ".spec.suspnd"},
		{"yaml Release.lifecycle.preSync", "- {name: a, type: Job}", "jobTemplate"},
		{"yaml Relaese", "spec: {}", "Relaese"},
		{"yaml values", "apiserver: {replica: 2}", "'replica' not allowed"},
		{"yaml", "apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: SyncRequest\nspec: {colour: red}", "spec.colour"},
		{"yaml", "apiVersion: argoproj.io/v1alpha1\nkind: ConfigManagementPlugin\nmetadata: {name: a}\nspec: {}", "generate"},
		{"yaml", "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresource: []", `"resource"`},
		{"yml", cluster, "neither yaml"},
		{"", cluster, "neither yaml"},
		{"sh", "kubectl apply -f - <<EOF\n" + cluster + "EOF", "seems to hold YAML"},
	} {
		blocks, _ := split("```" + test.fence + "\n" + test.text + "\n```\n")
		require.Len(t, blocks, 1)
		assert.ErrorContains(t, c.block(blocks[0]), test.want, test.text) //nolint:testifylint // The cases are independent.
	}
	assert.ErrorContains(t, c.chart(map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}",
	}), ".dta")
}
