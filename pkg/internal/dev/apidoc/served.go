package main

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"

	"github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/registry"
)

type group struct {
	version   schema.GroupVersion
	resources []resource
}

type resource struct {
	// path is the name of the resource in RBAC rules, such as releases or releases/lifecycle.
	path       string
	goType     reflect.Type
	namespaced bool
	verbs      []string
}

func (r resource) isSubresource() bool {
	return strings.Contains(r.path, "/")
}

// noStore contains storage options with which the registry can be built without etcd.
var noStore = generic.RESTOptions{
	StorageConfig: &storagebackend.ConfigForResource{}, ResourcePrefix: "unused",
	Decorator: func(*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error), func() runtime.Object,
		func() runtime.Object, storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		return nil, func() {}, nil
	},
}

// servedGroups returns the API groups that the server serves. It calls each method of registry.Builder that returns a group.
func servedGroups() ([]group, error) {
	var groups []group
	for _, method := range reflect.ValueOf(registry.Builder{Typer: scheme.Scheme, Options: noStore}).Methods() {
		build, returnsGroup := method.Interface().(func() (registry.Group, error))
		if !returnsGroup {
			continue
		}
		stores, err := build()
		if err != nil {
			return nil, err
		}
		described, err := describe(stores)
		if err != nil {
			return nil, err
		}
		groups = append(groups, described)
	}
	slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.version.String(), b.version.String()) })
	return groups, nil
}

func describe(stores registry.Group) (described group, err error) {
	for _, path := range slices.Sorted(maps.Keys(stores)) {
		obj := stores[path].New()
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		if err != nil {
			return group{}, err
		}
		parent, _, _ := strings.Cut(path, "/")
		described.version = kinds[0].GroupVersion()
		described.resources = append(described.resources, resource{
			path: path, goType: reflect.TypeOf(obj).Elem(), namespaced: stores[parent].(rest.Scoper).NamespaceScoped(), verbs: verbsOf(stores[path]),
		})
	}
	return described, nil
}

func verbsOf(store rest.Storage) (verbs []string) {
	for verb, served := range map[string]bool{
		"get": is[rest.Getter](store), "list": is[rest.Lister](store), "watch": is[rest.Watcher](store),
		"create": is[rest.Creater](store) || is[rest.NamedCreater](store), "update": is[rest.Updater](store), "patch": is[rest.Patcher](store), //nolint:misspell // The library's spelling.
		"delete": is[rest.GracefulDeleter](store), "deletecollection": is[rest.CollectionDeleter](store),
	} {
		if served {
			verbs = append(verbs, verb)
		}
	}
	slices.Sort(verbs)
	return verbs
}

func is[T any](store rest.Storage) bool {
	_, implements := store.(T)
	return implements
}
