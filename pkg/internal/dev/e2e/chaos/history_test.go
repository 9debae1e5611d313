package chaos

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// history is all that the checker is given.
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
	// seenAt is a little after the write.
	seenAt       time.Time
	name         string
	uid, release types.UID
	// job is set for a Job's Pod.
	job types.UID
	// Either hook is set, or part, which is for an object of an application.
	hook    core.HookReference
	part    part
	sync    int64
	edition int
	version string

	// deleting is set from the first write of a deletion on, and gone in the last.
	created, deleting, gone bool
	// inert is set for a suspended Job and a gated Pod, and begun for a Pod whose container has started.
	inert, begun bool
	outcome      outcome
	exitCode     *int32
}

// reported is what convoy has stored about its own work.
type reported struct {
	syncs map[syncID]syncReport
	// runs is by the UID of the workload.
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
	spec core.HookRunSpec
	gone bool
}

// requested is what the user did.
type requested struct {
	lives map[types.UID]*life
	// retried and skipped are by the UID of the workload. A skip was asked for after its revision.
	retried sets.Set[types.UID]
	skipped map[types.UID]revision
}

// life is what the user did with one Release.
type life struct {
	name  string
	uid   types.UID
	hooks []*hookPlan
	// syncsAskedFor counts the renders, the changes to the pin, and the sync requests.
	syncsAskedFor int64
	deleted, gone bool
	// restingSync is the sync in which the Release came to rest, if it has not been changed since.
	restingSync int64
}

func (l *life) hook(ref core.HookReference) *hookPlan {
	return l.hooks[slices.IndexFunc(l.hooks, func(hook *hookPlan) bool { return hook.HookReference == ref })]
}

// freeze is one freeze of the leading controller manager. A request that had passed the check of the Lease, and was
// not yet on the wire, is sent when the process continues.
type freeze struct {
	// Such a request lands after continuedAt, and no later than replacedAt, by when the process has stopped leading.
	continuedAt, replacedAt revision
	// writing holds the sync that each Release may have been applying or pruning when the process was frozen.
	writing map[types.UID]int64
}
