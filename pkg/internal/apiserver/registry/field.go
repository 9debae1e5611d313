package registry

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// fieldRules describes a subresource, such as status or lifecycle, whose requests and responses contain the complete object, but
// which changes only one top-level field.
type fieldRules[T any] struct {
	name string
	// copy copies the field from the request body to a shallow copy of the stored object.
	copy func(to, from *T)
	// recordUser, desired and validate have the same meaning as in kind, and are optional. If desired is nil, a write never
	// changes the generation.
	recordUser func(ctx context.Context, obj, old *T)
	desired    func(*T) any
	validate   func(*T) field.ErrorList
	// sizeLimitKind is the kind whose size limit applies. It is nil for a status subresource, because the limit already leaves
	// space for the status.
	sizeLimitKind *kind[T]
}

// fieldStrategy is the update strategy of a single-field subresource. It takes the field from the request body, and the rest from
// the stored object.
type fieldStrategy[T any, P object[T]] struct {
	commonStrategy
	version schema.GroupVersion
	rules   fieldRules[T]
}

func newFieldStrategy[T any, P object[T]](parent *genericregistry.Store, resource schema.GroupVersionResource, rules fieldRules[T]) fieldStrategy[T, P] {
	return fieldStrategy[T, P]{commonStrategy{parent.UpdateStrategy, parent.NamespaceScoped()}, resource.GroupVersion(), rules}
}

func (s fieldStrategy[T, P]) PrepareForUpdate(ctx context.Context, obj, old runtime.Object) {
	body, result := obj.(P), *old.(P)
	s.rules.copy(&result, body)
	if s.rules.recordUser != nil {
		s.rules.recordUser(ctx, &result, old.(P))
	}
	if s.rules.desired != nil {
		incrementGenerationIfChanged(P(&result), old.(P), s.rules.desired)
	}
	// The field manager has already recorded this write in the body's managedFields.
	P(&result).SetManagedFields(body.GetManagedFields())
	// Keep the body's UID, so that validation rejects a write that was meant for an earlier object with the same name.
	P(&result).SetUID(cmp.Or(body.GetUID(), P(&result).GetUID()))
	*body = result
	undoNoOpApply(body, old.(P))
}

func (s fieldStrategy[T, P]) ValidateUpdate(_ context.Context, obj, old runtime.Object) (errs field.ErrorList) {
	if s.rules.validate != nil {
		errs = s.rules.validate(obj.(P))
	}
	if s.rules.sizeLimitKind != nil {
		errs = append(errs, validateSize[T, P](s.rules.sizeLimitKind, obj.(P), old.(P), field.NewPath(s.rules.name))...)
	}
	return errs
}

// GetResetFieldsFilter limits server-side apply to the subresource's field. A field manager cannot own other fields through the
// subresource, or get a conflict on them.
func (s fieldStrategy[T, P]) GetResetFieldsFilter() map[fieldpath.APIVersion]fieldpath.Filter {
	return map[fieldpath.APIVersion]fieldpath.Filter{
		fieldpath.APIVersion(s.version.String()): fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie(s.rules.name)),
	}
}

type filteringStrategy interface {
	rest.RESTUpdateStrategy
	rest.ResetFieldsFilterStrategy
}

// fieldREST serves a single-field subresource from the storage of its main resource. The store is a named field, because
// embedding it would also expose create, delete and the main resource's GetResetFields.
type fieldREST struct {
	rest.ResetFieldsFilterStrategy
	rest.TableConvertor
	store *genericregistry.Store
}

var _ rest.Patcher = &fieldREST{}

func newFieldREST(parent *genericregistry.Store, strategy filteringStrategy) *fieldREST {
	store := *parent
	store.UpdateStrategy = strategy
	return &fieldREST{ResetFieldsFilterStrategy: strategy, TableConvertor: parent, store: &store}
}

func (r *fieldREST) New() runtime.Object { return r.store.New() }

// Destroy does nothing, because the main resource owns the storage.
func (r *fieldREST) Destroy() {}

func (r *fieldREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return r.store.Get(ctx, name, options)
}

// Update never creates an object, even though server-side apply asks for that with forceAllowCreate.
func (r *fieldREST) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	return r.store.Update(ctx, name, info, validateCreate, validateUpdate, false, options)
}
