package registry

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// commonStrategy implements the strategy methods that are the same for all resources and subresources.
type commonStrategy struct {
	runtime.ObjectTyper
	namespaced bool
}

func (s commonStrategy) NamespaceScoped() bool                       { return s.namespaced }
func (commonStrategy) AllowCreateOnUpdate(context.Context) bool      { return false }
func (commonStrategy) AllowUnconditionalUpdate(context.Context) bool { return true }
func (commonStrategy) Canonicalize(runtime.Object)                   {}

func (commonStrategy) GenerateName(base string) string {
	return names.SimpleNameGenerator.GenerateName(base)
}

func (commonStrategy) WarningsOnCreate(context.Context, runtime.Object) []string {
	return nil
}

func (commonStrategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}

// mainStrategy is the strategy for writes to a main resource. Such a write may change everything except the status.
type mainStrategy[T any, P object[T]] struct {
	commonStrategy
	kind *kind[T]
}

func (s mainStrategy[T, P]) PrepareForCreate(ctx context.Context, obj runtime.Object) {
	s.prepare(ctx, obj.(P), new(T))
	obj.(P).SetGeneration(1)
}

func (s mainStrategy[T, P]) PrepareForUpdate(ctx context.Context, obj, old runtime.Object) {
	s.prepare(ctx, obj.(P), old.(P))
	incrementGenerationIfChanged(obj.(P), old.(P), s.kind.desired)
	undoNoOpApply(obj.(P), old.(P))
}

func incrementGenerationIfChanged[T any, P object[T]](obj, old P, desired func(*T) any) {
	if !equality.Semantic.DeepEqual(desired(obj), desired(old)) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
}

func (s mainStrategy[T, P]) prepare(ctx context.Context, obj, old *T) {
	if s.kind.copyStatus != nil {
		s.kind.copyStatus(obj, old)
	}
	if s.kind.prepare != nil {
		s.kind.prepare(obj, old)
	}
	if s.kind.recordUser != nil {
		s.kind.recordUser(ctx, obj, old)
	}
}

func (s mainStrategy[T, P]) Validate(_ context.Context, obj runtime.Object) field.ErrorList {
	errs := apivalidation.ValidateObjectMetaAccessor(obj.(metav1.Object), s.namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	return slices.Concat(errs, s.kind.validate(obj.(P)), validateSize[T, P](s.kind, obj.(P), nil, field.NewPath("spec")))
}

func (s mainStrategy[T, P]) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	errs := append(s.kind.validate(obj.(P)), validateSize[T, P](s.kind, obj.(P), old.(P), field.NewPath("spec"))...)
	if s.kind.validateUpdate != nil {
		errs = append(errs, s.kind.validateUpdate(obj.(P), old.(P))...)
	}
	return errs
}

func (s mainStrategy[T, P]) WarningsOnCreate(_ context.Context, obj runtime.Object) []string {
	if s.kind.warn == nil {
		return nil
	}
	return s.kind.warn(obj.(P))
}

func (s mainStrategy[T, P]) WarningsOnUpdate(ctx context.Context, obj, _ runtime.Object) []string {
	return s.WarningsOnCreate(ctx, obj)
}

// GetResetFields prevents a field manager that writes the main resource from owning fields of the status.
func (s mainStrategy[T, P]) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return map[fieldpath.APIVersion]*fieldpath.Set{
		fieldpath.APIVersion(s.kind.resource.GroupVersion().String()): fieldpath.NewSet(fieldpath.MakePathOrDie("status")),
	}
}
