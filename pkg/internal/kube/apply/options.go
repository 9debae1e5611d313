package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// withOwnOptions adds the options that an object asks for.
func withOwnOptions(options core.SyncOptions, obj metav1.Object) core.SyncOptions {
	own := manifest.SyncOptions(obj.GetAnnotations())
	options.Recreate = options.Recreate || slices.Contains(own, "Force=true")
	options.DropUnknownFields = options.DropUnknownFields || slices.Contains(own, "Validate=false")
	options.SkipDryRunOnMissingKind = options.SkipDryRunOnMissingKind || slices.Contains(own, "SkipDryRunOnMissingResource=true")
	return options
}
