package target

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAViewNeverReturnsToAnOlderVersion(t *testing.T) {
	const written = watch.EventType("our own write")
	type step struct {
		eventType watch.EventType
		version   string
	}
	for name, test := range map[string]struct {
		steps []step
		want  []string
	}{
		"a write is visible before its watch event":   {[]step{{watch.Added, "9"}, {written, "10"}}, []string{"10"}},
		"a late event does not hide a write":          {[]step{{written, "10"}, {watch.Modified, "9"}}, []string{"10"}},
		"a late deletion does not hide a new object":  {[]step{{written, "10"}, {watch.Deleted, "9"}}, []string{"10"}},
		"a late response does not hide a change":      {[]step{{watch.Modified, "11"}, {written, "10"}}, []string{"11"}},
		"a late response does not restore an object":  {[]step{{watch.Deleted, "11"}, {written, "10"}}, []string{}},
		"a deletion after a write removes the object": {[]step{{written, "10"}, {watch.Deleted, "11"}}, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			owner := types.NamespacedName{Name: "release"}
			view := newView(WatchConfig[string]{
				Owner:     func(*unstructured.Unstructured) types.NamespacedName { return owner },
				Transform: (*unstructured.Unstructured).GetResourceVersion,
			}, &meta.RESTMapping{Scope: meta.RESTScopeNamespace}, nil)
			for _, step := range test.steps {
				obj := &unstructured.Unstructured{}
				obj.SetResourceVersion(step.version)
				if step.eventType == written {
					view.RecordWrite(obj)
					continue
				}
				events := watch.NewFakeWithChanSize(1, false)
				events.Action(step.eventType, obj)
				events.Stop()
				require.NoError(t, view.receive(events, func(types.NamespacedName) {}))
			}
			assert.Equal(t, test.want, view.Owned(owner))
		})
	}
}

func TestViewsShareOnlyTheSameVersionOfAnObject(t *testing.T) {
	newSibling := func() *View[*string] {
		return newView(WatchConfig[*string]{
			Owner:     func(*unstructured.Unstructured) types.NamespacedName { return types.NamespacedName{} },
			Transform: func(obj *unstructured.Unstructured) *string { return new(obj.GetResourceVersion()) },
		}, &meta.RESTMapping{Scope: meta.RESTScopeNamespace}, nil)
	}
	write := func(view *View[*string], version string) *string {
		obj := &unstructured.Unstructured{}
		obj.SetResourceVersion(version)
		view.RecordWrite(obj)
		value, _ := view.Get("", "")
		return value
	}
	first, second := newSibling(), newSibling()
	second.siblings = func() []*View[*string] { return []*View[*string]{first, second} }

	kept := write(first, "10")
	_, found := second.Get("", "")
	assert.False(t, found, "an identity sees only what its own watch has delivered")
	assert.Same(t, kept, write(second, "10"))
	assert.Equal(t, "11", *write(second, "11"))
}
