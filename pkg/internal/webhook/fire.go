package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxStoredEvent leaves room for the patches in one of etcd's values.
const maxStoredEvent = 1 << 20

var (
	triggerKind = pullup.SchemeGroupVersion.WithKind("Trigger")
	// contention outlasts the few writes that the controller makes after each event.
	contention = wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.4, Jitter: 0.5}
)

// order is an event that a Trigger has accepted.
type order struct {
	trigger *pullup.Trigger
	action  pullup.Action
	name    string
	event   []byte
}

// fire writes nothing unless every Trigger accepts the event. A write that fails ends it, and the earlier ones stay.
func (r *receiver) fire(ctx context.Context, webhook metav1.Object, spec pullup.WebhookSpec, usual pullup.Action, data []byte) (outcomes []pullup.Outcome, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("webhook %s: %w", klog.KObj(webhook), err)
		}
	}()
	action, err := triggerevent.Action(spec, data, usual)
	if err != nil {
		return nil, err
	}
	var orders []order
	for _, ref := range spec.Triggers {
		next, err := r.prepare(ctx, webhook.GetNamespace(), ref, action, data)
		if err != nil {
			return nil, fmt.Errorf("trigger %s: %w", ref.Name, err)
		}
		if i := slices.IndexFunc(orders, next.clashesWith); i >= 0 {
			return nil, refusal{http.StatusConflict, fmt.Sprintf("Triggers %q and %q both give the name %q", orders[i].trigger.Name, ref.Name, next.name)}
		}
		orders = append(orders, next)
	}
	for _, order := range orders {
		outcome := pullup.Outcome{Namespace: order.trigger.Namespace, Trigger: order.trigger.Name, TriggerUID: order.trigger.UID, Name: order.name}
		if outcome.Result, err = r.write(ctx, order); err != nil {
			outcome.Error = text.Clip(err.Error())
			return append(outcomes, outcome), explainWrite(err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

func (r *receiver) prepare(ctx context.Context, from string, ref pullup.WebhookTrigger, action pullup.Action, data []byte) (order, error) {
	trigger, err := r.api.Triggers(cmp.Or(ref.Namespace, from)).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || err == nil && trigger.DeletionTimestamp != nil:
		return order{}, refusal{http.StatusBadRequest, "Trigger not found"}
	case err != nil:
		return order{}, err
	case trigger.Namespace != from && !slices.Contains(trigger.Spec.WebhookNamespaces, from):
		return order{}, refusal{http.StatusForbidden, fmt.Sprintf("Trigger %s does not list %q in webhookNamespaces", klog.KObj(trigger), from)}
	}
	o := order{trigger: trigger, action: action}
	if o.event, err = triggerevent.Transform(ref.Transform, trigger, data); err != nil {
		return o, err
	}
	if o.name, err = triggerevent.Admit(trigger, o.event); err != nil {
		return o, err
	}
	// Encoding can make an event six times as long as it was sent. Only an absent one cannot be encoded.
	if stored, _ := json.Marshal(json.RawMessage(o.event)); len(stored) > maxStoredEvent && action != pullup.ActionDelete {
		return o, refusal{http.StatusRequestEntityTooLarge, "The event exceeds the 1 MiB that can be stored; a transform can make it smaller"}
	}
	return o, nil
}

func (o order) clashesWith(other order) bool {
	return o.name == other.name && o.trigger.Namespace == other.trigger.Namespace && o.trigger.UID != other.trigger.UID
}

func (r *receiver) write(ctx context.Context, o order) (result pullup.Result, err error) {
	defer r.lock(o.trigger.Namespace + "/" + o.name)()
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err = retry.OnError(contention, raced, func() (err error) {
		result, err = r.tryWrite(ctx, o)
		return err
	})
	return result, err
}

// tryWrite returns the result of a failure with its error.
func (r *receiver) tryWrite(ctx context.Context, o order) (pullup.Result, error) {
	templates := r.api.ResourceTemplates(o.trigger.Namespace)
	current, err := templates.Get(ctx, o.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		current, err = nil, nil
	}
	result := o.resultOn(current)
	if err == nil && current != nil {
		err = o.checkClaim(current)
	}
	if err == nil {
		switch result {
		case pullup.ResultCreated:
			_, err = templates.Create(ctx, o.fill(&pullup.ResourceTemplate{}), metav1.CreateOptions{})
		case pullup.ResultUpdated:
			_, err = templates.Update(ctx, o.fill(current), metav1.UpdateOptions{})
		case pullup.ResultDeleted:
			err = templates.Delete(ctx, o.name, *metav1.NewPreconditionDeleteOptions(string(current.UID)))
		}
	}
	switch {
	case err == nil:
		return result, nil
	case o.action == pullup.ActionDelete:
		return pullup.ResultDeleteFailed, err
	case o.action == pullup.ActionUpdate || result == pullup.ResultUpdated:
		return pullup.ResultUpdateFailed, err
	default:
		return pullup.ResultCreateFailed, err
	}
}

// resultOn says what the order does to a ResourceTemplate, which is nil if there is none.
func (o order) resultOn(current *pullup.ResourceTemplate) pullup.Result {
	switch {
	case current == nil && (o.action == pullup.ActionCreate || o.action == pullup.ActionApply):
		return pullup.ResultCreated
	case current == nil:
		return pullup.ResultNotExist
	case o.action == pullup.ActionCreate:
		return pullup.ResultAlreadyExists
	case o.action == pullup.ActionDelete:
		return pullup.ResultDeleted
	default:
		return pullup.ResultUpdated
	}
}

// checkClaim refuses a ResourceTemplate that is another's, or in which an event would not last. An empty one is anybody's.
func (o order) checkClaim(current *pullup.ResourceTemplate) error {
	owner, of := metav1.GetControllerOfNoCopy(current), triggerevent.TriggerOf(current)
	switch {
	case of != "" && of != o.trigger.Name, of == "" && len(current.Spec.Patches) > 0,
		owner != nil && (owner.Kind != triggerKind.Kind || owner.Name != o.trigger.Name):
		return refusal{http.StatusConflict, fmt.Sprintf("ResourceTemplate %q exists, and is not of Trigger %q", o.name, o.trigger.Name)}
	case o.action != pullup.ActionDelete && (current.DeletionTimestamp != nil || owner != nil && owner.UID != o.trigger.UID):
		return refusal{http.StatusServiceUnavailable, fmt.Sprintf("ResourceTemplate %q is being deleted; send the event again when it has gone", o.name)}
	default:
		return nil
	}
}

func (o order) fill(template *pullup.ResourceTemplate) *pullup.ResourceTemplate {
	template.Name = o.name
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, pullup.AnnotationFiredAt, time.Now().UTC().Format(time.RFC3339Nano))
	if metav1.GetControllerOfNoCopy(template) == nil {
		template.OwnerReferences = append(template.OwnerReferences, *metav1.NewControllerRef(o.trigger, triggerKind))
	}
	template.Spec = pullup.ResourceTemplateSpec{
		TriggerRef: &pullup.ObjectReference{APIVersion: triggerKind.GroupVersion().String(), Kind: triggerKind.Kind, Namespace: o.trigger.Namespace, Name: o.trigger.Name},
		Patches:    o.trigger.Spec.Patches,
	}
	if len(o.event) > 0 {
		template.Spec.Data.Event = &runtime.RawExtension{Raw: o.event}
	}
	return template
}

// explainWrite tells the caller of a Trigger that has no room.
func explainWrite(err error) error {
	if cause, full := apierrors.StatusCause(err, triggerevent.CauseMaxCount); full {
		return refusal{http.StatusTooManyRequests, cause.Message}
	}
	return err
}

func (r *receiver) lock(key string) (unlock func()) {
	r.writing.LockKey(key)
	// A hashed mutex has no error to return.
	return func() { _ = r.writing.UnlockKey(key) }
}
