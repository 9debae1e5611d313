package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// DeletionCause says why convoy deleted an object.
// +enum
type DeletionCause string

const (
	// CausePruned means that the render no longer holds the object.
	CausePruned DeletionCause = "Pruned"
	// CauseRecreated means that an immutable field changed, and the sync was allowed to recreate the object.
	CauseRecreated DeletionCause = "Recreated"
	// CauseHookReplaced means that a new run of a hook took the place of the object.
	CauseHookReplaced DeletionCause = "HookReplaced"
	// CauseHookCleanedUp means that the object belonged to a finished hook, and a cleanup, delete or retention policy applied.
	CauseHookCleanedUp DeletionCause = "HookCleanedUp"
	// CauseHookStopped means that the object was the workload of a hook that timed out, was skipped or was withdrawn.
	CauseHookStopped DeletionCause = "HookStopped"
	// CauseReleaseDeleted means that the Release was deleted.
	CauseReleaseDeleted DeletionCause = "ReleaseDeleted"
)

// ObjectDeletion is an object on the target cluster, and the reason for its deletion.
type ObjectDeletion struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// UID is the object's UID.
	UID types.UID `json:"uid" protobuf:"bytes,2,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Cause says why the object is deleted.
	Cause DeletionCause `json:"cause" protobuf:"bytes,3,opt,name=cause,casttype=DeletionCause"`
}

// ObjectDeletions lists the first objects of a set of deletions, and counts all of them.
// +structType=atomic
type ObjectDeletions struct {
	// Count is the number of objects, including those that are not listed.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,1,opt,name=count"`
	// Objects are the first of the objects.
	// +optional
	// +listType=atomic
	Objects []ObjectDeletion `json:"objects,omitempty" protobuf:"bytes,2,rep,name=objects"`
}

// HookDeletions are the objects that the hook executor has deleted during one sync.
// +structType=atomic
type HookDeletions struct {
	// Sync is the number of the sync.
	Sync int64 `json:"sync" protobuf:"varint,1,opt,name=sync"`
	// Deleted lists the first 100 of the objects, and counts all of them.
	// +optional
	Deleted *ObjectDeletions `json:"deleted,omitempty" protobuf:"bytes,2,opt,name=deleted"`
	// Pending are the objects that the executor is about to delete. They are stored first, so that a crash cannot hide a deletion.
	// +optional
	// +listType=atomic
	Pending []ObjectDeletion `json:"pending,omitempty" protobuf:"bytes,3,rep,name=pending"`
}
