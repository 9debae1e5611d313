package protocol

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// FieldApplying is the field selector for the result of IsApplying.
const FieldApplying = "status.applying"

// IsApplying reports whether a Release's current sync has passed its dry run, and has not applied all of its objects yet.
func IsApplying(release *core.Release) bool {
	sync := release.Status.LastAttempted
	return sync != nil && release.DeletionTimestamp == nil && (sync.Reserving || Reached(release, core.StageGates)) && !Reached(release, core.StagePrune)
}
