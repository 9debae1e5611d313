package protocol

import core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"

// Restored reports whether a Release was restored from a snapshot and has not been resumed yet. Its status may not show hooks
// that ran after the snapshot, including delete hooks. So, unlike for other suspended Releases, even its deletion waits.
func Restored(release *core.Release) bool {
	return release.Spec.Suspend && release.Annotations[core.AnnotationRestored] != ""
}
