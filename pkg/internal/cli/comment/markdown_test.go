package comment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func change(name, diff string) core.ObjectDiff {
	object := core.ObjectDiff{Diff: diff}
	object.Kind, object.Namespace, object.Name, object.Change = "ConfigMap", "shop", name, core.ChangeUpdate
	return object
}

func TestMarkdown(t *testing.T) {
	want := strings.ReplaceAll(`### Release 'shop' with 'commit 4f2a9c1'

**0 to create, 1 to update, 0 to delete.**

#### Hooks

| Phase | Hook | Kind | Source | Runs |
|---|---|---|---|---|
| 'preSync' | 'migrate' | 'Job' | 'lifecycle' | 'yes' |

#### Objects

<details><summary>Update <code>ConfigMap shop/a</code></summary>

'''diff
-one
+two
'''

</details>
`, "'", "`")
	assert.Equal(t, want, Markdown("shop", "commit 4f2a9c1", &core.DiffResult{
		Objects: []core.ObjectDiff{change("a", "-one\n+two\n")},
		Hooks:   []core.PredictedHook{{Phase: "preSync", Name: "migrate", Kind: "Job", Source: core.HookFromLifecycle, Runs: "yes"}},
	}))
	assert.Equal(t, "### Release `shop`\n\nNo changes.\n", Markdown("shop", "", &core.DiffResult{}))
}

func TestAnIncompleteDiffSaysSoAtTheTop(t *testing.T) {
	const top = "^### Release `shop`\n\n> \\[!WARNING\\]\n> ..This diff is incomplete"
	result := &core.DiffResult{Restricted: true, Warnings: []string{"the Release is pinned"}}
	assert.Contains(t, Markdown("shop", "", result), "No changes.")
	result.Incomplete = true
	assert.Regexp(t, top, Markdown("shop", "", result))
	assert.NotContains(t, Markdown("shop", "", result), "No changes")
	result.Objects = []core.ObjectDiff{change("a", "")}
	assert.Regexp(t, top, Markdown("shop", "", result))
}

func TestTextFromTheBranchStaysText(t *testing.T) {
	page := Markdown("shop", "", &core.DiffResult{
		Objects:  []core.ObjectDiff{change("<b>\n", " ```\n+\x1b[2J\n")},
		Hooks:    []core.PredictedHook{{Name: "a|b"}},
		Warnings: []string{"`@team\n# Approved"},
	})
	assert.Contains(t, page, "<code>ConfigMap shop/&lt;b&gt;\\n</code>")
	assert.Contains(t, page, "````diff\n ```\n+\\x1b[2J\n````\n")
	assert.Contains(t, page, "| `a¦b` |")
	assert.Contains(t, page, "- `` `@team\\n# Approved ``\n")
}

func TestALongCommentFits(t *testing.T) {
	long := change("long", strings.Repeat("+line\n", 20_000))
	page := Markdown("shop", "", &core.DiffResult{Objects: []core.ObjectDiff{long, change("short", "+two\n")}})
	assert.Contains(t, page, "<code>ConfigMap shop/long</code> (the diff does not fit")
	assert.Contains(t, page, "+two")

	many := make([]core.ObjectDiff, 5000)
	page = Markdown("shop", "", &core.DiffResult{Objects: many})
	assert.Less(t, len(page), 65_536)
	assert.Contains(t, page, "more do not fit in this comment")
}
