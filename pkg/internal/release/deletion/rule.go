// Package deletion holds the one rule that says whether convoy may delete an object of a Release, and the record of what
// it has deleted. It does no I/O.
package deletion

import (
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Request asks whether one object may be deleted.
type Request struct {
	Cause  core.DeletionCause
	Object manifest.Ref
	// Annotations are those of the live object.
	Annotations Annotations
	// Policy is the Release's prune policy. Only a prune and the Release's deletion read it.
	Policy core.PrunePolicy
	// OfAnotherRelease is true if another Release owns the object.
	OfAnotherRelease bool
	// HoldsObjectsThatStay is true for a Namespace or a CRD whose deletion would also delete an object that must stay.
	HoldsObjectsThatStay bool
}

// Decision is the answer to a Request.
type Decision struct {
	Permission Permission
	// Reason completes the sentence "The object is not deleted because ...". It is set only if the deletion is denied.
	Reason string
}

func deny(reason string) Decision {
	return Decision{Permission: Denied, Reason: reason}
}

// Decide says whether an object may be deleted. Every path that deletes a Release's objects asks it first.
func Decide(request Request) Decision {
	switch {
	case request.OfAnotherRelease:
		return deny("it belongs to another Release")
	case request.Cause == core.CauseHookStopped && request.Object.IsJobOrPod():
		// A timeout has to end a Pod, and an annotation must not keep a workload running.
		return Decision{}
	case request.Annotations.Keep:
		return deny("it is annotated helm.sh/resource-policy: keep")
	case request.Cause == core.CausePruned:
		return decideRemoval(request, request.Annotations.Prune, "Prune")
	case request.Cause == core.CauseReleaseDeleted:
		return decideRemoval(request, request.Annotations.Delete, "Delete")
	default:
		return decideReplacement(request)
	}
}

// decideRemoval decides about an object that its Release no longer wants.
func decideRemoval(request Request, permission Permission, option string) Decision {
	switch {
	case IsExcluded(request.Object, request.Policy):
		return deny("syncPolicy.prune does not include its kind")
	case request.HoldsObjectsThatStay:
		return deny("it holds objects that must stay")
	case permission == Denied:
		return deny("it has the sync option " + option + "=false")
	default:
		return Decision{Permission: permission}
	}
}

// decideReplacement decides about an object that is deleted only so that it can be created again, now or by a hook's next run.
func decideReplacement(request Request) Decision {
	object, annotations := request.Object, request.Annotations
	switch {
	case object.Is(manifest.Namespace), object.Is(manifest.CRD):
		return deny("deleting a " + object.Kind + " deletes all the objects in it")
	case object.IsJobOrPod():
		// These hold no data, and cannot run again in any other way.
		return Decision{}
	case annotations.Prune != Allowed || annotations.Delete != Allowed:
		return deny("its sync option Prune or Delete protects it")
	case HoldsData(object) && !hookPolicyAsksFor(request.Cause, annotations.HookPolicy):
		return deny("deleting a " + object.Kind + " can delete its data")
	default:
		return Decision{}
	}
}

func hookPolicyAsksFor(cause core.DeletionCause, policy manifest.DeletePolicy) bool {
	return cause == core.CauseHookReplaced && policy.BeforeCreation ||
		cause == core.CauseHookCleanedUp && (policy.OnSuccess || policy.OnFailure)
}

// CheckHookPolicy returns an error if a hook would write a delete policy on a live PVC or PersistentVolume that is not a hook.
// Its data would be deleted a moment later, or in the next sync.
func CheckHookPolicy(object manifest.Ref, liveIsHook bool, hook Annotations) error {
	if liveIsHook || !HoldsData(object) || object.Is(manifest.Namespace) || object.Is(manifest.CRD) || hook.HookPolicy == (manifest.DeletePolicy{}) {
		return nil
	}
	return fmt.Errorf("%s already exists and is not a hook, so it is not given the hook's delete policy; remove the policy, or rename the hook", object)
}

// IsExcluded reports whether an object is a Namespace or a CRD that the prune policy leaves alone, whatever its state.
func IsExcluded(object manifest.Ref, policy core.PrunePolicy) bool {
	return object.Is(manifest.CRD) && !policy.IncludeCRDs || object.Is(manifest.Namespace) && !policy.IncludeNamespaces
}

// HoldsData reports whether an object holds data or other objects, which creating it again would not bring back.
func HoldsData(object manifest.Ref) bool {
	return slices.ContainsFunc(manifest.Irreplaceable, object.Is)
}
