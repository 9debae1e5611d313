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

// maxStoredEventBytes leaves room for the patches within etcd's size limit for one object.
const maxStoredEventBytes = 1 << 20

var (
	triggerKind = pullup.SchemeGroupVersion.WithKind("Trigger")
	// conflictBackoff retries for long enough to outlast the few writes that the trigger controller makes after each event.
	conflictBackoff = wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.4, Jitter: 0.5}
)

// writeRequest is the write to a ResourceTemplate for an event that a Trigger has accepted.
type writeRequest struct {
	trigger *pullup.Trigger
	action  pullup.Action
	name    string
	event   []byte
	// order is nil if the event takes effect in the order of arrival.
	order *eventOrder
}

// incomingEvent is an event that a webhook has accepted.
type incomingEvent struct {
	defaultAction pullup.Action
	data          []byte
	// isPush and position are set only for an event from GitHub.
	isPush   bool
	position *triggerevent.Position
}

// fire sends an event to each Trigger of a webhook. It writes nothing unless every Trigger accepts the event. It stops at the
// first write that fails, and does not undo the earlier writes.
func (r *receiver) fire(ctx context.Context, webhook metav1.Object, spec pullup.WebhookSpec, in incomingEvent) (outcomes []pullup.Outcome, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("webhook %s: %w", klog.KObj(webhook), err)
		}
	}()
	action, err := triggerevent.Action(spec, in.data, in.defaultAction)
	if err != nil {
		return nil, err
	}
	var requests []writeRequest
	for _, ref := range spec.Triggers {
		next, err := r.prepare(ctx, webhook.GetNamespace(), ref, action, in)
		if err != nil {
			return nil, fmt.Errorf("trigger %s: %w", ref.Name, err)
		}
		if i := slices.IndexFunc(requests, next.conflictsWith); i >= 0 {
			return nil, httpError{http.StatusConflict, fmt.Sprintf(
				"Triggers %q and %q both produce the ResourceTemplate name %q; change spec.resourceName in one of them",
				requests[i].trigger.Name, ref.Name, next.name)}
		}
		if in.position != nil {
			next.order = &eventOrder{webhook, *in.position}
			next.order.position.ResourceTemplate, next.order.position.Action = next.trigger.Namespace+"/"+next.name, action
		}
		requests = append(requests, next)
	}
	write := r.write
	if in.position != nil {
		write = r.writeInOrder
	}
	for _, req := range requests {
		outcome := pullup.Outcome{Namespace: req.trigger.Namespace, Trigger: req.trigger.Name, TriggerUID: req.trigger.UID, Name: req.name}
		if outcome.Result, err = write(ctx, req); err != nil {
			outcome.Error = text.Truncate(err.Error())
			return append(outcomes, outcome), translateWriteError(err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

func (r *receiver) prepare(ctx context.Context, webhookNamespace string, ref pullup.WebhookTrigger, action pullup.Action, in incomingEvent) (writeRequest, error) {
	trigger, err := r.api.Triggers(cmp.Or(ref.Namespace, webhookNamespace)).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || err == nil && trigger.DeletionTimestamp != nil:
		return writeRequest{}, httpError{http.StatusBadRequest, "Trigger not found"}
	case err != nil:
		return writeRequest{}, err
	case trigger.Namespace != webhookNamespace && !slices.Contains(trigger.Spec.WebhookNamespaces, webhookNamespace):
		return writeRequest{}, httpError{http.StatusForbidden, fmt.Sprintf("Trigger %s does not list %q in webhookNamespaces", klog.KObj(trigger), webhookNamespace)}
	}
	req := writeRequest{trigger: trigger, action: action}
	if req.event, err = triggerevent.Transform(ref.Transform, trigger, in.data); err != nil {
		return req, err
	}
	if in.isPush && ref.Transform == nil && req.isTooLarge() {
		if req.event, err = triggerevent.WithoutCommitLists(req.event); err != nil {
			return req, err
		}
	}
	if req.name, err = triggerevent.Admit(trigger, req.event); err != nil {
		return req, err
	}
	if req.isTooLarge() {
		return req, httpError{http.StatusRequestEntityTooLarge, "The event exceeds the storage limit of 1 MiB; add a transform to the webhook's triggers to make it smaller"}
	}
	return req, nil
}

// isTooLarge reports whether the event has to be stored, and exceeds the limit.
func (req writeRequest) isTooLarge() bool {
	// JSON escaping can make the stored event six times as large as the request. Marshal fails only for an empty event, which
	// is within the limit.
	stored, _ := json.Marshal(json.RawMessage(req.event))
	return len(stored) > maxStoredEventBytes && req.action != pullup.ActionDelete
}

func (req writeRequest) conflictsWith(other writeRequest) bool {
	return req.name == other.name && req.trigger.Namespace == other.trigger.Namespace && req.trigger.UID != other.trigger.UID
}

func (r *receiver) write(ctx context.Context, req writeRequest) (result pullup.Result, err error) {
	defer r.lock(req.trigger.Namespace + "/" + req.name)()
	isRace := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err = retry.OnError(conflictBackoff, isRace, func() (err error) {
		result, err = r.tryWrite(ctx, req)
		return err
	})
	return result, err
}

// tryWrite makes one attempt at the write. If the attempt fails, it returns CreateFailed, UpdateFailed or DeleteFailed with the
// error.
func (r *receiver) tryWrite(ctx context.Context, req writeRequest) (pullup.Result, error) {
	templates := r.api.ResourceTemplates(req.trigger.Namespace)
	current, err := templates.Get(ctx, req.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		current, err = nil, nil
	}
	result := req.expectedResult(current)
	if err == nil && req.order != nil {
		var newer *pullup.LatestEvent
		if newer, err = r.newerEvent(ctx, req.order); isSupersededBy(newer, result) {
			return pullup.ResultOutdated, nil
		}
	}
	if err == nil && current != nil {
		err = req.checkWritable(current)
	}
	if err == nil {
		switch result {
		case pullup.ResultCreated:
			_, err = templates.Create(ctx, req.populate(&pullup.ResourceTemplate{}), metav1.CreateOptions{})
		case pullup.ResultUpdated:
			_, err = templates.Update(ctx, req.populate(current), metav1.UpdateOptions{})
		case pullup.ResultDeleted:
			options := metav1.NewPreconditionDeleteOptions(string(current.UID))
			if req.order != nil {
				options.Preconditions.ResourceVersion = &current.ResourceVersion
			}
			err = templates.Delete(ctx, req.name, *options)
		}
	}
	if err != nil {
		return req.failedResult(result), err
	}
	return result, nil
}

// failedResult returns the result of a write that has failed. The expected result is empty if it is not known yet.
func (req writeRequest) failedResult(expected pullup.Result) pullup.Result {
	switch {
	case req.action == pullup.ActionDelete:
		return pullup.ResultDeleteFailed
	case req.action == pullup.ActionUpdate || expected == pullup.ResultUpdated:
		return pullup.ResultUpdateFailed
	default:
		return pullup.ResultCreateFailed
	}
}

// expectedResult returns the result that the write has if it succeeds. The argument current is nil if the ResourceTemplate
// does not exist.
func (req writeRequest) expectedResult(current *pullup.ResourceTemplate) pullup.Result {
	switch {
	case current == nil && (req.action == pullup.ActionCreate || req.action == pullup.ActionApply):
		return pullup.ResultCreated
	case current == nil:
		return pullup.ResultNotExist
	case req.action == pullup.ActionCreate:
		return pullup.ResultAlreadyExists
	case req.action == pullup.ActionDelete:
		return pullup.ResultDeleted
	default:
		return pullup.ResultUpdated
	}
}

// checkWritable returns an error if an existing ResourceTemplate belongs to someone else, or if it is about to be deleted, which
// would lose the event. Any Trigger may take over a ResourceTemplate that has no Trigger, no patches and no controller.
func (req writeRequest) checkWritable(current *pullup.ResourceTemplate) error {
	owner, triggerName := metav1.GetControllerOfNoCopy(current), triggerevent.TriggerName(current)
	switch {
	case triggerName != "" && triggerName != req.trigger.Name, triggerName == "" && len(current.Spec.Patches) > 0,
		owner != nil && (owner.Kind != triggerKind.Kind || owner.Name != req.trigger.Name):
		return httpError{http.StatusConflict, fmt.Sprintf("ResourceTemplate %q already exists and does not belong to Trigger %q", req.name, req.trigger.Name)}
	case req.action != pullup.ActionDelete && (current.DeletionTimestamp != nil || owner != nil && owner.UID != req.trigger.UID):
		return httpError{http.StatusServiceUnavailable, fmt.Sprintf("ResourceTemplate %q is being deleted; send the event again after the deletion has finished", req.name)}
	default:
		return nil
	}
}

func (req writeRequest) populate(template *pullup.ResourceTemplate) *pullup.ResourceTemplate {
	template.Name = req.name
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, pullup.AnnotationFiredAt, time.Now().UTC().Format(time.RFC3339Nano))
	if metav1.GetControllerOfNoCopy(template) == nil {
		template.OwnerReferences = append(template.OwnerReferences, *metav1.NewControllerRef(req.trigger, triggerKind))
	}
	template.Spec = pullup.ResourceTemplateSpec{
		TriggerRef: &pullup.ObjectReference{APIVersion: triggerKind.GroupVersion().String(), Kind: triggerKind.Kind, Namespace: req.trigger.Namespace, Name: req.trigger.Name},
		Patches:    req.trigger.Spec.Patches,
	}
	if len(req.event) > 0 {
		template.Spec.Data.Event = &runtime.RawExtension{Raw: req.event}
	}
	return template
}

// translateWriteError turns the API server's error for an exceeded maxCount into a 429 response, and returns other errors
// unchanged.
func translateWriteError(err error) error {
	if cause, found := apierrors.StatusCause(err, triggerevent.CauseMaxCount); found {
		return httpError{http.StatusTooManyRequests, cause.Message}
	}
	return err
}

func (r *receiver) lock(key string) (unlock func()) {
	r.writeLocks.LockKey(key)
	// UnlockKey of a hashed mutex never returns an error.
	return func() { _ = r.writeLocks.UnlockKey(key) }
}
