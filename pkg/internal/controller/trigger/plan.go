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

// problem is why a ResourceTemplate is not Ready.
type problem struct {
	reason string
	error
}

func (p problem) Unwrap() error { return p.error }

func problemf(reason, format string, args ...any) error {
	return problem{reason, fmt.Errorf(format, args...)}
}

// wish is one object that the patches ask for.
type wish struct {
	Ref   manifest.Ref
	Patch pullup.TriggerPatch
}

func (w wish) source() manifest.Ref {
	source := w.Ref
	source.Name = w.Patch.SourceName
	return source
}

// state is what a pass has observed. Its methods do no I/O.
type state struct {
	template *pullup.ResourceTemplate
	// trigger is nil for a template that has none.
	trigger *pullup.Trigger
	wishes  []wish
	// live holds the sources and targets that exist, and all else of their kinds that a template of this name controls.
	live map[manifest.ID]seen
}

// plan is what a pass is to do.
type plan struct {
	// inputs is a digest of all that decides what is applied.
	inputs string
	// owners are those of each object. The first is the template, and the rest are its Releases.
	owners []metav1.OwnerReference
	apply  []wish
	prune  []seen
	// foreign are the objects in the way, which are left alone.
	foreign []string
}

// expiry is the zero time for a set that stays.
func (s state) expiry() time.Time {
	if s.trigger == nil || s.trigger.Spec.TTL == nil {
		return time.Time{}
	}
	fired, err := time.Parse(time.RFC3339, s.template.Annotations[pullup.AnnotationFiredAt])
	if err != nil {
		fired = s.template.CreationTimestamp.Time
	}
	if restored, err := time.Parse(time.RFC3339, s.template.Annotations[pullup.AnnotationRestoredAt]); err == nil && restored.After(fired) {
		fired = restored
	}
	return fired.Add(s.trigger.Spec.TTL.Duration)
}

func wishesOf(template *pullup.ResourceTemplate, trigger *pullup.Trigger) ([]wish, error) {
	patches, err := triggerevent.Patches(template, trigger)
	if err != nil {
		return nil, problem{pullup.ReasonInvalidPatch, err}
	}
	var wishes []wish
	for i, patch := range patches {
		ref := manifest.Ref{APIVersion: patch.APIVersion, Kind: patch.Kind, Namespace: template.Namespace, Name: cmp.Or(patch.TargetName, template.Name)}
		if kind := ref.GroupVersionKind(); kind.Version == "" || kind.Kind == "" {
			return nil, problemf(pullup.ReasonInvalidPatch, "spec.patches[%d]: %q and %q are no apiVersion and kind", i, ref.APIVersion, ref.Kind)
		}
		if slices.ContainsFunc(wishes, func(other wish) bool { return other.Ref.ID() == ref.ID() }) {
			return nil, problemf(pullup.ReasonInvalidPatch, "spec.patches[%d]: an earlier patch makes %s too; give one a targetName", i, ref)
		}
		wishes = append(wishes, wish{ref, patch})
	}
	return wishes, nil
}

// decide returns an error if nothing may be done yet.
func (s state) decide() (plan, error) {
	if err := s.obstacle(); err != nil {
		return plan{}, err
	}
	p := plan{owners: []metav1.OwnerReference{*metav1.NewControllerRef(s.template, templateKind)}}
	var sources []string
	var missing bool
	for _, wish := range s.wishes {
		live, exists := s.live[wish.Ref.ID()]
		if exists && !s.owns(live) {
			p.foreign = append(p.foreign, wish.Ref.String())
			continue
		}
		if exists && wish.Ref.Is(releaseKind.GroupKind()) {
			p.owners = append(p.owners, metav1.OwnerReference{APIVersion: wish.Ref.APIVersion, Kind: wish.Ref.Kind, Name: wish.Ref.Name, UID: live.uid})
		}
		missing = missing || !exists
		sources = append(sources, s.live[wish.source().ID()].content)
		p.apply = append(p.apply, wish)
	}
	for _, entry := range s.template.Status.Active {
		if live, exists := s.live[manifest.Ref(entry).ID()]; exists && s.owns(live) && !s.wants(live.ref) {
			p.prune = append(p.prune, live)
		}
	}
	// The annotations are there so that each event, and a request by hand, applies again.
	p.inputs = naming.Digest([]any{p.apply, sources, p.owners, s.template.Annotations})
	if !missing && p.inputs == s.template.Status.AppliedInputs {
		p.apply = nil
	}
	return p, nil
}

// obstacle holds back the whole set: a new preSync hook must not meet the postDelete hook of the last, whatever their names.
func (s state) obstacle() error {
	var going, restored []string
	for _, live := range s.live {
		switch owner := live.template(); {
		case s.owns(live) && live.restored:
			restored = append(restored, live.ref.String())
		case s.owns(live) && live.deleting && s.wants(live.ref),
			owner != nil && owner.Name == s.template.Name && !s.owns(live),
			owner == nil && s.wants(live.ref) && slices.ContainsFunc(live.owners, s.isEarlierRelease):
			going = append(going, live.ref.String())
		}
	}
	slices.Sort(going)
	slices.Sort(restored)
	if len(restored) > 0 {
		return problemf(pullup.ReasonRestored, "nothing is applied while a restore has these suspended: %s", text.List(restored))
	}
	if len(going) > 0 {
		return problemf(pullup.ReasonWaitingForDeletion, "waiting for the deletion of %s", text.List(going))
	}
	return nil
}

// isEarlierRelease is true of an owner that had the name of one of the set's Releases. What it held is about to go.
func (s state) isEarlierRelease(owner metav1.OwnerReference) bool {
	ref := manifest.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.template.Namespace, Name: owner.Name}
	return isKind(owner, releaseKind) && s.wants(ref) && s.live[ref.ID()].uid != owner.UID
}

func (s state) owns(live seen) bool {
	owner := live.template()
	return owner != nil && owner.UID == s.template.UID
}

func (s state) wants(ref manifest.Ref) bool {
	return slices.ContainsFunc(s.wishes, func(wish wish) bool { return wish.Ref.ID() == ref.ID() })
}

// setReady is true if it changed the condition.
func setReady(status *pullup.ResourceTemplateStatus, generation int64, cause problem) bool {
	ready := metav1.Condition{Type: core.ConditionReady, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: pullup.ReasonApplied}
	if cause.error != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, cause.reason, text.Clip(cause.Error())
	}
	status.ObservedGeneration = generation
	return meta.SetStatusCondition(&status.Conditions, ready)
}
