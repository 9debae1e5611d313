package framework

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
)

func TestEventsOfRelist(t *testing.T) {
	type objects = map[client.ObjectKey]client.Object
	list := func(releases ...core.Release) objects {
		byKey := objects{}
		for _, release := range releases {
			byKey[client.ObjectKeyFromObject(&release)] = &release
		}
		return byKey
	}
	a, b := listedRelease("a", "first", 1), listedRelease("b", "second", 2)
	for name, test := range map[string]struct {
		after objects
		want  []string
	}{
		"nothing has changed": {after: list(a, b)},
		"deleted":             {after: list(a), want: []string{"DELETED b 2", "BOOKMARK 9"}},
		"created again":       {after: list(a, listedRelease("b", "third", 7)), want: []string{"DELETED b 2", "MODIFIED b 7", "BOOKMARK 9"}},
		"the newest is last": {
			after: list(listedRelease("a", "first", 9), listedRelease("b", "second", 4), listedRelease("c", "third", 6)),
			want:  []string{"MODIFIED b 4", "MODIFIED c 6", "MODIFIED a 9", "BOOKMARK 9"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, event := range eventsOfRelist(list(a, b), test.after, "9") {
				release := event.Object.(*core.Release)
				if event.Type == watch.Bookmark {
					got = append(got, "BOOKMARK "+release.ResourceVersion)
				} else {
					got = append(got, fmt.Sprint(event.Type, " ", release.Name, " ", release.ResourceVersion))
				}
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func listedRelease(name, uid string, version int) core.Release {
	return core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(uid), ResourceVersion: strconv.Itoa(version)}}
}

func TestACacheShowsAllChangesOfADisconnectAtOnce(t *testing.T) {
	const count = 2000
	listOf := func(prefix string, firstVersion int) *core.ReleaseList {
		list := &core.ReleaseList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(firstVersion + count)}}
		for i := range count {
			name := fmt.Sprint(prefix, i)
			list.Items = append(list.Items, listedRelease(name, name, firstVersion+i))
		}
		return list
	}
	for name, options := range map[string][]client.ListOption{"all namespaces": nil, "one namespace": {client.InNamespace("shop")}} {
		t.Run(name, func(t *testing.T) {
			// The first list after the disconnect fails.
			lists := []*core.ReleaseList{listOf("old-", 1), nil, listOf("new-", 2*count)}
			events := watch.NewRaceFreeFake()
			reader := startCacheOfReleases(t, &cache.ListWatch{
				ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
					list := lists[0]
					if lists = lists[1:]; list == nil {
						return nil, apierrors.NewServiceUnavailable("restarting")
					}
					return list, nil
				},
				WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
					if len(lists) == 0 {
						return watch.NewFake(), nil
					}
					return events, nil
				},
			})

			events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for isNew := false; !isNew; {
				require.NoError(t, ctx.Err(), "the new Releases did not arrive")
				var list core.ReleaseList
				require.NoError(t, reader.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...))
				found := len(list.Items)
				require.Equal(t, count, found, "the cache has only a part of the changes")
				isNew = strings.HasPrefix(list.Items[0].Name, "new-")
			}
		})
	}
}

// startCacheOfReleases returns a cache of controller-runtime that has made its first list.
func startCacheOfReleases(t *testing.T, source cache.ListerWatcher) client.Reader {
	t.Helper()
	kinds := runtime.NewScheme()
	require.NoError(t, core.AddToScheme(kinds))
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(core.SchemeGroupVersion.WithKind("Release"), meta.RESTScopeNamespace)
	cached, err := ctrlcache.New(&rest.Config{}, ctrlcache.Options{
		Scheme: kinds, Mapper: mapper,
		NewInformer: func(_ cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
			return newInformer(source, example, resync, indexers)
		},
	})
	require.NoError(t, err)
	_, err = cached.GetInformer(t.Context(), &core.Release{})
	require.NoError(t, err)
	go func() { _ = cached.Start(t.Context()) }()
	require.True(t, cached.WaitForCacheSync(t.Context()))
	return cached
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
