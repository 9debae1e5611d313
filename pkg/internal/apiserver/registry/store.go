// Package registry stores convoy's kinds. One generic store serves them all; a kind supplies its rules and its columns.
package registry

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// object is a pointer to the API type T.
type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// kind is what sets one kind apart from the others.
type kind[T any] struct {
	resource      schema.GroupVersionResource
	list          runtime.Object
	clusterScoped bool
	columns       []column[T]
	// attributes is nil for a kind that is selected by labels, name and namespace alone.
	attributes storage.AttrFunc

	// desired returns the part of an object whose change raises the generation.
	desired func(*T) any
	// copyStatus is nil for a kind with no status.
	copyStatus func(to, from *T)
	// prepare, which may be nil, adds the server's own marks to a write. On create, old is the zero value.
	prepare func(obj, old *T)
	// sign, which may be nil, adds the marks that name the caller.
	sign     func(ctx context.Context, obj, old *T)
	validate func(*T) field.ErrorList
	// validateUpdate may be nil.
	validateUpdate func(obj, old *T) field.ErrorList
	// warn, which may be nil, tells the writer of what is stored although it cannot work.
	warn func(*T) []string

	// maxSize limits an object without its status, in bytes. For a kind with a status, 0 means maxObjectSize.
	maxSize int
	// sizeAdvice continues the sentence "Make it smaller" in the error for an object that is too large.
	sizeAdvice string
	// prepareToMeasure, which may be nil, clears in a shallow copy what does not count toward maxSize, and returns further bytes that do.
	prepareToMeasure func(*T) int
}

// Group is the storage of an API group's resources and subresources, by path.
type Group map[string]rest.Storage

// Builder makes the storage of each API group.
type Builder struct {
	Typer   runtime.ObjectTyper
	Options generic.RESTOptionsGetter
	// Reserve is asked before a ReleaseRevision is created, and RevisionCreated is told afterwards.
	Reserve         ReserveFunc
	RevisionCreated func(*core.ReleaseRevision)
}

// ReserveFunc fails if a write of size bytes, and the toFollow bytes that belong with it, would fill the store.
// Otherwise release must be called after the write.
type ReserveFunc func(ctx context.Context, size, toFollow int64) (release func(), err error)

// mainREST serves a kind's main resource.
type mainREST struct {
	*genericregistry.Store
}

var (
	_ rest.StandardStorage    = mainREST{}
	_ rest.CategoriesProvider = mainREST{}
)

// Categories makes "kubectl get convoy" list every kind.
func (mainREST) Categories() []string { return []string{"convoy"} }

// install adds a kind to a group, with its status subresource if it has one.
func install[T any, P object[T]](group Group, builder Builder, kind *kind[T]) (*genericregistry.Store, error) {
	kinds, _, err := builder.Typer.ObjectKinds(P(new(T)))
	if err != nil {
		return nil, err
	}
	strategy := mainStrategy[T, P]{commonStrategy{builder.Typer, !kind.clusterScoped}, kind}
	store := &genericregistry.Store{
		NewFunc:                   func() runtime.Object { return P(new(T)) },
		NewListFunc:               kind.list.DeepCopyObject,
		DefaultQualifiedResource:  kind.resource.GroupResource(),
		SingularQualifiedResource: schema.GroupResource{Group: kind.resource.Group, Resource: strings.ToLower(kinds[0].Kind)},
		CreateStrategy:            strategy,
		UpdateStrategy:            strategy,
		DeleteStrategy:            strategy,
		ResetFieldsStrategy:       strategy,
		TableConvertor:            objectTable[T, P](kind.columns),
	}
	if err := store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: builder.Options, AttrFunc: kind.attributes}); err != nil {
		return nil, fmt.Errorf("storage for %s: %w", kind.resource.Resource, err)
	}
	group[kind.resource.Resource] = mainREST{store}
	if kind.copyStatus != nil {
		group[kind.resource.Resource+"/status"] = newFieldREST(store, newFieldStrategy[T, P](store, kind.resource, fieldRules[T]{
			name: "status",
			copy: kind.copyStatus,
		}))
	}
	return store, nil
}

// edit changes a stored object under the store's own retry on conflict.
func edit[P runtime.Object](ctx context.Context, store *genericregistry.Store, name string, dryRun []string, change func(P) error) error {
	transform := func(_ context.Context, _, old runtime.Object) (runtime.Object, error) {
		changed := old.DeepCopyObject().(P)
		return changed, change(changed)
	}
	_, _, err := store.Update(ctx, name, rest.DefaultUpdatedObjectInfo(nil, transform),
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, &metav1.UpdateOptions{DryRun: dryRun})
	return err
}
