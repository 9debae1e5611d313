package syncplan

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// removal is a live object that the deletion rule allows to be deleted.
type removal struct {
	manifest.Placed
	cause         core.DeletionCause
	needsApproval bool
}

func (p *planner) deletionOf(object removal) core.ObjectDeletion {
	return deletion.NewEntry(object.Ref, p.Live[object.Ref].UID, object.cause)
}

// deletable returns those of the objects that exist, still belong to the Release, and may be deleted for this cause.
func (p *planner) deletable(objects []manifest.Placed, cause core.DeletionCause) (removals []removal) {
	for _, object := range objects {
		if !p.Live[object.Ref].Found {
			continue
		}
		request := p.deletionRequest(object.Ref, cause)
		request.ContainsObjectsToKeep = p.containsObjectsThatStay(object, cause) || p.otherReleases().InUse.Has(object.ID())
		if permission := deletion.Decide(request).Permission; permission != deletion.Denied {
			removals = append(removals, removal{object, cause, permission == deletion.NeedsApproval})
		}
	}
	return removals
}

func (p *planner) deletionRequest(ref manifest.Ref, cause core.DeletionCause) deletion.Request {
	_, hasNewOwner := p.otherReleases().NewOwners[ref.ID()]
	if shared := p.Live[ref].Shared; shared != nil && shared.InUse {
		hasNewOwner = true
	}
	return deletion.Request{
		Cause: cause, Object: ref, Annotations: p.Live[ref].Annotations, Policy: p.Release.Spec.SyncPolicy.Prune, OwnedByAnotherRelease: hasNewOwner,
	}
}

// containsObjectsThatStay reports whether an object is a Namespace or a CRD whose deletion would also delete an object of
// this Release that must stay.
func (p *planner) containsObjectsThatStay(container manifest.Placed, cause core.DeletionCause) bool {
	if !container.Tier.IsNamespaceOrCRD() {
		return false
	}
	contains := func(ref manifest.Ref) bool {
		return container.Is(manifest.Namespace) && container.Name == ref.Namespace || container.Is(manifest.CRD) && container.Name == p.Live[ref].Resource
	}
	for ref, live := range p.Live {
		if live.Found && contains(ref) && deletion.Decide(p.deletionRequest(ref, cause)).Permission == deletion.Denied {
			return true
		}
	}
	return cause != core.CauseReleaseDeleted && (p.isOwnNamespace(container.Ref) ||
		slices.ContainsFunc(p.Content.Objects(), func(object manifest.Object) bool { return contains(object.Ref) }) ||
		slices.ContainsFunc(p.Content.Render.Hooks, func(hook manifest.Hook) bool { return contains(hook.Ref) }))
}

// isOwnNamespace reports whether an object is the Namespace that contains the Release itself.
func (p *planner) isOwnNamespace(ref manifest.Ref) bool {
	return ref.Is(manifest.Namespace) && ref.Name == p.Release.Namespace
}

// isExcluded reports whether an object is a Namespace or a CRD that the prune policy never deletes.
func (p *planner) isExcluded(ref manifest.Ref) bool {
	return deletion.IsExcluded(ref, p.Release.Spec.SyncPolicy.Prune)
}

// firstWatchError returns the error of the first object that may have to be deleted, but cannot be watched.
func (p *planner) firstWatchError(objects []manifest.Placed) *Failure {
	for _, object := range objects {
		if failure := p.Live[object.Ref].Error; failure != nil && !p.isExcluded(object.Ref) {
			return failure
		}
	}
	return nil
}
