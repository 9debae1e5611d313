package guard

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// position says how far a store has come. Without a restore, no field ever decreases.
type position struct {
	// Epoch counts the restores. Revisions can be compared only within one epoch.
	Epoch int64 `json:"epoch"`
	// MarkerRevision is the revision at which the marker was last written. Unlike Revision, it is not changed by
	// etcdutl's --bump-revision, or by the writes with which API servers coordinate compaction.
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

// observation is all that the decision is made from. The record must be read before the store, because another replica
// may advance both in between.
type observation struct {
	// record is nil if the host has none.
	record *record
	store  storeState
	host   types.UID
	// declaredRestore is the ID of a restore that an administrator made, and that the store has not seen yet.
	declaredRestore string
	// hasObjects is read only when there is a declared restore.
	hasObjects bool
}

type action int

const (
	// serve the store as it is.
	serve action = iota
	// suspend every Release, and then serve.
	suspend
	// refuse every request for objects.
	refuse
)

// decide says what the server does with its store and, unless it simply serves, why.
func decide(o observation) (action, string) {
	record, marker := o.record, o.store.marker
	isRecorded := record == nil || marker.ID == record.storeID ||
		// A server stopped after it had put this store in the place of the recorded one, and before it could update the record.
		marker.Replaces == record.storeID && marker.Epoch > record.Epoch

	switch {
	// An empty store is never a restore: --restore-id stays in the flags, and a backup job may have saved an empty store.
	case o.declaredRestore != "" && (isRecorded || o.hasObjects):
		return suspend, "an administrator restored it"
	case isRecorded && marker.Host != o.host:
		return suspend, "it was last used with another host cluster"
	case isRecorded && record != nil && o.store.position().isBefore(record.position):
		return suspend, "it is an older copy of the store that the host cluster remembers"
	case isRecorded:
		return serve, ""
	case marker.Origin != "" && marker.Origin == record.origin:
		return suspend, "it is a copy from before the store had an ID"
	case marker.ID == record.accepted:
		return suspend, "an administrator accepted it in the place of another store"
	default:
		return refuse, "it is not the store that the host cluster remembers"
	}
}

// revisionMargin covers the revisions that clients saw and the record lacks: those of the last writes, and those of
// about a month of compactions in an idle store.
const revisionMargin = 10_000

// afterRestore returns the marker that begins a new epoch. It holds all that remains to be done, so that
// the next server finishes the work if this one dies.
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
