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

func TestAViewNeverGoesBackInTime(t *testing.T) {
	const written = watch.EventType("our own write")
	type happening struct {
		what    watch.EventType
		version string
	}
	for name, test := range map[string]struct {
		happenings []happening
		want       []string
	}{
		"a write shows before the watch has it":         {[]happening{{watch.Added, "9"}, {written, "10"}}, []string{"10"}},
		"a late event does not hide a write":            {[]happening{{written, "10"}, {watch.Modified, "9"}}, []string{"10"}},
		"a late deletion does not hide a new object":    {[]happening{{written, "10"}, {watch.Deleted, "9"}}, []string{"10"}},
		"a late answer does not hide a change":          {[]happening{{watch.Modified, "11"}, {written, "10"}}, []string{"11"}},
		"a late answer does not bring an object back":   {[]happening{{watch.Deleted, "11"}, {written, "10"}}, []string{}},
		"a deletion after a write takes the object out": {[]happening{{written, "10"}, {watch.Deleted, "11"}}, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			owner := types.NamespacedName{Name: "release"}
			view := newView(Lens[string]{
				Owner:   func(*unstructured.Unstructured) types.NamespacedName { return owner },
				Project: (*unstructured.Unstructured).GetResourceVersion,
			}, &meta.RESTMapping{Scope: meta.RESTScopeNamespace}, nil)
			for _, happening := range test.happenings {
				obj := &unstructured.Unstructured{}
				obj.SetResourceVersion(happening.version)
				if happening.what == written {
					view.Wrote(obj)
					continue
				}
				events := watch.NewFakeWithChanSize(1, false)
				events.Action(happening.what, obj)
				events.Stop()
				require.NoError(t, view.receive(events, func(types.NamespacedName) {}))
			}
			assert.Equal(t, test.want, view.Owned(owner))
		})
	}
}
