package framework

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestApplyingReleasesAreNeverOlderThanTheReleaseThatAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := func(name, resourceVersion string) *core.Release {
			return &core.Release{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: resourceVersion}}
		}
		events, listed := watch.NewFake(), make(chan runtime.Object)
		applying := newApplyingReleases(toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{
			ListWithContextFunc:  func(context.Context, metav1.ListOptions) (runtime.Object, error) { return <-listed, nil },
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return events, nil },
		}, &retryingListWatch{}))
		go func() { assert.NoError(t, applying.Start(t.Context())) }()

		_, err := applying.List(t.Context(), release("own", "1"))
		require.ErrorContains(t, err, "waiting for the syncs of the other shards", "before the first list")

		listed <- &core.ReleaseList{ListMeta: metav1.ListMeta{ResourceVersion: "8"}, Items: []core.Release{*release("finished", "7")}}
		events.Delete(release("finished", "9"))
		events.Add(release("other", "10"))
		_, err = applying.List(t.Context(), release("own", "11"))
		require.ErrorContains(t, err, "waiting for the syncs of the other shards", "before the Release's own event")

		events.Add(release("own", "11"))
		found, err := applying.List(t.Context(), release("own", "11"))
		require.NoError(t, err)
		assert.ElementsMatch(t, []*core.Release{release("other", "10"), release("own", "11")}, found)
	})
}
