package protocol

import (
	"fmt"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// The field managers of the two controllers that write a Release's status.
const (
	SyncerManager   = "convoy-release"
	ExecutorManager = "convoy-hook-executor"
)

// annotationStatusVersion, in the body of a PUT to releases/status, says which status fields the writer knows.
// It is never stored. A body without it has version 1.
const annotationStatusVersion = "convoy.kumodo.io/status-version"

// statusAdditions has one function for each status version after the first. Each function copies the fields that its version
// added from the stored status to a status whose writer does not know them.
var statusAdditions = [...]func(to, stored *core.ReleaseStatus){
	keepFieldsOfVersion2,
	keepFieldsOfVersion3,
	keepFieldsOfVersion4,
	keepFieldsOfVersion5,
	keepFieldsOfVersion6,
	keepFieldsOfVersion7,
}

// statusVersion is the version of the status that this program knows.
const statusVersion = 1 + len(statusAdditions)

// MarkStatusVersion marks the body of a PUT to releases/status with the version that this program knows.
func MarkStatusVersion(body *core.Release) {
	body.Annotations = maps.Clone(body.Annotations)
	metav1.SetMetaDataAnnotation(&body.ObjectMeta, annotationStatusVersion, strconv.Itoa(statusVersion))
}

// MergeStatus returns the status to store when a field manager has PUT a body. Each controller sends the whole status,
// and during a rolling upgrade the older program drops the fields that it does not know. So a controller changes only
// the fields that it owns and knows. Any other field manager replaces the whole status.
func MergeStatus(stored *core.ReleaseStatus, body *core.Release, manager string) (core.ReleaseStatus, error) {
	merged := body.Status
	switch manager {
	case SyncerManager:
		copyExecutorFields(&merged, stored)
	case ExecutorManager:
		merged = *stored
		copyExecutorFields(&merged, &body.Status)
		// Each controller adds the notifications about its own changes.
		merged.Outbox = body.Status.Outbox
	default:
		return merged, nil
	}
	version := 1
	if marked, err := strconv.Atoi(body.Annotations[annotationStatusVersion]); err == nil {
		version = max(version, marked)
	}
	if version > statusVersion {
		// This server has dropped fields while it decoded the body, and the writer would act as if they were stored.
		return merged, fmt.Errorf("%s writes version %d of the status, and this API server knows only version %d; finish the upgrade of convoy-apiserver",
			manager, version, statusVersion)
	}
	for _, keepFields := range statusAdditions[version-1:] {
		merged = *merged.DeepCopy()
		keepFields(&merged, stored)
	}
	return merged, nil
}

// copyExecutorFields copies the fields that the executor owns. The syncer owns the others, except Requests.
func copyExecutorFields(to, from *core.ReleaseStatus) {
	to.Lifecycle, to.HookVerdict, to.RetiredRuns, to.HookDeletions = from.Lifecycle, from.HookVerdict, from.RetiredRuns, from.HookDeletions
	to.Tests = from.Tests
	to.LastHandledReconcileAt, to.LastHandledHookAction = from.LastHandledReconcileAt, from.LastHandledHookAction
}

// keepFieldsOfVersion2 leaves out AwaitingApproval. The syncer derives that list in each reconcile, and an older syncer
// would ignore an approval of the listed objects.
func keepFieldsOfVersion2(to, stored *core.ReleaseStatus) {
	to.PendingDeletions, to.HookDeletions = stored.PendingDeletions, stored.HookDeletions
	if sync, was := to.LastAttempted, stored.LastAttempted; sync != nil && was != nil && sync.Number == was.Number {
		sync.Deleted = was.Deleted
	}
	if to.Deletion != nil && stored.Deletion != nil {
		to.Deletion.Deleted = stored.Deletion.Deleted
	}
	forEachStoredRun(to, stored, func(entry, was *core.LifecycleHookStatus) {
		entry.PodUID, entry.RecordFailure = was.PodUID, was.RecordFailure
	})
}

// forEachStoredRun calls keep with each entry that both statuses have.
func forEachStoredRun(to, stored *core.ReleaseStatus, keep func(entry, was *core.LifecycleHookStatus)) {
	for _, phase := range Phases {
		entries := *Entries(&to.Lifecycle, phase)
		for _, was := range *Entries(&stored.Lifecycle, phase) {
			for i := range entries {
				if entry := &entries[i]; entry.Name == was.Name && entry.Sync == was.Sync && entry.Attempt == was.Attempt {
					keep(entry, &was)
				}
			}
		}
	}
}

// keepFieldsOfVersion3 keeps only FailedDryRun. The syncer derives Render.HeldBy in each reconcile, and an older syncer would never
// clear it. An older syncer also ignores the option DryRunAfterHooks. BecameHealthy is set only in releases/history.
// Refresh and the new fields of HelmContent occur only in requests to sync, which the API server writes.
func keepFieldsOfVersion3(to, stored *core.ReleaseStatus) {
	if sync, was := to.LastAttempted, stored.LastAttempted; sync != nil && was != nil && sync.Number == was.Number {
		sync.FailedDryRun = was.FailedDryRun
	}
}

// keepFieldsOfVersion4 leaves out the holds and Dependents, which the syncer derives in each reconcile. An older syncer ignores
// windows, so it needs no OverrideWindow. An older executor leaves the verdict on the gates empty, which keeps the sync waiting.
func keepFieldsOfVersion4(to, stored *core.ReleaseStatus) {
	to.Policies, to.PolicySnapshots = stored.Policies, stored.PolicySnapshots
	forEachStoredRun(to, stored, func(entry, was *core.LifecycleHookStatus) { entry.Decisions, entry.RunAs = was.Decisions, was.RunAs })
}

// keepFieldsOfVersion5 leaves out the new fields of a content. They occur only in requests to sync, which the API server writes.
func keepFieldsOfVersion5(to, stored *core.ReleaseStatus) {
	to.Tests, to.Lifecycle.Test = stored.Tests, stored.Lifecycle.Test
}

// keepFieldsOfVersion6 leaves out the revisions of the sources. An older syncer would not update them for a new commit.
// It would not clear the hold of a deletion either.
func keepFieldsOfVersion6(to, stored *core.ReleaseStatus) {
	to.Outbox = stored.Outbox
	if to.LastAttempted != nil && stored.LastAttempted != nil && to.LastAttempted.Number == stored.LastAttempted.Number {
		to.LastAttempted.Pin = stored.LastAttempted.Pin
	}
}

// keepFieldsOfVersion7 leaves out Reserving. An older syncer has no shards, and would never clear that field.
func keepFieldsOfVersion7(to, stored *core.ReleaseStatus) {
	to.RequestedPoll, to.LastHandledPoll = stored.RequestedPoll, stored.LastHandledPoll
}
