package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// liveWith returns an object with a spec, of which convoy owns the fields in ours, and an operator the fields in theirs.
func liveWith(t *testing.T, spec, ours, theirs string) *unstructured.Unstructured {
	t.Helper()
	return parse(t, `{spec: `+spec+`, metadata: {managedFields: [
		{manager: convoy, operation: Apply, fieldsV1: {"f:spec": `+ours+`}}, {manager: operator, operation: Update, fieldsV1: {"f:spec": `+theirs+`}}]}}`)
}

func TestOverwritePatch(t *testing.T) {
	for name, test := range map[string]struct{ live, ours, theirs, body, want string }{
		"a dropped field is removed":         {"{a: 1, b: 1}", `{"f:a": {}, "f:b": {}}`, "{}", "{a: 2}", "{a: 2, b: null}"},
		"a block is emptied":                 {"{m: {a: 1}}", `{"f:m": {"f:a": {}}}`, "{}", "{m: {}}", "{m: {a: null}}"},
		"shared and unowned fields stay":     {"{a: 1, b: 1, c: 1}", `{"f:a": {}, "f:b": {}}`, `{"f:b": {}}`, "{a: 2}", "{a: 2}"},
		"a dropped map keeps others' keys":   {"{m: {a: 1, b: 1}}", `{"f:m": {"f:a": {}}}`, `{"f:m": {"f:b": {}}}`, "{}", "{m: {a: null}}"},
		"an atomic map is replaced":          {"{m: {k: {a: 1}, b: 1}}", `{"f:m": {}}`, "{}", "{m: {k: {c: 1}}}", "{m: {k: {a: null, c: 1}, b: null}}"},
		"a dropped list keeps others' items": {"{l: [1, 2]}", `{"f:l": {"v:1": {}}}`, `{"f:l": {"v:2": {}}}`, "{}", "{l: [2]}"},
	} {
		t.Run(name, func(t *testing.T) {
			patch := overwritePatch(parse(t, "spec: "+test.body), liveWith(t, test.live, test.ours, test.theirs))
			assert.Equal(t, parse(t, "spec: "+test.want), patch)
		})
	}
}
