package api

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

// Without bookmarks, Kubernetes' garbage collector lists every stored render again after etcd has compacted its history.
func TestAQuietWatchOfRevisionsGetsBookmarks(t *testing.T) {
	a := newApp(t)
	revisions := a.Convoy.CoreV1alpha1().ReleaseRevisions(a.Namespace)
	list, err := revisions.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	events, err := revisions.Watch(t.Context(), metav1.ListOptions{
		ResourceVersion: list.ResourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(harness.WaitTimeout.Seconds())),
	})
	require.NoError(t, err)
	defer events.Stop()
	a.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "another-write"}})

	for event := range events.ResultChan() {
		require.Equal(t, watch.Bookmark, event.Type)
		if target.IsOlder(list.ResourceVersion, event.Object.(*core.ReleaseRevision).ResourceVersion) {
			return
		}
	}
	t.Fatal("No bookmark has moved the watch forward")
}
