// Package registry implements the REST storage of convoy's kinds. All kinds use the same generic store, and each kind supplies
// its own rules and table columns.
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
	"github.com/convoy-release/convoy/pkg/internal/apiserver/admission"
)

// object is a pointer to the API type T.
type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// kind contains everything that differs from one API kind to another.
type kind[T any] struct {
	resource      schema.GroupVersionResource
	list          runtime.Object
	clusterScoped bool
	columns       []column[T]
	// attributes returns the labels and fields that selectors can match. It is nil for a kind that can be selected only by
	// labels, name and namespace.
	attributes storage.AttrFunc

	// desired returns the desired state of an object. The generation is incremented when the desired state changes.
	desired func(*T) any
	// copyStatus is nil for a kind that has no status subresource.
	copyStatus func(to, from *T)
	// prepare is optional. It normalizes an object before it is stored, and sets the annotations and finalizers that the server
	// manages. On create, old points to the zero value.
	prepare func(obj, old *T)
	// recordUser is optional. It sets the fields that record which user sent the request.
	recordUser func(ctx context.Context, obj, old *T)
	validate   func(*T) field.ErrorList
	// validateUpdate is optional. On update, it runs in addition to validate.
	validateUpdate func(obj, old *T) field.ErrorList
	// warn is optional. It returns warnings about an object that is accepted, but is unsafe or cannot work.
	warn func(*T) []string

	// maxSize limits the size of an object without its status, in bytes. 0 means maxObjectSize for a kind with a status, and no
	// limit for other kinds.
	maxSize int
	// sizeAdvice is appended to the sentence "Make it smaller" in the error for an object that is too large.
	sizeAdvice string
	// prepareToMeasure is optional. It receives a shallow copy of the object and clears the fields that do not count toward
	// maxSize. It returns a number of extra bytes that do count.
	prepareToMeasure func(*T) int
}

// Group is the storage of an API group's resources and subresources, by path.
type Group map[string]rest.Storage

// Builder creates the storage of each API group.
type Builder struct {
	Typer   runtime.ObjectTyper
	Options generic.RESTOptionsGetter
	// Reserve is called before a ReleaseRevision is created, and RevisionCreated is called afterwards.
	Reserve         ReserveFunc
	RevisionCreated func(*core.ReleaseRevision)
	// Policies is given the storage of the ReleasePolicies.
	Policies *admission.PolicyStore
}

// ReserveFunc reserves space in etcd for a write of size bytes. remaining is the size of the parts of the same revision that will
// be written later. It returns an error if the total would fill etcd. Otherwise the caller must call release after the write.
type ReserveFunc func(ctx context.Context, size, remaining int64) (release func(), err error)

// mainREST serves a kind's main resource.
type mainREST struct {
	*genericregistry.Store
}

var (
	_ rest.StandardStorage    = mainREST{}
	_ rest.CategoriesProvider = mainREST{}
	_ rest.ShortNamesProvider = mainREST{}
)

// Categories makes "kubectl get convoy" list every kind that users work with.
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
		return nil, fmt.Errorf("creating the storage for %s: %w", kind.resource.Resource, err)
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

// updateStored applies change to a stored object. If there is a conflict, the store calls change again with the newer object.
// Admission does not run.
func updateStored[P runtime.Object](ctx context.Context, store *genericregistry.Store, name string, dryRun []string, change func(P) error) error {
	transform := func(_ context.Context, _, old runtime.Object) (runtime.Object, error) {
		changed := old.DeepCopyObject().(P)
		return changed, change(changed)
	}
	_, _, err := store.Update(ctx, name, rest.DefaultUpdatedObjectInfo(nil, transform),
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, &metav1.UpdateOptions{DryRun: dryRun})
	return err
}
