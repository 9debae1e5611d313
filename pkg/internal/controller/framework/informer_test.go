package framework

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
)

func TestChangesDuringADisconnectArriveAsEvents(t *testing.T) {
	release := func(name, uid, version string) core.Release {
		return core.Release{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(uid), ResourceVersion: version}}
	}
	lists := []*core.ReleaseList{
		{Items: []core.Release{release("same", "a", "1"), release("changed", "b", "2"), release("deleted", "c", "3"), release("recreated", "d", "4")}},
		nil,
		{Items: []core.Release{release("same", "a", "1"), release("changed", "b", "5"), release("recreated", "e", "6"), release("new", "f", "7")}},
	}
	retrying := &retryingListWatch{source: &cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			list := lists[0]
			if lists = lists[1:]; list == nil {
				return nil, apierrors.NewServiceUnavailable("restarting")
			}
			return list, nil
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			events := watch.NewFakeWithChanSize(1, false)
			events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
			return events, nil
		},
	}}
	var sent []string
	send := func(event watch.Event) {
		sent = append(sent, string(event.Type)+" "+string(event.Object.(*core.Release).UID))
	}

	_, err := retrying.list(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.False(t, retrying.forwardEvents(t.Context(), send))
	retrying.relist(t.Context(), send)
	assert.ElementsMatch(t, []string{"DELETED c", "DELETED d"}, sent[:2])
	assert.ElementsMatch(t, []string{"MODIFIED b", "MODIFIED e", "MODIFIED f"}, sent[2:])
}

func TestInformersPaginateOrStreamTheInitialList(t *testing.T) {
	for name, example := range map[string]runtime.Object{"the metadata of Secrets": &metav1.PartialObjectMetadata{}, "Clusters": &core.Cluster{}} {
		t.Run(name, func(t *testing.T) {
			requests := make(chan metav1.ListOptions)
			reject := func(ctx context.Context, options metav1.ListOptions) error {
				select {
				case requests <- options:
				case <-ctx.Done():
				}
				return assert.AnError
			}
			source := &cache.ListWatch{
				ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return nil, reject(ctx, o) },
				WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) { return nil, reject(ctx, o) },
			}
			go informerFactory(nil, onlyShard(shard.Shard{}, nil))(source, example, 0, nil).RunWithContext(t.Context())
			first := <-requests
			assert.True(t, first.Limit > 0 || ptr.Deref(first.SendInitialEvents, false), "the request is neither paginated nor streamed: %+v", first)
		})
	}
}
