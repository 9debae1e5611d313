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
	// neverVersion is a resourceVersion that no object has. An apply that states it can create, but not overwrite.
	neverVersion = "1"
)

// retried are the problems whose end no watch would tell of.
var retried = []string{pullup.ReasonFailed, pullup.ReasonCreateFailed, pullup.ReasonPatchFailed, pullup.ReasonDeleteFailed}

// pass is one look at one ResourceTemplate.
type pass struct {
	*reconciler
	state
	status pullup.ResourceTemplateStatus
	target *target.Target
	views  map[schema.GroupKind]*target.View[seen]
}

func (p *pass) run(ctx context.Context) (err error) {
	if name := triggerevent.TriggerOf(p.template); name != "" {
		if p.trigger, err = p.triggerOf(ctx, p.template); err != nil {
			return err
		}
		if p.trigger == nil {
			return p.report(ctx, problemf(pullup.ReasonTriggerNotFound, "there is no Trigger %q", name))
		}
		if expiry := p.expiry(); !expiry.IsZero() && !time.Now().Before(expiry) {
			return p.expire(ctx)
		}
		if err := p.copyPatches(ctx); err != nil {
			return err
		}
	}
	return p.report(ctx, p.converge(ctx))
}

// expire holds only for the version that it was decided from, as an event may have come since.
func (p *pass) expire(ctx context.Context) error {
	err := p.client.Delete(ctx, p.template, client.Preconditions{UID: &p.template.UID, ResourceVersion: &p.template.ResourceVersion})
	if err == nil {
		p.Announce(p.trigger, normal("Expired", "Deleted ResourceTemplate %s, which had no event for %s", p.template.Name, p.trigger.Spec.TTL.Duration))
	}
	return client.IgnoreNotFound(err)
}

func (p *pass) copyPatches(ctx context.Context) error {
	if triggerevent.KeepsOwnPatches(p.template, p.trigger) || equality.Semantic.DeepEqual(p.template.Spec.Patches, p.trigger.Spec.Patches) {
		return nil
	}
	p.template.Spec.Patches, p.template.Spec.TriggerRef.Namespace = p.trigger.DeepCopy().Spec.Patches, p.trigger.Namespace
	err := p.client.Update(ctx, p.template)
	if err == nil {
		p.Announce(p.trigger, normal("Patched", "Copied the patches to ResourceTemplate %s", p.template.Name))
	} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		p.Announce(p.trigger, framework.Event{Type: corev1.EventTypeWarning, Reason: pullup.ReasonPatchFailed, Message: err.Error()})
	}
	return err
}

func (p *pass) converge(ctx context.Context) (err error) {
	if p.wishes, err = wishesOf(p.template, p.trigger); err != nil {
		return err
	}
	if p.target, err = p.Targets.As(identity.OfTrigger(p.trigger, p.Targets.Deployer())); err != nil {
		return err
	}
	if err := p.gather(ctx); err != nil {
		return err
	}
	plan, err := p.decide()
	if err != nil {
		return err
	}
	if err := p.act(ctx, plan); err != nil {
		p.status.AppliedInputs = ""
		return err
	}
	p.status.AppliedInputs, p.status.Active = plan.inputs, nil
	for _, wish := range p.wishes {
		p.status.Active = append(p.status.Active, pullup.ObjectReference(wish.Ref))
	}
	if len(plan.foreign) > 0 {
		return problemf(pullup.ReasonResourceExists, "left alone, as they are not this ResourceTemplate's: %s", text.List(plan.foreign))
	}
	return nil
}

func (p *pass) gather(ctx context.Context) error {
	p.live, p.views = map[manifest.ID]seen{}, map[schema.GroupKind]*target.View[seen]{}
	key := client.ObjectKeyFromObject(p.template)
	p.followers.follow(key, key)
	for _, wish := range p.wishes {
		if namespaced, err := p.target.Namespaced(wish.Ref.GroupVersionKind()); err != nil {
			return err
		} else if !namespaced {
			return problemf(pullup.ReasonInvalidPatch, "a %s is in no namespace, and a Trigger makes objects only in its own", wish.Ref.Kind)
		}
		if err := p.look(ctx, wish.Ref); err != nil {
			return err
		}
		if wish.Patch.SourceName != "" {
			if err := p.look(ctx, wish.source()); err != nil {
				return err
			}
		}
	}
	for _, entry := range p.status.Active {
		if err := p.look(ctx, manifest.Ref(entry)); err != nil && !target.IsAbsent(err) {
			return err
		}
	}
	for _, view := range p.views {
		for _, live := range view.Owned(key) {
			p.live[live.ref.ID()] = live
		}
	}
	return nil
}

// look reads an object from its watch, after it has made sure to hear of the next change.
func (p *pass) look(ctx context.Context, ref manifest.Ref) error {
	key := client.ObjectKeyFromObject(p.template)
	view, err := p.watches.Open(ctx, p.target, key, ref.GroupVersionKind(), key.Namespace)
	if err != nil {
		return err
	}
	p.views[ref.GroupVersionKind().GroupKind()] = view
	p.followers.follow(key, seen{ref: ref}.subject())
	live, exists := view.Get(key.Namespace, ref.Name)
	for exists && p.followers.follow(key, live.subject()) {
		live, exists = view.Get(key.Namespace, ref.Name)
	}
	if exists {
		p.live[ref.ID()] = live
	}
	return nil
}

func (p *pass) act(ctx context.Context, plan plan) error {
	var unchanged []framework.Event
	for _, wish := range plan.apply {
		changed, err := p.apply(ctx, wish, plan.owners)
		if err != nil {
			return err
		}
		if !changed {
			unchanged = append(unchanged, normal("Unchanged", "%s is unchanged", wish.Ref))
		}
	}
	for _, live := range plan.prune {
		if _, err := apply.Delete(ctx, p.target, live.ref, *metav1.NewUIDPreconditions(string(live.uid)), metav1.DeletePropagationBackground); err != nil {
			return problem{pullup.ReasonDeleteFailed, err}
		}
		p.wrote("Deleted", live.ref)
	}
	p.Announce(p.template, unchanged...)
	return nil
}

func (p *pass) apply(ctx context.Context, wish wish, owners []metav1.OwnerReference) (changed bool, err error) {
	var source *unstructured.Unstructured
	if wish.Patch.SourceName != "" {
		if source, err = apply.Get(ctx, p.target, wish.source()); err != nil {
			return false, err
		} else if source == nil {
			return false, problemf(pullup.ReasonSourceNotFound, "there is no %s to copy", wish.source())
		}
	}
	desired, err := wish.build(source, owners)
	if err != nil {
		return false, problem{pullup.ReasonInvalidPatch, err}
	}
	live, exists := p.live[wish.Ref.ID()]
	success, failure := "Patched", pullup.ReasonPatchFailed
	if !exists {
		success, failure = "Created", pullup.ReasonCreateFailed
	}
	if err := p.intend(ctx, wish.Ref, exists); err != nil {
		return false, err
	}
	// Whose the object is was judged from this version.
	desired.SetResourceVersion(cmp.Or(live.version, neverVersion))
	written, err := apply.Plain(ctx, p.target, desired, fieldManager)
	if err != nil {
		return false, problem{failure, err}
	}
	if changed = written.GetResourceVersion() != live.version; changed {
		p.wrote(success, wish.Ref)
		p.views[wish.Ref.GroupVersionKind().GroupKind()].Wrote(written)
	}
	return changed, nil
}

// intend lists an object before it is made. That write is conditional, so nothing is made for a template that is gone.
func (p *pass) intend(ctx context.Context, ref manifest.Ref, exists bool) error {
	if !slices.Contains(p.status.Active, pullup.ObjectReference(ref)) {
		p.status.Active = append(p.status.Active, pullup.ObjectReference(ref))
	} else if exists {
		return nil
	}
	// Should the pass be cut short, the next has to do it all.
	p.status.AppliedInputs = ""
	return p.store(ctx)
}

func (p *pass) wrote(verb string, ref manifest.Ref) {
	p.status.LastUpdateTime = ptr.To(metav1.Now())
	p.Announce(p.template, normal(verb, "%s %s", verb, ref))
}

func (p *pass) store(ctx context.Context) error {
	p.status.DeepCopyInto(&p.template.Status)
	return p.client.Status().Update(ctx, p.template)
}

// report stores the outcome of a pass, and returns an error if only a retry can end its problem.
func (p *pass) report(ctx context.Context, outcome error) error {
	if apierrors.IsConflict(outcome) {
		return outcome
	}
	cause, ok := errors.AsType[problem](outcome)
	if !ok {
		cause = problem{pullup.ReasonFailed, outcome}
	}
	isNews := setReady(&p.status, p.template.Generation, cause)
	p.status.ExpiresAt = nil
	if expiry := p.expiry(); !expiry.IsZero() {
		p.status.ExpiresAt = ptr.To(metav1.NewTime(expiry).Rfc3339Copy())
	}
	if !equality.Semantic.DeepEqual(p.status, p.template.Status) {
		if err := p.store(ctx); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if outcome == nil {
		return nil
	}
	if isNews {
		severity := corev1.EventTypeWarning
		if cause.reason == pullup.ReasonWaitingForDeletion {
			severity = corev1.EventTypeNormal
		}
		p.Announce(p.template, framework.Event{Type: severity, Reason: cause.reason, Message: cause.Error()})
	}
	if slices.Contains(retried, cause.reason) {
		return outcome
	}
	return nil
}

func normal(reason, format string, args ...any) framework.Event {
	return framework.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf(format, args...)}
}
