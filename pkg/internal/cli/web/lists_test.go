package web

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestPaginate(t *testing.T) {
	for page, want := range map[string]pagination{
		"":                    {1, 2, 5, "", "./list?page=2&search=a+b"},
		"-1":                  {1, 2, 5, "", "./list?page=2&search=a+b"},
		"2":                   {3, 4, 5, "./list?page=1&search=a+b", "./list?page=3&search=a+b"},
		"9223372036854775807": {5, 5, 5, "./list?page=2&search=a+b", ""},
	} {
		items, got := paginate(&request{path: "list", query: url.Values{"page": {page}, "search": {"a b"}}}, []int{1, 2, 3, 4, 5}, 2)
		assert.Equal(t, want, got, page)
		assert.Equal(t, []int{1, 2, 3, 4, 5}[want.First-1:want.Last], items, page)
	}
	items, _ := paginate[int](&request{}, nil, 2)
	assert.Empty(t, items)
}

func TestFilterTreeKeepsTheNodesAboveAMatch(t *testing.T) {
	// The length of a name is the node's level.
	var nodes []core.TreeNode
	for name := range strings.FieldsSeq("a aa aaa aab ab aba b ba c") {
		nodes = append(nodes, core.TreeNode{ObjectState: core.ObjectState{ObjectReference: core.ObjectReference{Name: name}}, Depth: int32(len(name) - 1)})
	}
	for match, want := range map[string]string{"aba": "a ab aba", "aab": "a aa aab", "ba": "b ba", "a": "a", "c": "c", "none": ""} {
		var got []string
		for _, node := range filterTree(nodes, func(node core.TreeNode) bool { return node.Name == match }) {
			got = append(got, node.Name)
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestChangeOfGroupsTheLinesOfADiff(t *testing.T) {
	got := changeOf(core.ObjectDiff{Diff: "diff a b\n--- a\n+++ b\n@@ -1,3 +1,3 @@\n list:\n--- gone\n+++ new\n+- item\n"})
	assert.Equal(t, change{IsOpen: true, Added: 2, Removed: 1, Blocks: []diffBlock{
		{"range", "@@ -1,3 +1,3 @@\n"}, {"context", " list:\n"}, {"removed", "--- gone\n"}, {"added", "+++ new\n+- item\n"},
	}}, got)
}

func TestAChunkOfALogEndsBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"a\nb\nc": "a\nb\n", "abc": "ab", "a€": "a", "a€"[:3]: "a", "a😀"[:4]: "a"} {
		assert.Equal(t, want, text[:chunkLength([]byte(text))])
	}
}

func TestALongDiffDoesNotHideADeletion(t *testing.T) {
	of := func(change core.ChangeType) []core.ObjectDiff {
		return []core.ObjectDiff{{ObjectChange: core.ObjectChange{Change: change}}}
	}
	got := firstChanges("diff", of(core.ChangeUpdate), slices.Concat(slices.Repeat(of(core.ChangeCreate), 60), of(core.ChangeDelete)))
	assert.Equal(t, "1 changed hook, 60 to create, 1 to delete", got.Summary)
	assert.True(t, got.Changes[0].IsHook)
	assert.Equal(t, core.ChangeDelete, got.Changes[1].Change)
}
