package argocd

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

// remove deletes the field at path from a value, and from every element of the lists along the path. A field of source is also
// deleted from each element of sources.
func remove(value any, path []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			remove(item, path)
		}
	case map[string]any:
		if len(path) == 1 {
			delete(value, path[0])
			return
		}
		remove(value[path[0]], path[1:])
		if path[0] == "source" {
			remove(value["sources"], path[1:])
		}
	}
}

func TestEachFieldIsImportedOrReported(t *testing.T) {
	all, err := inputfile.Documents([]byte(readFile(t, "testdata/applications.yaml")))
	require.NoError(t, err)
	importWithout := func(field string) (*Result, error) {
		applications := make([]any, len(all))
		for i := range all {
			require.NoError(t, json.Unmarshal(all[i].JSON, &applications[i]))
		}
		remove(applications, strings.Split(field, "."))
		data, err := json.Marshal(applications)
		require.NoError(t, err)
		return Import([]File{{"file", data}}, "")
	}
	complete, err := importWithout("nothing")
	require.NoError(t, err)
	again, _ := importWithout("nothing")
	require.Equal(t, complete, again)

	for field := range strings.FieldsSeq(readFile(t, "testdata/fields.txt")) {
		if result, _ := importWithout(field); assert.ObjectsAreEqual(complete, result) {
			t.Errorf("Removing %s does not change any object, command or notice, so the importer ignores the field.", field)
		}
	}
}

func TestEachFieldIsInTheManual(t *testing.T) {
	documented, code := sets.New[string](), regexp.MustCompile("`([^`]+)`")
	for _, row := range regexp.MustCompile(`(?m)^\|([^|]+)\|`).FindAllStringSubmatch(readFile(t, "../../../../docs/argocd.md"), -1) {
		// In the manual, a name that starts with a dot has the same parent as the last full path before it.
		var parent string
		for _, match := range code.FindAllStringSubmatch(row[1], -1) {
			if name := match[1]; strings.HasPrefix(name, ".") {
				documented.Insert(parent + name)
			} else {
				parent = name[:max(strings.LastIndex(name, "."), 0)]
				documented.Insert(name)
			}
		}
	}
	assert.Empty(t, sets.List(sets.New(strings.Fields(readFile(t, "testdata/fields.txt"))...).Difference(documented)))
}
