package engine

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzManifests(f *testing.F) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    two\n    lines\n"
	f.Add(object + "--- # next\n" + object + "...\n")
	f.Add(object + strings.Replace(object, "name: a", "name: b", 1))
	f.Add(`{"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "a"}}]} {"kind": "List"}`)
	f.Add("{apiVersion: v1, kind: Pod, metadata: &m {generateName: a-, labels: null}, spec: {<<: *m, 1: 2}}")
	f.Fuzz(func(t *testing.T, file string) {
		read := func(file string) ([][]byte, error) {
			out := &collector{limits: DefaultLimits}
			err := out.addFile("a.yaml", []byte(file))
			return out.objects, err
		}
		objects, err := read(file)
		if err != nil {
			require.ErrorContains(t, err, "a.yaml: ")
			return
		}
		for _, object := range objects {
			reread, err := read(string(object))
			require.NoError(t, err)
			require.Len(t, reread, 1, "each collected object is one valid object")
		}
		if utf8.ValidString(file) && !strings.ContainsAny(file, "\r\ufeff") {
			onWindows, err := read("\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"))
			require.NoError(t, err)
			require.Equal(t, objects, onWindows)
		}
	})
}
