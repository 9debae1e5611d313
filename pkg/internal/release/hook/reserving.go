package hook

import (
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxWaitForReservation counts from the start of the sync. There is a limit because a sync can stay in that step, for example if
// the Release is suspended. The executor must still clean up after the previous sync, and report on edits of the hooks.
const maxWaitForReservation = 10 * time.Second

// waitForReservationUntil returns until when the executor leaves a Release alone, or the zero time if it does not.
//
// No hook can start while a sync reserves its objects across shards. A write of the status at that moment would conflict with the
// syncer's next write, and the syncer would have to read each new object again.
func waitForReservationUntil(release *core.Release) time.Time {
	sync := release.Status.LastAttempted
	if sync == nil || !sync.Reserving || sync.StartedAt == nil || release.DeletionTimestamp != nil {
		return time.Time{}
	}
	return sync.StartedAt.Add(maxWaitForReservation)
}
