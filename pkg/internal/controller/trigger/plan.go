package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// notReadyError is an error together with the reason to report in the ResourceTemplate's Ready condition.
type notReadyError struct {
	reason string
	error
}

func (e notReadyError) Unwrap() error { return e.error }

func notReadyErrorf(reason, format string, args ...any) error {
	return notReadyError{reason, fmt.Errorf(format, args...)}
}

// desiredObject is an object that a patch describes. Its JSON encoding is an input of the digest in status.appliedInputs,
// so renaming a field would make the controller apply all objects again.
type desiredObject struct {
	Ref   manifest.Ref
	Patch pullup.TriggerPatch
}

func (d desiredObject) source() manifest.Ref {
	source := d.Ref
	source.Name = d.Patch.SourceName
	return source
}

// state is what a reconcile has observed. Its methods do no I/O.
type state struct {
	template *pullup.ResourceTemplate
	// trigger is nil if the ResourceTemplate has no Trigger.
	trigger *pullup.Trigger
	desired []desiredObject
	// live contains the source objects and desired objects that exist. It also contains every other object of the same kinds
	// that is controlled by a ResourceTemplate with this name, including an earlier ResourceTemplate.
	live map[manifest.ID]observation
}

// plan lists the changes that a reconcile will make.
type plan struct {
	// inputs is a digest of everything that determines the applied objects.
	inputs string
	// owners are the owner references for the objects: first the ResourceTemplate, then each of its Releases.
	owners []metav1.OwnerReference
	apply  []desiredObject
	prune  []observation
	// notOwned names the desired objects that already exist and belong to someone else. They are not changed.
	notOwned []string
}

// expiry returns the time when the ResourceTemplate's ttl ends, or the zero time if it does not expire.
func (s state) expiry() time.Time {
	if s.trigger == nil || s.trigger.Spec.TTL == nil {
		return time.Time{}
	}
	lastEvent, err := time.Parse(time.RFC3339, s.template.Annotations[pullup.AnnotationFiredAt])
	if err != nil {
		lastEvent = s.template.CreationTimestamp.Time
	}
	if restored, err := time.Parse(time.RFC3339, s.template.Annotations[pullup.AnnotationRestoredAt]); err == nil && restored.After(lastEvent) {
		lastEvent = restored
	}
	return lastEvent.Add(s.trigger.Spec.TTL.Duration)
}

func desiredObjects(template *pullup.ResourceTemplate, trigger *pullup.Trigger) ([]desiredObject, error) {
	patches, err := triggerevent.Patches(template, trigger)
	if err != nil {
		return nil, notReadyError{pullup.ReasonInvalidPatch, err}
	}
	var objects []desiredObject
	for i, patch := range patches {
		ref := manifest.Ref{APIVersion: patch.APIVersion, Kind: patch.Kind, Namespace: template.Namespace, Name: cmp.Or(patch.TargetName, template.Name)}
		if kind := ref.GroupVersionKind(); kind.Version == "" || kind.Kind == "" {
			return nil, notReadyErrorf(pullup.ReasonInvalidPatch, "spec.patches[%d]: apiVersion %q or kind %q is not valid", i, ref.APIVersion, ref.Kind)
		}
		if slices.ContainsFunc(objects, func(other desiredObject) bool { return other.Ref.ID() == ref.ID() }) {
			return nil, notReadyErrorf(pullup.ReasonInvalidPatch, "spec.patches[%d]: an earlier patch also creates %s; set a different targetName in one of them", i, ref)
		}
		objects = append(objects, desiredObject{ref, patch})
	}
	return objects, nil
}

// decide returns the plan for the observed state. It returns an error if no object may be changed yet.
func (s state) decide() (plan, error) {
	if err := s.checkBlocked(); err != nil {
		return plan{}, err
	}
	p := plan{owners: []metav1.OwnerReference{*metav1.NewControllerRef(s.template, templateKind)}}
	var sources []string
	var missing bool
	for _, desired := range s.desired {
		live, exists := s.live[desired.Ref.ID()]
		if exists && !s.owns(live) {
			p.notOwned = append(p.notOwned, desired.Ref.String())
			continue
		}
		if exists && desired.Ref.Is(releaseKind.GroupKind()) {
			p.owners = append(p.owners, metav1.OwnerReference{APIVersion: desired.Ref.APIVersion, Kind: desired.Ref.Kind, Name: desired.Ref.Name, UID: live.uid})
		}
		missing = missing || !exists
		sources = append(sources, s.live[desired.source().ID()].contentVersion)
		p.apply = append(p.apply, desired)
	}
	for _, entry := range s.template.Status.Active {
		if live, exists := s.live[manifest.Ref(entry).ID()]; exists && s.owns(live) && !s.isDesired(live.ref) {
			p.prune = append(p.prune, live)
		}
	}
	// The digest includes the annotations, so that each new event and each manual reconcile request applies the objects again.
	p.inputs = naming.Digest([]any{p.apply, sources, p.owners, s.template.Annotations})
	if !missing && p.inputs == s.template.Status.AppliedInputs {
		p.apply = nil
	}
	return p, nil
}

// checkBlocked returns an error if no object may be applied yet: a restore has suspended one of the Releases, or earlier objects
// are still terminating. All objects wait, even those with other names, because the preSync hook of a new Release must not run at
// the same time as the postDelete hook of the previous Release.
func (s state) checkBlocked() error {
	var terminating, restored []string
	for _, live := range s.live {
		switch owner := live.templateOwner(); {
		case s.owns(live) && live.restored:
			restored = append(restored, live.ref.String())
		case s.owns(live) && live.deleting && s.isDesired(live.ref),
			owner != nil && owner.Name == s.template.Name && !s.owns(live),
			owner == nil && s.isDesired(live.ref) && slices.ContainsFunc(live.owners, s.isReplacedRelease):
			terminating = append(terminating, live.ref.String())
		}
	}
	slices.Sort(terminating)
	slices.Sort(restored)
	if len(restored) > 0 {
		return notReadyErrorf(pullup.ReasonRestored,
			"a restore suspended these Releases; nothing is applied until you resume them with kubectl convoy release resume: %s", text.List(restored))
	}
	if len(terminating) > 0 {
		return notReadyErrorf(pullup.ReasonWaitingForDeletion, "waiting for the deletion of %s", text.List(terminating))
	}
	return nil
}

// isReplacedRelease reports whether the owner is a deleted Release that had the same name as one of the desired Releases. The
// garbage collector is about to delete the objects of such an owner.
func (s state) isReplacedRelease(owner metav1.OwnerReference) bool {
	ref := manifest.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.template.Namespace, Name: owner.Name}
	return isKind(owner, releaseKind) && s.isDesired(ref) && s.live[ref.ID()].uid != owner.UID
}

func (s state) owns(live observation) bool {
	owner := live.templateOwner()
	return owner != nil && owner.UID == s.template.UID
}

func (s state) isDesired(ref manifest.Ref) bool {
	return slices.ContainsFunc(s.desired, func(desired desiredObject) bool { return desired.Ref.ID() == ref.ID() })
}

// setReady sets the Ready condition and observedGeneration, and reports whether the condition changed.
func setReady(status *pullup.ResourceTemplateStatus, generation int64, cause notReadyError) bool {
	ready := metav1.Condition{Type: core.ConditionReady, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: pullup.ReasonApplied}
	if cause.error != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, cause.reason, text.Truncate(cause.Error())
	}
	status.ObservedGeneration = generation
	return meta.SetStatusCondition(&status.Conditions, ready)
}
