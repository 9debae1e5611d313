package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	fieldManager = "convoy-trigger"
	// createOnlyResourceVersion is a resourceVersion that no object has. A server-side apply with this version can create an
	// object, but fails with a conflict if the object already exists.
	createOnlyResourceVersion = "1"
)

// retriedReasons are the reasons for which a reconcile is retried with backoff, because no watch would report that the cause has
// been fixed.
var retriedReasons = []string{pullup.ReasonFailed, pullup.ReasonCreateFailed, pullup.ReasonPatchFailed, pullup.ReasonDeleteFailed}

// reconciliation contains the state of one reconcile of one ResourceTemplate.
type reconciliation struct {
	*reconciler
	state
	status pullup.ResourceTemplateStatus
	target *target.Target
	views  map[schema.GroupKind]*target.View[observation]
}

func (rec *reconciliation) run(ctx context.Context) (err error) {
	if name := triggerevent.TriggerName(rec.template); name != "" {
		if rec.trigger, err = rec.getTrigger(ctx, rec.template); err != nil {
			return err
		}
		if rec.trigger == nil {
			return rec.reportResult(ctx, notReadyErrorf(pullup.ReasonTriggerNotFound,
				"Trigger %s/%s does not exist; create it, or delete this ResourceTemplate", rec.template.Namespace, name))
		}
		if expiry := rec.expiry(); !expiry.IsZero() && !time.Now().Before(expiry) {
			return rec.expire(ctx)
		}
		if err := rec.copyPatches(ctx); err != nil {
			return err
		}
	}
	return rec.reportResult(ctx, rec.syncObjects(ctx))
}

// expire deletes a ResourceTemplate whose ttl has passed. The delete is conditional on the resourceVersion, because a new event
// may have arrived since the ResourceTemplate was read.
func (rec *reconciliation) expire(ctx context.Context) error {
	err := rec.client.Delete(ctx, rec.template, client.Preconditions{UID: &rec.template.UID, ResourceVersion: &rec.template.ResourceVersion})
	if err == nil {
		rec.RecordEvents(rec.trigger, normalEvent("Expired", "Deleted ResourceTemplate %s because it received no event within the ttl of %s",
			rec.template.Name, rec.trigger.Spec.TTL.Duration))
	}
	return client.IgnoreNotFound(err)
}

func (rec *reconciliation) copyPatches(ctx context.Context) error {
	if triggerevent.UsesOwnPatches(rec.template, rec.trigger) || equality.Semantic.DeepEqual(rec.template.Spec.Patches, rec.trigger.Spec.Patches) {
		return nil
	}
	rec.template.Spec.Patches, rec.template.Spec.TriggerRef.Namespace = rec.trigger.DeepCopy().Spec.Patches, rec.trigger.Namespace
	err := rec.client.Update(ctx, rec.template)
	if err == nil {
		rec.RecordEvents(rec.trigger, normalEvent("Patched", "Copied the patches to ResourceTemplate %s", rec.template.Name))
	} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		rec.RecordEvents(rec.trigger, framework.Event{
			Type: corev1.EventTypeWarning, Reason: pullup.ReasonPatchFailed,
			Message: fmt.Sprintf("Failed to copy the patches to ResourceTemplate %s: %v", rec.template.Name, err),
		})
	}
	return err
}

func (rec *reconciliation) syncObjects(ctx context.Context) (err error) {
	if rec.desired, err = desiredObjects(rec.template, rec.trigger); err != nil {
		return err
	}
	if rec.target, err = rec.Targets.ForServiceAccount(identity.ServiceAccountOfTrigger(rec.trigger, rec.Targets.Deployer())); err != nil {
		return err
	}
	if err := rec.readLiveObjects(ctx); err != nil {
		return err
	}
	plan, err := rec.decide()
	if err != nil {
		return err
	}
	if err := rec.executePlan(ctx, plan); err != nil {
		rec.status.AppliedInputs = ""
		return err
	}
	rec.status.AppliedInputs, rec.status.Active = plan.inputs, nil
	for _, desired := range rec.desired {
		rec.status.Active = append(rec.status.Active, pullup.ObjectReference(desired.Ref))
	}
	if len(plan.notOwned) > 0 {
		return notReadyErrorf(pullup.ReasonResourceExists,
			"skipped objects that already exist and do not belong to this ResourceTemplate (delete them, or set another targetName): %s", text.List(plan.notOwned))
	}
	return nil
}

func (rec *reconciliation) readLiveObjects(ctx context.Context) error {
	rec.live, rec.views = map[manifest.ID]observation{}, map[schema.GroupKind]*target.View[observation]{}
	key := client.ObjectKeyFromObject(rec.template)
	rec.subscriptions.subscribe(key, key)
	for _, desired := range rec.desired {
		if namespaced, err := rec.target.Namespaced(desired.Ref.GroupVersionKind()); err != nil {
			return err
		} else if !namespaced {
			return notReadyErrorf(pullup.ReasonInvalidPatch, "%s is a cluster-scoped kind, but a Trigger can create objects only in its own namespace", desired.Ref.Kind)
		}
		if err := rec.readObject(ctx, desired.Ref); err != nil {
			return err
		}
		if desired.Patch.SourceName != "" {
			if err := rec.readObject(ctx, desired.source()); err != nil {
				return err
			}
		}
	}
	for _, entry := range rec.status.Active {
		if err := rec.readObject(ctx, manifest.Ref(entry)); err != nil && !target.IsAbsent(err) {
			return err
		}
	}
	for _, view := range rec.views {
		for _, live := range view.Owned(key) {
			rec.live[live.ref.ID()] = live
		}
	}
	return nil
}

// readObject reads an object from the watch cache into rec.live. It subscribes to the object's changes before it reads, so that
// no change is missed. An object's notification key depends on its owner, so readObject reads again after each new subscription.
func (rec *reconciliation) readObject(ctx context.Context, ref manifest.Ref) error {
	key := client.ObjectKeyFromObject(rec.template)
	view, err := rec.watches.Open(ctx, rec.target, key, ref.GroupVersionKind(), key.Namespace)
	if err != nil {
		return err
	}
	rec.views[ref.GroupVersionKind().GroupKind()] = view
	rec.subscriptions.subscribe(key, observation{ref: ref}.notificationKey())
	live, exists := view.Get(key.Namespace, ref.Name)
	for exists && rec.subscriptions.subscribe(key, live.notificationKey()) {
		live, exists = view.Get(key.Namespace, ref.Name)
	}
	if exists {
		rec.live[ref.ID()] = live
	}
	return nil
}

func (rec *reconciliation) executePlan(ctx context.Context, plan plan) error {
	var unchanged []framework.Event
	for _, desired := range plan.apply {
		changed, err := rec.apply(ctx, desired, plan.owners)
		if err != nil {
			return err
		}
		if !changed {
			unchanged = append(unchanged, normalEvent("Unchanged", "%s is unchanged", desired.Ref))
		}
	}
	for _, live := range plan.prune {
		if _, err := apply.Delete(ctx, rec.target, live.ref, *metav1.NewUIDPreconditions(string(live.uid)), metav1.DeletePropagationBackground); err != nil {
			return notReadyError{pullup.ReasonDeleteFailed, err}
		}
		rec.recordWrite("Deleted", live.ref)
	}
	rec.RecordEvents(rec.template, unchanged...)
	return nil
}

func (rec *reconciliation) apply(ctx context.Context, desired desiredObject, owners []metav1.OwnerReference) (changed bool, err error) {
	var source *unstructured.Unstructured
	if desired.Patch.SourceName != "" {
		if source, err = apply.Get(ctx, rec.target, desired.source()); err != nil {
			return false, err
		} else if source == nil {
			return false, notReadyErrorf(pullup.ReasonSourceNotFound,
				"cannot copy %s because it does not exist; create it, or change sourceName in the patch", desired.source())
		}
	}
	obj, err := desired.build(source, owners)
	if err != nil {
		return false, notReadyError{pullup.ReasonInvalidPatch, err}
	}
	live, exists := rec.live[desired.Ref.ID()]
	success, failure := "Patched", pullup.ReasonPatchFailed
	if !exists {
		success, failure = "Created", pullup.ReasonCreateFailed
	}
	if err := rec.addToActive(ctx, desired.Ref, exists); err != nil {
		return false, err
	}
	// The ownership check used this version of the object, so the apply must fail if the object has changed since.
	obj.SetResourceVersion(cmp.Or(live.version, createOnlyResourceVersion))
	written, err := apply.Standalone(ctx, rec.target, obj, fieldManager)
	if err != nil {
		return false, notReadyError{failure, explainOwnerError(desired.Ref, err)}
	}
	if changed = written.GetResourceVersion() != live.version; changed {
		rec.recordWrite(success, desired.Ref)
		rec.views[desired.Ref.GroupVersionKind().GroupKind()].RecordWrite(written)
	}
	return changed, nil
}

// addToActive adds an object to status.active, and writes the status before the object is created. That write is conditional on
// the resourceVersion, so no object is created for a ResourceTemplate that has been deleted.
func (rec *reconciliation) addToActive(ctx context.Context, ref manifest.Ref, exists bool) error {
	if !slices.Contains(rec.status.Active, pullup.ObjectReference(ref)) {
		rec.status.Active = append(rec.status.Active, pullup.ObjectReference(ref))
	} else if exists {
		return nil
	}
	// If this reconcile is interrupted, the next one must apply all objects again.
	rec.status.AppliedInputs = ""
	return rec.updateStatus(ctx)
}

func (rec *reconciliation) recordWrite(verb string, ref manifest.Ref) {
	rec.status.LastUpdateTime = ptr.To(metav1.Now())
	rec.RecordEvents(rec.template, normalEvent(verb, "%s %s", verb, ref))
}

func (rec *reconciliation) updateStatus(ctx context.Context) error {
	rec.status.DeepCopyInto(&rec.template.Status)
	return rec.client.Status().Update(ctx, rec.template)
}

// reportResult writes the result of a reconcile to the status, and records an Event for a new failure. It returns an error only
// if the reconcile needs to be retried.
func (rec *reconciliation) reportResult(ctx context.Context, outcome error) error {
	if apierrors.IsConflict(outcome) {
		return outcome
	}
	cause, ok := errors.AsType[notReadyError](outcome)
	if !ok {
		cause = notReadyError{pullup.ReasonFailed, outcome}
	}
	conditionChanged := setReady(&rec.status, rec.template.Generation, cause)
	rec.status.ExpiresAt = nil
	if expiry := rec.expiry(); !expiry.IsZero() {
		rec.status.ExpiresAt = ptr.To(metav1.NewTime(expiry).Rfc3339Copy())
	}
	if !equality.Semantic.DeepEqual(rec.status, rec.template.Status) {
		if err := rec.updateStatus(ctx); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if outcome == nil {
		return nil
	}
	if conditionChanged {
		eventType := corev1.EventTypeWarning
		if cause.reason == pullup.ReasonWaitingForDeletion {
			eventType = corev1.EventTypeNormal
		}
		rec.RecordEvents(rec.template, framework.Event{Type: eventType, Reason: cause.reason, Message: cause.Error()})
	}
	if slices.Contains(retriedReasons, cause.reason) {
		return outcome
	}
	return nil
}

func normalEvent(reason, format string, args ...any) framework.Event {
	return framework.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf(format, args...)}
}
