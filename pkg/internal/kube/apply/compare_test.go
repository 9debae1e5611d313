package apply

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestDifferences(t *testing.T) {
	for name, test := range map[string]struct {
		live, applied string
		want          []Difference
	}{
		"equal objects":                   {"{a: {b: [1, {c: d}]}, e: [], f: {}}", "{a: {b: [1, {c: d}]}, e: [], f: {}}", nil},
		"a changed field":                 {"{a: {b: old, c: same}}", "{a: {b: new, c: same}}", []Difference{{"/a/b", "old", "new"}}},
		"a field that would be set":       {"{a: {}}", "{a: {b: new}}", []Difference{{"/a/b", nil, "new"}}},
		"a field that would be removed":   {"{a: {b: old}}", "{a: {}}", []Difference{{"/a/b", "old", nil}}},
		"a missing map is one difference": {"{}", "{a: {b: c, d: e}}", []Difference{{"/a", nil, map[string]any{"b": "c", "d": "e"}}}},
		"a value of another type":         {"{a: 1}", "{a: '1'}", []Difference{{"/a", int64(1), "1"}}},
		"null is the same as missing":     {"{a: null}", "{}", nil},
		"fields are sorted":               {"{z: a, b: a}", "{z: b, b: b}", []Difference{{"/b", "a", "b"}, {"/z", "a", "b"}}},
		"keys are escaped":                {"{a/b~c: old}", "{a/b~c: new}", []Difference{{"/a~1b~0c", "old", "new"}}},
		"lists of the same length are compared by item": {
			"{l: [{a: same}, {a: old}]}", "{l: [{a: same}, {a: new}]}", []Difference{{"/l/1/a", "old", "new"}},
		},
		"the order of a list matters":                   {"{l: [a, b]}", "{l: [b, a]}", []Difference{{"/l/0", "a", "b"}, {"/l/1", "b", "a"}}},
		"lists of different lengths are one difference": {"{l: [a]}", "{l: [a, b]}", []Difference{{"/l", []any{"a"}, []any{"a", "b"}}}},
		"the status and the server's metadata are ignored": {
			"{status: {a: 1}, metadata: {resourceVersion: '1', generation: 1, managedFields: [a]}}",
			"{status: {a: 2}, metadata: {resourceVersion: '2', generation: 2, managedFields: [b]}}", nil,
		},
		"labels are compared":                     {"{metadata: {labels: {a: old}}}", "{metadata: {labels: {a: new}}}", []Difference{{"/metadata/labels/a", "old", "new"}}},
		"a nested field named status is compared": {"{data: {status: old}}", "{data: {status: new}}", []Difference{{"/data/status", "old", "new"}}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, Comparison{Live: parse(t, test.live), Applied: parse(t, test.applied)}.Differences())
		})
	}
}

func TestOwnsAll(t *testing.T) {
	const apply, update = metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate
	type entries = []metav1.ManagedFieldsEntry
	convoy := entry(t, FieldManager, apply, "data a", "data b")
	earlier := convoy
	earlier.Time = &metav1.Time{Time: time.Unix(1, 0)}
	for name, test := range map[string]struct {
		live entries
		want bool
	}{
		"convoy owns every field":            {entries{convoy}, true},
		"the time of the entry is ignored":   {entries{earlier}, true},
		"other managers are ignored":         {entries{entry(t, "operator", apply, "data c"), convoy}, true},
		"another manager has taken a field":  {entries{entry(t, FieldManager, apply, "data a"), entry(t, "kubectl-edit", update, "data b")}, false},
		"managedFields have been cleared":    {nil, false},
		"an update by convoy does not count": {entries{entry(t, FieldManager, update, "data a", "data b")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			comparison := Comparison{Live: newObject(t, "ConfigMap", ""), Applied: newObject(t, "ConfigMap", "")}
			comparison.Live.SetManagedFields(test.live)
			comparison.Applied.SetManagedFields(entries{convoy})
			assert.Equal(t, test.want, comparison.OwnsAll())
		})
	}
}

func TestWhatChangesAFingerprint(t *testing.T) {
	type object = *unstructured.Unstructured
	convoy := entry(t, FieldManager, metav1.ManagedFieldsOperationApply, "spec a", "spec b")
	setManagers := func(entries ...metav1.ManagedFieldsEntry) func(object) {
		return func(obj object) { obj.SetManagedFields(entries) }
	}
	for name, test := range map[string]struct {
		withoutGeneration bool
		// change is applied together with a new resourceVersion.
		change                       func(object)
		wantNewOwned, wantNewContent bool
	}{
		"a status update":                           {change: func(obj object) { obj.Object["status"] = "new" }},
		"any write to a kind without a generation":  {withoutGeneration: true, change: func(object) {}, wantNewContent: true},
		"a new generation":                          {change: func(obj object) { obj.SetGeneration(2) }, wantNewContent: true},
		"a label":                                   {change: func(obj object) { obj.SetLabels(map[string]string{"a": "b"}) }, wantNewContent: true},
		"an annotation":                             {change: func(obj object) { obj.SetAnnotations(map[string]string{"a": "b"}) }, wantNewContent: true},
		"a finalizer":                               {change: func(obj object) { obj.SetFinalizers([]string{"a"}) }, wantNewContent: true},
		"an owner reference":                        {change: func(obj object) { obj.SetOwnerReferences([]metav1.OwnerReference{{Name: "a"}}) }, wantNewContent: true},
		"a recreated object":                        {change: func(obj object) { obj.SetUID("new") }, wantNewOwned: true, wantNewContent: true},
		"another manager adds a field":              {change: setManagers(convoy, entry(t, "operator", metav1.ManagedFieldsOperationApply, "spec c"))},
		"another manager takes a field from convoy": {change: setManagers(entry(t, FieldManager, metav1.ManagedFieldsOperationApply, "spec a")), wantNewOwned: true},
		"managedFields are cleared":                 {change: setManagers(), wantNewOwned: true},
	} {
		t.Run(name, func(t *testing.T) {
			obj := newObject(t, "Deployment", "uid: old, resourceVersion: '1', generation: 1")
			if test.withoutGeneration {
				obj.SetGeneration(0)
			}
			setManagers(convoy)(obj)
			before := FingerprintOf(obj)
			require.NotEmpty(t, before.OwnedFields)

			obj.SetResourceVersion("2")
			test.change(obj)
			after := FingerprintOf(obj)
			assert.Equal(t, test.wantNewOwned, before.OwnedFields != after.OwnedFields, "the hash of the owned fields")
			assert.Equal(t, test.wantNewContent, before.ContentVersion != after.ContentVersion, "the version of the content")
		})
	}
}
