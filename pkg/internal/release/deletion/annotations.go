package deletion

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Permission says whether an object may be deleted.
type Permission uint8

// The permissions, from the least strict to the strictest.
const (
	Allowed Permission = iota
	NeedsApproval
	Denied
)

// Annotations contains the settings for deletion that an object's Helm and Argo CD annotations specify.
type Annotations struct {
	// Keep means that the object has the annotation helm.sh/resource-policy: keep.
	Keep bool
	// Prune and Delete are the values of the Argo CD sync options with the same names.
	Prune, Delete Permission
	// HookPolicy is the hook delete policy that the object sets explicitly. Helm's default policy is not filled in.
	HookPolicy manifest.DeletePolicy
	// PruneLast makes the prune wait until the applied objects are healthy.
	PruneLast bool
	// IgnoreExtraneous means that the Release still counts as in sync while this object is an orphan.
	IgnoreExtraneous bool
}

// AnnotationsOf reads an object's annotations.
func AnnotationsOf(obj metav1.Object) Annotations {
	annotations := obj.GetAnnotations()
	options := manifest.SyncOptions(annotations)
	permission := func(option string) Permission {
		switch {
		case slices.Contains(options, option+"=false"):
			return Denied
		case slices.Contains(options, option+"=confirm"):
			return NeedsApproval
		default:
			return Allowed
		}
	}
	return Annotations{
		Keep:             strings.EqualFold(strings.TrimSpace(annotations["helm.sh/resource-policy"]), "keep"),
		Prune:            permission("Prune"),
		Delete:           permission("Delete"),
		HookPolicy:       manifest.DeletePolicyOf(annotations),
		PruneLast:        slices.Contains(options, "PruneLast=true"),
		IgnoreExtraneous: slices.Contains(manifest.CompareOptions(annotations), "IgnoreExtraneous"),
	}
}

// WithProtectionOf returns the annotations of a live object, combined with any protection that the object's next version has.
// This matters when a single commit both protects an object and makes a change that would replace it.
func (a Annotations) WithProtectionOf(next Annotations) Annotations {
	a.Keep, a.Prune, a.Delete = a.Keep || next.Keep, max(a.Prune, next.Prune), max(a.Delete, next.Delete)
	a.HookPolicy.BeforeCreation = a.HookPolicy.BeforeCreation && next.HookPolicy.BeforeCreation
	return a
}
