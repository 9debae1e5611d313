package chaos

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// history is the complete input of the checker.
type history struct {
	// changes are the writes to the cluster, in order.
	changes   []change
	reported  reported
	requested requested
	freezes   []freeze
}

type syncID struct {
	release types.UID
	number  int64
}

type runID struct {
	release types.UID
	core.RunReference
}

type outcome int

const (
	unfinished outcome = iota
	succeeded
	failed
)

// change is one write to a workload, to a Job's Pod, or to an object of an application.
type change struct {
	at revision
	// seenAt is the time at which the test saw the write, which is shortly after the write.
	seenAt       time.Time
	name         string
	uid, release types.UID
	// job is the UID of the Job, if the object is a Job's Pod.
	job types.UID
	// hook is set for a hook's workload or Pod, and part is set for an object of an application.
	hook          core.HookReference
	part          part
	sync          int64
	templateEdits int
	version       string

	// deleting is set in every write from the start of a deletion. removedFromStore is set in the last of these writes.
	created, deleting, removedFromStore bool
	// suspendedOrGated is set for a suspended Job, and for a Pod with a scheduling gate. containerStarted is set for a Pod whose
	// container has started.
	suspendedOrGated, containerStarted bool
	outcome                            outcome
	exitCode                           *int32
}

// reported is what convoy has stored about its own work.
type reported struct {
	syncs map[syncID]syncReport
	// runs is keyed by the UID of the workload.
	runs map[types.UID]runReport
	// records are the writes to HookRuns, in order.
	records []record
}

type syncReport struct {
	renderRef                                    string
	completed, automaticRollback, pinnedRollback bool
	lastFailure                                  core.SyncStage
}

type runReport struct {
	runID
	withdrawn bool
}

type record struct {
	runID
	spec             core.HookRunSpec
	removedFromStore bool
}

// requested is what the user did.
type requested struct {
	instances map[types.UID]*releaseInstance
	// retried and skipped are keyed by the UID of the workload. Each skip was requested after the revision that is stored with
	// it.
	retried sets.Set[types.UID]
	skipped map[types.UID]revision
}

// releaseInstance records what the user did with one Release, from its creation to its deletion.
type releaseInstance struct {
	name  string
	uid   types.UID
	hooks []*hookPlan
	// requestedSyncs counts the new renders, the changes to the pin, and the sync requests.
	requestedSyncs                      int64
	deletionRequested, removedFromStore bool
	// idleSync is the sync in which the Release became idle. It is 0 if the Release has been changed since.
	idleSync int64
}

func (l *releaseInstance) hook(ref core.HookReference) *hookPlan {
	return l.hooks[slices.IndexFunc(l.hooks, func(hook *hookPlan) bool { return hook.HookReference == ref })]
}

// freeze describes one freeze of the leading controller manager. If a request had passed the Lease check but had not been sent
// yet, the process sends it when it continues.
type freeze struct {
	// Such a request arrives after continuedAt, and no later than replacedAt. By replacedAt, the process is no longer the leader.
	continuedAt, replacedAt revision
	// writing contains the sync that each Release may have been applying or pruning when the process was frozen.
	writing map[types.UID]int64
}
