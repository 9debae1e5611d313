package guard

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// position describes how far a store has advanced. No field ever decreases, unless the store is restored.
type position struct {
	// Epoch counts the restores. Revisions can be compared only within one epoch.
	Epoch int64 `json:"epoch"`
	// MarkerRevision is the revision at which the marker was last written. Unlike Revision, it is not changed by etcdutl's
	// --bump-revision, or by the writes that API servers use to coordinate compaction.
	MarkerRevision int64 `json:"markerRevision"`
	// Revision is etcd's revision. It also advances when objects are deleted from a full store, where the marker cannot be written.
	Revision int64 `json:"revision"`
}

func (p position) isBefore(other position) bool {
	if p.Epoch != other.Epoch {
		return p.Epoch < other.Epoch
	}
	return p.MarkerRevision < other.MarkerRevision || p.Revision < other.Revision
}

// observation is the input of decide. The record must be read before the store. In the other order, another replica could advance
// both between the two reads, and the store would appear to be behind its record.
type observation struct {
	// record is nil if the Lease does not exist.
	record *record
	store  storeState
	host   types.UID
	// declaredRestore is the ID of a restore that an administrator has declared and that has not been handled yet.
	declaredRestore string
	// hasObjects reports whether the store contains any API objects. It is set only if there is a declared restore.
	hasObjects bool
}

type action int

const (
	// serve means that the server serves the store unchanged.
	serve action = iota
	// suspend means that the server suspends every Release, and then serves the store.
	suspend
	// reject means that the server rejects every resource request.
	reject
)

// decide returns what the server must do with its store. For suspend and reject, it also returns the reason.
func decide(o observation) (action, string) {
	record, marker := o.record, o.store.marker
	isRecorded := record == nil || marker.ID == record.storeID ||
		// A server stopped after it had marked this store as the replacement of the recorded store, but before it could update
		// the record.
		marker.Replaces == record.storeID && marker.Epoch > record.Epoch

	switch {
	// An unknown store that is empty never counts as a restore. --restore-id may still be set from an earlier restore, and a
	// backup job may have saved an empty store.
	case o.declaredRestore != "" && (isRecorded || o.hasObjects):
		return suspend, "an administrator restored the store"
	case isRecorded && marker.Host != o.host:
		return suspend, "the store was last used with a different host cluster"
	case isRecorded && record != nil && o.store.position().isBefore(record.position):
		return suspend, "the store is older than its record on the host cluster"
	case isRecorded:
		return serve, ""
	case marker.Origin != "" && marker.Origin == record.origin:
		return suspend, "the store is a copy that was taken before the store had an ID"
	case marker.ID == record.accepted:
		return suspend, "an administrator accepted the store as a replacement for the recorded store"
	default:
		return reject, "the store's ID does not match the record on the host cluster"
	}
}

// revisionMargin is added to the recorded revision to cover revisions that clients have seen but that were never recorded. It is
// enough for the last writes before a crash, and for about a month of compactions in an idle store.
const revisionMargin = 10_000

// afterRestore returns the marker that begins a new epoch. The marker describes all the work that remains, so that the next
// server can finish it if this server crashes.
func afterRestore(o observation, newRestoreID string) marker {
	next := o.store.marker
	next.Host, next.Restore = o.host, cmp.Or(o.declaredRestore, newRestoreID)
	if o.record != nil {
		next.Replaces, next.Epoch = o.record.storeID, max(next.Epoch, o.record.Epoch)
		next.MinRevision = max(next.MinRevision, o.record.Revision+revisionMargin)
	}
	next.Epoch++
	return next
}
