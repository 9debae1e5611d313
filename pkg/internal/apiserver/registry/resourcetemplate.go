package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/utils/keymutex"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

// pullupREST adds the category "pullup", so that "kubectl get pullup" works as it does with Pullup's own CRDs.
type pullupREST struct{ mainREST }

func (r pullupREST) Categories() []string { return append(r.mainREST.Categories(), "pullup") }

// Pullup returns the storage of the group pullup.dev.
func (b Builder) Pullup() (Group, error) {
	group := Group{}
	triggers, triggerErr := install(group, b, &triggerKind)
	templates, templateErr := install(group, b, &resourceTemplateKind)
	_, httpErr := install(group, b, &httpWebhookKind)
	_, gitHubErr := install(group, b, &gitHubWebhookKind)
	if err := errors.Join(triggerErr, templateErr, httpErr, gitHubErr); err != nil {
		return nil, err
	}
	validator := templateValidator{triggers, templates, keymutex.NewHashed(64)}
	templates.BeginCreate = func(ctx context.Context, obj runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		return validator.begin(ctx, obj.(*pullup.ResourceTemplate), &pullup.ResourceTemplate{})
	}
	templates.BeginUpdate = func(ctx context.Context, obj, old runtime.Object, _ *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		return validator.begin(ctx, obj.(*pullup.ResourceTemplate), old.(*pullup.ResourceTemplate))
	}
	for path, storage := range group {
		if main, ok := storage.(mainREST); ok {
			group[path] = pullupREST{main}
		}
	}
	return group, nil
}

// templateValidator checks every write of a ResourceTemplate against the schema, resourceName and maxCount of its Trigger.
// convoy-webhook is reachable from the internet and may write ResourceTemplates. With these checks, that permission allows no
// more than sending an event does.
type templateValidator struct {
	triggers, templates *genericregistry.Store
	// countLock is locked for each Trigger from the count until the write, so that concurrent creates cannot exceed maxCount.
	countLock keymutex.KeyMutex
}

func (v templateValidator) begin(ctx context.Context, template, old *pullup.ResourceTemplate) (genericregistry.FinishFunc, error) {
	noop := func(context.Context, bool) {}
	name, addsTriggerRef := triggerevent.TriggerName(template), old.Spec.TriggerRef == nil
	// An event that is already stored is not checked again, so it stays valid when the Trigger's schema or resourceName changes.
	if name == "" || !addsTriggerRef && hasSameEvent(template, old) {
		return noop, nil
	}
	found, err := v.triggers.Get(ctx, name, &metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, invalidTemplate(template, field.NotFound(field.NewPath("spec", "triggerRef", "name"), name))
	} else if err != nil {
		return nil, err
	}
	trigger := found.(*pullup.Trigger)
	if fieldErr := checkEvent(template, trigger); fieldErr != nil {
		return nil, invalidTemplate(template, fieldErr)
	}
	if !addsTriggerRef || trigger.Spec.MaxCount == nil {
		return noop, nil
	}
	v.countLock.LockKey(string(trigger.UID))
	// UnlockKey of a hashed mutex never returns an error.
	unlock := sync.OnceFunc(func() { _ = v.countLock.UnlockKey(string(trigger.UID)) })
	if err := v.checkMaxCount(ctx, template, trigger); err != nil {
		unlock()
		return nil, err
	}
	return func(context.Context, bool) { unlock() }, nil
}

func checkEvent(template *pullup.ResourceTemplate, trigger *pullup.Trigger) *field.Error {
	// resourceName is empty only in a Trigger with an empty spec. Such a Trigger creates no objects, so there is nothing to
	// check.
	if trigger.Spec.ResourceName == "" {
		return nil
	}
	name, err := triggerevent.Admit(trigger, triggerevent.Raw(template.Spec.Data.Event))
	if err != nil {
		return field.Invalid(field.NewPath("spec", "data", "event"), field.OmitValueType{}, fmt.Sprintf("Trigger %q rejects the event: %v", trigger.Name, err))
	}
	if name != template.Name {
		return field.Invalid(field.NewPath("metadata", "name"), template.Name,
			fmt.Sprintf("must be %q, which is the resourceName of Trigger %q for this event", name, trigger.Name))
	}
	return nil
}

func (v templateValidator) checkMaxCount(ctx context.Context, template *pullup.ResourceTemplate, trigger *pullup.Trigger) error {
	list, err := v.templates.List(ctx, &metainternal.ListOptions{})
	if err != nil {
		return err
	}
	var others int32
	for _, other := range list.(*pullup.ResourceTemplateList).Items {
		if other.Name != template.Name && triggerevent.TriggerName(&other) == trigger.Name {
			others++
		}
	}
	if others < *trigger.Spec.MaxCount {
		return nil
	}
	cause := fmt.Errorf("the maxCount of Trigger %q (%d) has been reached; delete one of its ResourceTemplates or raise spec.maxCount",
		trigger.Name, *trigger.Spec.MaxCount)
	forbidden := apierrors.NewForbidden(pullup.Resource("resourcetemplates"), template.Name, cause)
	forbidden.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: triggerevent.CauseMaxCount, Message: cause.Error()}}
	return forbidden
}

func invalidTemplate(template *pullup.ResourceTemplate, fieldErr *field.Error) error {
	return apierrors.NewInvalid(pullup.SchemeGroupVersion.WithKind("ResourceTemplate").GroupKind(), template.Name, field.ErrorList{fieldErr})
}
