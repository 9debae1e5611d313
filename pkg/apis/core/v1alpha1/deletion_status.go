package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// DeletionCause is the reason why convoy deletes an object.
// +enum
type DeletionCause string

const (
	// CausePruned means that the object is no longer in the render.
	CausePruned DeletionCause = "Pruned"
	// CauseRecreated means that an immutable field changed, and the sync was allowed to recreate the object.
	CauseRecreated DeletionCause = "Recreated"
	// CauseHookReplaced means that a new run of a hook replaced the object.
	CauseHookReplaced DeletionCause = "HookReplaced"
	// CauseHookCleanedUp means that the object belonged to a finished hook, and a cleanup, delete or retention policy applied to
	// it.
	CauseHookCleanedUp DeletionCause = "HookCleanedUp"
	// CauseHookStopped means that the object was the workload of a hook that timed out, was skipped, or was no longer needed
	// before it started.
	CauseHookStopped DeletionCause = "HookStopped"
	// CauseReleaseDeleted means that the Release was deleted.
	CauseReleaseDeleted DeletionCause = "ReleaseDeleted"
)

// ObjectDeletion identifies an object in the target cluster that convoy has deleted or is about to delete.
type ObjectDeletion struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// UID is the UID of the object.
	UID types.UID `json:"uid" protobuf:"bytes,2,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Cause is the reason for the deletion.
	Cause DeletionCause `json:"cause" protobuf:"bytes,3,opt,name=cause,casttype=DeletionCause"`
}

// ObjectDeletions is a list of deletions that may be truncated, together with their total number.
// +structType=atomic
type ObjectDeletions struct {
	// Count is the total number of objects, including those that are not listed.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,1,opt,name=count"`
	// Objects is the list of objects. If count is larger than its length, only the first objects are listed.
	// +optional
	// +listType=atomic
	Objects []ObjectDeletion `json:"objects,omitempty" protobuf:"bytes,2,rep,name=objects"`
}

// HookDeletions lists the objects that the hook executor deleted during one sync.
// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
// +structType=atomic
type HookDeletions struct {
	// Sync is the number of the sync.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Deleted lists the first 100 deleted objects, and counts all of them.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,2,opt,name=deleted"`
	// Pending are the objects that the hook executor is about to delete. They are stored first, so that each deletion is reported
	// even if the executor crashes.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	// +listType=atomic
	Pending []ObjectDeletion `json:"pending,omitempty" protobuf:"bytes,3,rep,name=pending"`
}
