package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	argoSyncOptions    = "argocd.argoproj.io/sync-options"
	argoCompareOptions = "argocd.argoproj.io/compare-options"
)

func hasOption(obj metav1.Object, annotation, option string) bool {
	return slices.ContainsFunc(strings.Split(obj.GetAnnotations()[annotation], ","), func(given string) bool { return strings.TrimSpace(given) == option })
}

// withOwnOptions adds the options that an object asks for.
func withOwnOptions(options core.SyncOptions, obj metav1.Object) core.SyncOptions {
	options.Recreate = options.Recreate || hasOption(obj, argoSyncOptions, "Force=true")
	options.DropUnknownFields = options.DropUnknownFields || hasOption(obj, argoSyncOptions, "Validate=false")
	options.SkipDryRunOnMissingKind = options.SkipDryRunOnMissingKind || hasOption(obj, argoSyncOptions, "SkipDryRunOnMissingResource=true")
	return options
}

// Consent is what an object's annotations say to its being deleted.
type Consent uint8

// The answers.
const (
	Given Consent = iota
	AfterApproval
	Refused
)

// Wishes are what a live object's annotations ask of a prune, and of its Release's deletion.
type Wishes struct {
	Prune, Delete Consent
	// PruneLast has the prune wait until the applied objects are healthy.
	PruneLast bool
	// Uncounted objects do not make a Release out of sync when they are orphans.
	Uncounted bool
}

// WishesOf reads them.
func WishesOf(obj metav1.Object) Wishes {
	consent := func(option string) Consent {
		switch {
		case isKept(obj) || hasOption(obj, argoSyncOptions, option+"=false"):
			return Refused
		case hasOption(obj, argoSyncOptions, option+"=confirm"):
			return AfterApproval
		default:
			return Given
		}
	}
	return Wishes{
		Prune: consent("Prune"), Delete: consent("Delete"),
		PruneLast: hasOption(obj, argoSyncOptions, "PruneLast=true"),
		Uncounted: isKept(obj) || hasOption(obj, argoCompareOptions, "IgnoreExtraneous"),
	}
}

func isKept(obj metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(obj.GetAnnotations()["helm.sh/resource-policy"]), "keep")
}
