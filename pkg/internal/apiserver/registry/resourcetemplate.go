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

// pullupREST adds the category that Pullup's users know.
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
	gate := templateGate{triggers, templates, keymutex.NewHashed(64)}
	templates.BeginCreate = func(ctx context.Context, obj runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		return gate.begin(ctx, obj.(*pullup.ResourceTemplate), &pullup.ResourceTemplate{})
	}
	templates.BeginUpdate = func(ctx context.Context, obj, old runtime.Object, _ *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		return gate.begin(ctx, obj.(*pullup.ResourceTemplate), old.(*pullup.ResourceTemplate))
	}
	for path, storage := range group {
		if main, ok := storage.(mainREST); ok {
			group[path] = pullupREST{main}
		}
	}
	return group, nil
}

// templateGate holds every writer of a ResourceTemplate to its Trigger's schema, name and count. The right to write one,
// which a receiver on the internet has, is then worth no more than sending an event.
type templateGate struct {
	triggers, templates *genericregistry.Store
	// counting keeps two creations from both finding room for one.
	counting keymutex.KeyMutex
}

func (g templateGate) begin(ctx context.Context, template, old *pullup.ResourceTemplate) (genericregistry.FinishFunc, error) {
	nothing := func(context.Context, bool) {}
	name, joins := triggerevent.TriggerOf(template), old.Spec.TriggerRef == nil
	// An edit of the schema or the name leaves the events that are stored alone.
	if name == "" || !joins && keepsEvent(template, old) {
		return nothing, nil
	}
	found, err := g.triggers.Get(ctx, name, &metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, invalidTemplate(template, field.NotFound(field.NewPath("spec", "triggerRef", "name"), name))
	} else if err != nil {
		return nil, err
	}
	trigger := found.(*pullup.Trigger)
	if fault := checkEvent(template, trigger); fault != nil {
		return nil, invalidTemplate(template, fault)
	}
	if !joins || trigger.Spec.MaxCount == nil {
		return nothing, nil
	}
	g.counting.LockKey(string(trigger.UID))
	// A hashed mutex has no error to return.
	unlock := sync.OnceFunc(func() { _ = g.counting.UnlockKey(string(trigger.UID)) })
	if err := g.checkRoom(ctx, template, trigger); err != nil {
		unlock()
		return nil, err
	}
	return func(context.Context, bool) { unlock() }, nil
}

func checkEvent(template *pullup.ResourceTemplate, trigger *pullup.Trigger) *field.Error {
	// Only a Trigger with no spec has no name to give, and that makes nothing.
	if trigger.Spec.ResourceName == "" {
		return nil
	}
	name, err := triggerevent.Admit(trigger, triggerevent.Raw(template.Spec.Data.Event))
	if err != nil {
		return field.Invalid(field.NewPath("spec", "data", "event"), field.OmitValueType{}, fmt.Sprintf("Trigger %q refuses it: %v", trigger.Name, err))
	}
	if name != template.Name {
		return field.Invalid(field.NewPath("metadata", "name"), template.Name, fmt.Sprintf("Trigger %q gives this event the name %q", trigger.Name, name))
	}
	return nil
}

func (g templateGate) checkRoom(ctx context.Context, template *pullup.ResourceTemplate, trigger *pullup.Trigger) error {
	list, err := g.templates.List(ctx, &metainternal.ListOptions{})
	if err != nil {
		return err
	}
	var others int32
	for _, other := range list.(*pullup.ResourceTemplateList).Items {
		if other.Name != template.Name && triggerevent.TriggerOf(&other) == trigger.Name {
			others++
		}
	}
	if others < *trigger.Spec.MaxCount {
		return nil
	}
	full := fmt.Errorf("there is no room: Trigger %q has a maxCount of %d", trigger.Name, *trigger.Spec.MaxCount)
	refusal := apierrors.NewForbidden(pullup.Resource("resourcetemplates"), template.Name, full)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: triggerevent.CauseMaxCount, Message: full.Error()}}
	return refusal
}

func invalidTemplate(template *pullup.ResourceTemplate, fault *field.Error) error {
	return apierrors.NewInvalid(pullup.SchemeGroupVersion.WithKind("ResourceTemplate").GroupKind(), template.Name, field.ErrorList{fault})
}
