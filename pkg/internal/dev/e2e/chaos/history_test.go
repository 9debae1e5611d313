package chaos

import (
	"fmt"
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
	seenAt          time.Time
	namespace, name string
	uid, release    types.UID
	// job is the UID of the Job, if the object is a Job's Pod.
	job types.UID
	// hook is set for a hook's workload or Pod, and part is set for an object of an application.
	hook          core.HookReference
	part          part
	sync          int64
	templateEdits int
	version       string
	// renderRef and commit are set for the workload of a hook that has a template.
	renderRef, commit string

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
	// policies is keyed by name.
	policies map[string]lifetime
	// deletionBeganAfter is the same as syncReport.beganAfter, but for the deletion of each Release.
	deletionBeganAfter map[types.UID]revision
}

func newReported() reported {
	return reported{
		syncs: map[syncID]syncReport{}, runs: map[types.UID]runReport{}, policies: map[string]lifetime{}, deletionBeganAfter: map[types.UID]revision{},
	}
}

// lifetime contains the revisions of convoy's etcd at which an object was created and deleted. A revision is 0 until then.
type lifetime struct{ createdAt, deletedAt revision }

type syncReport struct {
	renderRef                                    string
	completed, automaticRollback, pinnedRollback bool
	lastFailure                                  core.SyncStage
	// beganAfter is the revision of convoy's etcd of the Release's last write before the sync. The request that began the sync
	// was sent after that write, so it had to see every policy that was created earlier.
	beganAfter  revision
	completedAt revision
}

type runReport struct {
	runID
	withdrawn bool
}

type record struct {
	runID
	// at is a revision of convoy's etcd.
	at               revision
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
	// policies contains the deleted policies too. No name is used twice.
	policies []*policyPlan
	// decisions contains each approval and rejection that may have been stored.
	decisions []decision
	commits   []commit
}

// policyPlan describes a ReleasePolicy as the user has configured it. It selects one namespace.
type policyPlan struct {
	name, namespace string
	runAs           *core.RunAs
	hooks           []*hookPlan
	// The deletion of the policy was requested after the cluster's revision deletedAfter.
	deleted      bool
	deletedAfter revision
}

// policyHook returns nil if the hook does not belong to a policy.
func (r *requested) policyHook(ref core.HookReference) *hookPlan {
	for _, policy := range r.policies {
		for _, hook := range policy.hooks {
			if hook.HookReference == ref {
				return hook
			}
		}
	}
	return nil
}

// subject is what a decision is about.
type subject struct {
	syncID
	hook      core.HookReference
	renderRef string
}

// String returns the reason that the user gives for a decision. A HookRun keeps it, and so shows what the decision was meant for.
func (s subject) String() string {
	return fmt.Sprintf("%s in sync %d of %s, with the render %s", s.hook.Name, s.number, s.release, s.renderRef)
}

// decision is an approval or a rejection that was sent after the cluster's revision at.
type decision struct {
	subject
	action core.Action
	at     revision
}

// commit is a Git commit that was made after the cluster's revision at.
type commit struct {
	hash string
	at   revision
	// versions contains the version that the user wanted at that time, for the name of each Release that reads the repository.
	versions map[string]string
}

// releaseInstance records what the user did with one Release, from its creation to its deletion.
type releaseInstance struct {
	namespace, name string
	uid             types.UID
	hooks           []*hookPlan
	// dependsOn is the name of a Release that gets its versions from commits to the same repository, or "".
	dependsOn string
	// requestedSyncs counts the new renders, the changes to the pin, and the sync requests.
	requestedSyncs                      int64
	deletionRequested, removedFromStore bool
	// idleSync is the sync in which the Release became idle. It is 0 if the Release has been changed since.
	idleSync int64
	// leftoversDeletedAfter is the revision of convoy's etcd after which the user deleted the Release's HookRuns, or 0.
	leftoversDeletedAfter revision
}

// hook returns a hook of the Release, or of a policy.
func (r *requested) hook(release types.UID, ref core.HookReference) *hookPlan {
	if hook := r.policyHook(ref); hook != nil {
		return hook
	}
	hooks := r.instances[release].hooks
	return hooks[slices.IndexFunc(hooks, func(hook *hookPlan) bool { return hook.HookReference == ref })]
}

// freeze describes one freeze of the leading controller manager. If a request had passed the Lease check but had not been sent
// yet, the process sends it when it continues.
type freeze struct {
	// Such a request arrives after continuedAt, and no later than replacedAt. By replacedAt, the process is no longer the leader.
	continuedAt, replacedAt revision
	// writing contains the sync that each Release may have been applying or pruning when the process was frozen.
	writing map[types.UID]int64
}
