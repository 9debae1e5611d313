package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestARestrictedDiffShowsNoLiveValue(t *testing.T) {
	const marker = "live-marker"
	all := func(value string) harness.Files {
		var manifests strings.Builder
		for _, name := range []string{"added", "edited", "ignored", "missing"} {
			manifests.WriteString(harness.ConfigMap(name, value))
		}
		return harness.Files{"app/a.yaml": manifests.String(), "app/b.yaml": harness.ConfigMap("frozen", value) + "immutable: true\n"}
	}
	a := deployed(t, all("one"), manualSync, func(release *core.Release) {
		release.Spec.IgnoreDifferences = []core.IgnoreDifferences{{Kind: "ConfigMap", Name: "ignored", JSONPointers: []string{"/data/value"}}}
	})
	allowDiffs(a, "ci")
	for name, key := range map[string]string{"added": "extra", "edited": "value", "ignored": "value"} {
		a.MustKubectl("patch", "configmap", name, "--patch", `{"data": {"`+key+`": "`+marker+`"}}`)
	}
	assert.Contains(t, exits(a, 3, "diff", "--revision=main", "--output=markdown", asCI), "This diff is incomplete")
	a.MustKubectl("delete", "configmap", "missing")

	diffOf := func(value string) string {
		return exits(a, 1, "diff", "--local="+writeFiles(t, t.TempDir(), all(value)), asCI)
	}
	wrongGuess := diffOf("two")
	assert.NotContains(t, wrongGuess, marker)
	assert.NotContains(t, wrongGuess, "extra")
	assert.Contains(t, wrongGuess, "the cluster rejected the dry run of ConfigMap "+a.Namespace+"/frozen because of data")
	assert.Equal(t, 4, strings.Count(wrongGuess, "-  value: one\n"), wrongGuess)
	assert.Equal(t, 5, strings.Count(wrongGuess, "+  value: two\n"), wrongGuess)
	assert.Equal(t, wrongGuess, strings.ReplaceAll(diffOf(marker), marker, "two"), "a right guess must look like a wrong one")

	commitAndRender(a, all("three"))
	assert.Contains(t, exits(a, 1, "diff", "--revision=main", asCI), "a render that has not been synced")
}
