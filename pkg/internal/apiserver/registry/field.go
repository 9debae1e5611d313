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

// fieldRules describe a subresource that reads and writes a whole object, and changes one top-level field of it.
type fieldRules[T any] struct {
	name string
	// copy carries the field from a request's body to a shallow copy of the stored object.
	copy func(to, from *T)
	// sign, desired and validate are as in a kind, and may be nil. Without desired, the generation stays.
	sign     func(ctx context.Context, obj, old *T)
	desired  func(*T) any
	validate func(*T) field.ErrorList
	// limitedAs is the kind whose size limit applies. It is nil for a status, which the limit leaves room for.
	limitedAs *kind[T]
}

// fieldStrategy keeps all that is stored, whatever the body says, but for one field.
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
	if s.rules.sign != nil {
		s.rules.sign(ctx, &result, old.(P))
	}
	if s.rules.desired != nil {
		raiseGeneration(P(&result), old.(P), s.rules.desired)
	}
	// The field manager has already recorded this write in the body.
	P(&result).SetManagedFields(body.GetManagedFields())
	// Validation refuses another UID: the write was meant for an earlier object of this name.
	P(&result).SetUID(cmp.Or(body.GetUID(), P(&result).GetUID()))
	*body = result
	undoIdleApply(body, old.(P))
}

func (s fieldStrategy[T, P]) ValidateUpdate(_ context.Context, obj, old runtime.Object) (errs field.ErrorList) {
	if s.rules.validate != nil {
		errs = s.rules.validate(obj.(P))
	}
	if s.rules.limitedAs != nil {
		errs = append(errs, validateSize[T, P](s.rules.limitedAs, obj.(P), old.(P), field.NewPath(s.rules.name))...)
	}
	return errs
}

// GetResetFieldsFilter lets a writer own, and conflict on, the one field alone.
func (s fieldStrategy[T, P]) GetResetFieldsFilter() map[fieldpath.APIVersion]fieldpath.Filter {
	return map[fieldpath.APIVersion]fieldpath.Filter{
		fieldpath.APIVersion(s.version.String()): fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie(s.rules.name)),
	}
}

type filteringStrategy interface {
	rest.RESTUpdateStrategy
	rest.ResetFieldsFilterStrategy
}

// fieldREST serves such a subresource from its parent's storage. It holds the store in a field,
// as embedding it would expose create and delete, and a second way to reset fields.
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

// Destroy leaves the storage to the parent.
func (r *fieldREST) Destroy() {}

func (r *fieldREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return r.store.Get(ctx, name, options)
}

// Update never creates, although server-side apply asks it to.
func (r *fieldREST) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	return r.store.Update(ctx, name, info, validateCreate, validateUpdate, false, options)
}
