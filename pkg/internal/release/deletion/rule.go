// Package deletion decides whether convoy may delete an object of a Release, and maintains the lists of deleted objects in the
// Release's status. It does no I/O.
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
	// Annotations are read from the live object.
	Annotations Annotations
	// Policy is the Release's prune policy. It is used only for a prune and for the deletion of the Release.
	Policy core.PrunePolicy
	// OwnedByAnotherRelease means that another Release owns the object.
	OwnedByAnotherRelease bool
	// ContainsObjectsToKeep means that the object is a Namespace or a CRD whose deletion would also delete an
	// object that must be kept.
	ContainsObjectsToKeep bool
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

// Decide decides whether an object may be deleted. All code that deletes an object of a Release calls Decide first.
func Decide(request Request) Decision {
	switch {
	case request.OwnedByAnotherRelease:
		return deny("it belongs to another Release")
	case request.Cause == core.CauseHookStopped && request.Object.IsJobOrPod():
		// A timeout must be able to stop a hook, so no annotation can keep a Job or a Pod running.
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

// decideRemoval handles an object that is pruned, or is deleted together with its Release.
func decideRemoval(request Request, permission Permission, option string) Decision {
	switch {
	case IsExcluded(request.Object, request.Policy):
		return deny("its kind is deleted only if spec.syncPolicy.prune sets includeNamespaces or includeCRDs")
	case request.ContainsObjectsToKeep:
		return deny("deleting it would also delete objects that must be kept")
	case permission == Denied:
		return deny("it has the sync option " + option + "=false")
	default:
		return Decision{Permission: permission}
	}
}

// decideReplacement handles an object that is deleted only to be created again, either immediately or by the next run of a hook.
func decideReplacement(request Request) Decision {
	object, annotations := request.Object, request.Annotations
	switch {
	case object.Is(manifest.Namespace), object.Is(manifest.CRD):
		return deny("deleting a " + object.Kind + " deletes all the objects in it")
	case object.IsJobOrPod():
		// Jobs and Pods contain no data, and creating them again is the only way to run them again.
		return Decision{}
	case annotations.Prune != Allowed || annotations.Delete != Allowed:
		return deny("it is protected by Prune or Delete in its annotation argocd.argoproj.io/sync-options")
	case ContainsData(object) && !hookPolicyRequests(request.Cause, annotations.HookPolicy):
		return deny("deleting a " + object.Kind + " can delete its data")
	default:
		return Decision{}
	}
}

func hookPolicyRequests(cause core.DeletionCause, policy manifest.DeletePolicy) bool {
	return cause == core.CauseHookReplaced && policy.BeforeCreation ||
		cause == core.CauseHookCleanedUp && (policy.OnSuccess || policy.OnFailure)
}

// CheckHookPolicy returns an error if a hook would add a delete policy to an existing PVC or PersistentVolume that is not a hook.
// The policy would delete the volume's data, either right away or in the next sync.
func CheckHookPolicy(object manifest.Ref, liveIsHook bool, hook Annotations) error {
	if liveIsHook || !ContainsData(object) || object.Is(manifest.Namespace) || object.Is(manifest.CRD) || hook.HookPolicy == (manifest.DeletePolicy{}) {
		return nil
	}
	return fmt.Errorf("%s already exists and is not a hook, and the hook's delete policy would delete its data; "+
		"remove the policy, or rename the hook", object)
}

// IsExcluded reports whether the object is a Namespace or a CRD, and the prune policy does not allow deleting
// objects of that kind.
func IsExcluded(object manifest.Ref, policy core.PrunePolicy) bool {
	return object.Is(manifest.CRD) && !policy.IncludeCRDs || object.Is(manifest.Namespace) && !policy.IncludeNamespaces
}

// ContainsData reports whether the object contains data or other objects, which creating the object again would not restore.
func ContainsData(object manifest.Ref) bool {
	return slices.ContainsFunc(manifest.KindsWithData, object.Is)
}
