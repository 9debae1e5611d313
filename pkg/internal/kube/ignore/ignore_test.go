package ignore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &obj.Object))
	return obj
}

func pointers(all ...string) Rules { return Rules{{JSONPointers: all}} }
func jq(all ...string) Rules       { return Rules{{JQPathExpressions: all}} }

func TestPreserveLiveValues(t *testing.T) {
	const managed = `metadata: {managedFields: [
		{manager: other, fieldsType: FieldsV1, fieldsV1: {"f:ports": {'k:{"port":81}': {".": {}, "f:weight": {}}}, "f:extra": {}}},
		{manager: person, fieldsType: FieldsV1, fieldsV1: {"f:size": {}}}]}`
	for name, test := range map[string]struct {
		rules               Rules
		desired, live, want string
	}{
		"an ignored field gets its live value":       {pointers("/a/b"), "{a: {b: 1, c: 1}}", "{a: {b: 2, c: 2}}", "{a: {b: 2, c: 1}}"},
		"a large integer stays exact":                {jq(".a"), "{a: 1}", "{a: 9007199254740993}", "{a: 9007199254740993}"},
		"a field that others removed stays removed":  {pointers("/a/b"), "{a: {b: 1, c: 1}}", "{a: {c: 1}}", "{a: {c: 1}}"},
		"a field that is no longer rendered is kept": {pointers("/a/b"), "{a: {}}", "{a: {b: 2}}", "{a: {b: 2}}"},
		"a field whose parent is new is applied":     {pointers("/a/b"), "{a: {b: 1}}", "{}", "{a: {b: 1}}"},
		"a path that does not exist has no effect":   {pointers("/x/y", "/a/b/c", "/l/7", "/l/x"), "{a: {b: 1}, l: [1]}", "{a: {b: 2}, l: [2]}", "{a: {b: 1}, l: [1]}"},
		"escapes in a pointer are decoded":           {pointers("/a~1b~0c"), "{a/b~c: 1}", "{a/b~c: 2}", "{a/b~c: 2}"},
		"metadata and status cannot be ignored":      {jq(".metadata, .metadata.uid, .status, ."), "{metadata: {name: a}}", "{metadata: {name: a, uid: u}, status: {}}", "{metadata: {name: a}}"},
		"an expression that fails selects nothing":   {jq(".a[].b"), "{a: 1}", "{a: 2}", "{a: 1}"},
		"items are matched by name, not by index": {
			jq(`.containers[] | select(.name == "app") | .image`),
			"{containers: [{name: app, image: a}, {name: log, image: a}]}",
			"{containers: [{name: proxy, image: p}, {name: log, image: l}, {name: app, image: b}]}",
			"{containers: [{name: app, image: b}, {name: log, image: a}]}",
		},
		"items that share a name are matched in order": {
			jq(".mounts[].subPath"),
			"{mounts: [{name: v, subPath: a}, {name: v, subPath: b}, {name: v, subPath: c}]}", "{mounts: [{name: w}, {name: v, subPath: p}, {name: v, subPath: q}]}",
			"{mounts: [{name: v, subPath: p}, {name: v, subPath: q}, {name: v, subPath: c}]}",
		},
		"a new item keeps its own value, and an injected item is not copied": {
			jq(".hooks[].ca", `.hooks[] | select(.name == "injected")`),
			"{hooks: [{name: new, ca: a}, {name: old, ca: a}]}", "{hooks: [{name: old, ca: b}, {name: injected, ca: c}]}",
			"{hooks: [{name: new, ca: a}, {name: old, ca: b}]}",
		},
		"items that others removed stay removed": {
			jq(`.env[] | select(.name | startswith("X"))`),
			"{env: [{name: X1}, {name: A}, {name: X2}]}", "{env: [{name: A}]}", "{env: [{name: A}]}",
		},
		"a manager's fields are preserved only if they are rendered": {
			Rules{{ManagedFieldsManagers: []string{"other"}}},
			"{size: 1, ports: [{port: 80, weight: 1}, {port: 81, weight: 1}]}",
			"{" + managed + ", size: 2, extra: 2, ports: [{port: 80, weight: 2}, {port: 81, weight: 2}]}",
			"{size: 1, ports: [{port: 80, weight: 1}, {port: 81, weight: 2}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			desired, live := object(t, test.desired), object(t, test.live)
			require.NoError(t, test.rules.PreserveLiveValues(t.Context(), desired, live))
			assert.Equal(t, object(t, test.want), desired)
			assert.Equal(t, object(t, test.live), live)
		})
	}
}

func TestForSelectsTheRulesOfAnObject(t *testing.T) {
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	for name, test := range map[string]struct {
		rule core.IgnoreDifferences
		want bool
	}{
		"all fields of the rule match":     {core.IgnoreDifferences{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}, true},
		"group and kind are globs":         {core.IgnoreDifferences{Group: "*", Kind: "Dep*"}, true},
		"an empty group is the core group": {core.IgnoreDifferences{Kind: "Deployment"}, false},
		"another kind":                     {core.IgnoreDifferences{Group: "apps", Kind: "StatefulSet"}, false},
		"a name is not a glob":             {core.IgnoreDifferences{Group: "apps", Kind: "*", Name: "w*"}, false},
		"another namespace":                {core.IgnoreDifferences{Group: "apps", Kind: "*", Namespace: "bank"}, false},
	} {
		assert.Equal(t, test.want, len(For([]core.IgnoreDifferences{test.rule}, web)) == 1, name)
	}
}

func TestAnExpressionMayOnlySelect(t *testing.T) {
	for _, expression := range []string{
		".webhooks[]?.clientConfig.caBundle", `.data."a.b"`, `.metadata.labels["a/b"]`, `.. | objects | select(has("image")) | .image`,
		`.env[] | select(.name | test("^X") and (IN("XA", "XB") | not))`, ".rules[] | select(.verbs == [] or .labels == {})",
	} {
		require.NoError(t, CheckJQ(expression), expression)
	}
	for expression, want := range map[string]string{
		".a |":                     "unexpected",
		`select("x" * 1e9)`:        "not allowed",
		"select([range(1e9)])":     "not allowed",
		"def f: f; f":              "not allowed",
		`select("\(.)\(.)")`:       "not allowed",
		"select(env.HOME)":         "not allowed",
		"select($ENV.HOME)":        "not allowed",
		strings.Repeat(".a", 1000): "limit of 1024 bytes",
	} {
		assert.ErrorContains(t, CheckJQ(expression), want, expression)
	}
}

func TestAnExpressionThatSelectsTooManyFieldsFails(t *testing.T) {
	err := jq(strings.Repeat("(., .) | ", 30)+".a").PreserveLiveValues(t.Context(), object(t, "{a: 1}"), object(t, "{a: 2}"))
	assert.ErrorContains(t, err, "exceeds the")
}
