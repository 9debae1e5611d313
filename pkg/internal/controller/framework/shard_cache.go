package framework

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
)

// shardCache is the cache of one shard. It never reports an object of another shard as missing, because a caller would take
// that object for deleted.
type shardCache struct {
	cache.Cache
	own  shard.Shard
	live client.Reader
}

func newShardCache(own shard.Shard, protobuf rest.Interface) cache.NewCacheFunc {
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		live, err := client.New(config, client.Options{HTTPClient: options.HTTPClient, Scheme: options.Scheme, Mapper: options.Mapper})
		if err != nil {
			return nil, err
		}
		options.NewInformer = informerFactory(protobuf, onlyShard(own, func(example runtime.Object) bool {
			// A kind that the mapper does not know cannot be watched at all.
			isNamespaced, _ := apiutil.IsObjectNamespaced(example, options.Scheme, options.Mapper)
			return isNamespaced
		}))
		cached, err := cache.New(config, options)
		return shardCache{cached, own, live}, err
	}
}

func (c shardCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
	if key.Namespace == "" || c.own.Owns(key.Namespace) {
		return c.Cache.Get(ctx, key, obj, options...)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return c.live.Get(ctx, key, obj)
}

// List returns only the shard's own objects if the options name no namespace.
func (c shardCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if namespace := new(client.ListOptions).ApplyOptions(options).Namespace; namespace != "" && !c.own.Owns(namespace) {
		return fmt.Errorf("namespace %q belongs to another shard, so its objects are not cached", namespace)
	}
	return c.Cache.List(ctx, list, options...)
}

// onlyShard limits the informers of namespaced kinds to a shard. It asks the server to leave out the other objects, and also drops
// them itself, because a server without the feature ShardedListAndWatch ignores the selector.
func onlyShard(own shard.Shard, isNamespaced func(runtime.Object) bool) sourceWrapper {
	return func(source toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
		if !own.HasOthers() || !isNamespaced(example) {
			return source
		}
		return filterSource(source, own.Selector(), func(obj client.Object) bool { return own.Owns(obj.GetNamespace()) })
	}
}

// filterSource passes on the objects for which keep returns true. keep may modify an object.
func filterSource(source toolscache.ListerWatcher, shardSelector string, keep func(client.Object) bool) toolscache.ListerWatcher {
	withContext := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.ShardSelector = shardSelector
			list, err := withContext.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			items, err := meta.ExtractList(list)
			if err != nil {
				return nil, err
			}
			return list, meta.SetList(list, slices.DeleteFunc(items, func(item runtime.Object) bool { return !keep(item.(client.Object)) }))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.ShardSelector = shardSelector
			events, err := withContext.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
				obj, isObject := event.Object.(client.Object)
				return event, !isObject || event.Type == watch.Bookmark || keep(obj)
			}), nil
		},
	}
}
