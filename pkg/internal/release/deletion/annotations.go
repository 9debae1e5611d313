package deletion

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Permission says whether an object may be deleted.
type Permission uint8

// The permissions, from the most lenient.
const (
	Allowed Permission = iota
	NeedsApproval
	Denied
)

// Annotations are what an object's Helm and Argo CD annotations say about deleting it.
type Annotations struct {
	// Keep is helm.sh/resource-policy: keep.
	Keep bool
	// Prune and Delete are Argo CD's sync options of those names.
	Prune, Delete Permission
	// HookPolicy is the hook delete policy that is written on the object. It is never a default.
	HookPolicy manifest.DeletePolicy
	// PruneLast makes the prune wait until the applied objects are healthy.
	PruneLast bool
	// IgnoreExtraneous keeps an orphan from making its Release out of sync.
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

// WithProtectionOf adds the protection that the object's next version asks for. The commit that protects an object may
// also be the one that would replace it.
func (a Annotations) WithProtectionOf(next Annotations) Annotations {
	a.Keep, a.Prune, a.Delete = a.Keep || next.Keep, max(a.Prune, next.Prune), max(a.Delete, next.Delete)
	a.HookPolicy.BeforeCreation = a.HookPolicy.BeforeCreation && next.HookPolicy.BeforeCreation
	return a
}
