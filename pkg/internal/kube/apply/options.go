package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// withObjectOptions adds the options that an object enables in its sync-options annotation to the Release's options.
func withObjectOptions(options core.SyncOptions, obj metav1.Object) core.SyncOptions {
	requested := manifest.SyncOptions(obj.GetAnnotations())
	options.Recreate = options.Recreate || slices.Contains(requested, "Force=true")
	options.DropUnknownFields = options.DropUnknownFields || slices.Contains(requested, "Validate=false")
	options.SkipDryRunOnMissingKind = options.SkipDryRunOnMissingKind || slices.Contains(requested, "SkipDryRunOnMissingResource=true")
	return options
}
