package protocol

import core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"

// Restored is true of a Release that came back from a snapshot and that nobody has resumed. Its status may have forgotten
// hooks that have run, the delete hooks among them, so unlike any other suspended Release it is not deleted either.
func Restored(release *core.Release) bool {
	return release.Spec.Suspend && release.Annotations[core.AnnotationRestored] != ""
}
