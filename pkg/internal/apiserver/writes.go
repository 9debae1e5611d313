package apiserver

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"

	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

// observedOptions wraps the storage of every resource in an observedStorage.
type observedOptions struct {
	generic.RESTOptionsGetter
	backend *backend
}

func (o observedOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := o.RESTOptionsGetter.GetRESTOptions(resource, example)
	open := options.Decorator
	options.Decorator = func(config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error),
		newObject, newList func() runtime.Object, attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		opened, destroy, err := open(config, prefix, key, newObject, newList, attributes, triggers, indexers)
		return observedStorage{opened, o.backend, slices.Contains(largeResources, resource)}, destroy, err
	}
	return options, err
}

// observedStorage notifies the guard of each write that changes an object, and adds advice to the error when a write fails
// because the store is full. Dry runs and the writes that coordinate compaction do not pass through it, so they cause no update
// of the Lease on the host cluster.
type observedStorage struct {
	storage.Interface
	backend *backend
	// sendsBookmarks is true for the largeResources.
	sendsBookmarks bool
}

func (s observedStorage) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	return s.finish(s.Interface.Create(ctx, key, obj, out, ttl))
}

func (s observedStorage) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, options storage.DeleteOptions,
) error {
	return s.finish(s.Interface.Delete(ctx, key, out, preconditions, validate, cached, options))
}

func (s observedStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	var before uint64
	err := s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions,
		func(obj runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
			before = meta.ResourceVersion
			return update(obj, meta)
		}, cached)
	if err == nil {
		if after, err := s.Versioner().ObjectResourceVersion(out); err == nil && after == before {
			return nil
		}
	}
	return s.finish(err)
}

// Watch sends bookmarks although the resource has no watch cache. Without them, the watch of a quiet resource would resume at a
// resourceVersion that etcd has compacted, and Kubernetes' garbage collector would list every stored render again.
func (s observedStorage) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	options.ProgressNotify = s.sendsBookmarks && options.Predicate.AllowWatchBookmarks
	return s.Interface.Watch(ctx, key, options)
}

func (s observedStorage) finish(err error) error {
	if err == nil {
		s.backend.notifyWrite()
	} else if storeerror.IsFull(err) {
		return storeerror.NewFull(fmt.Sprintf("convoy's store is full (%v). %s", err, s.backend.fullAdvice))
	}
	return err
}
