package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ObjectsStatus counts a Release's objects, and lists those that are unhealthy or have drifted.
// +structType=atomic
type ObjectsStatus struct {
	// Total is the number of objects in the current sync.
	// +optional
	Total int32 `json:"total,omitempty" protobuf:"varint,1,opt,name=total"`
	// Healthy is the number of those objects that exist in the target cluster and are healthy.
	// +optional
	Healthy int32 `json:"healthy,omitempty" protobuf:"varint,2,opt,name=healthy"`
	// Orphaned is the number of orphans: objects that an earlier sync applied, that are no longer in the render, and that still
	// exist in the target cluster.
	// +optional
	Orphaned int32 `json:"orphaned,omitempty" protobuf:"varint,3,opt,name=orphaned"`
	// UnhealthySince is the time since which at least one object has been unhealthy. The health deadline counts from this time.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty" protobuf:"bytes,4,opt,name=unhealthySince"`
	// Problems lists up to 100 objects that are not healthy.
	// +optional
	// +listType=atomic
	Problems []ObjectProblem `json:"problems,omitempty" protobuf:"bytes,5,rep,name=problems"`
	// Drift describes how the live objects differ from the last render that was applied completely.
	// +optional
	Drift DriftStatus `json:"drift,omitempty,omitzero" protobuf:"bytes,6,opt,name=drift"`
	// Comparison identifies the stored comparison with the live objects, which releases/diff serves. It is empty if there is
	// none.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Comparison string `json:"comparison,omitempty" protobuf:"bytes,7,opt,name=comparison"`
	// Namespace is a digest of the metadata that convoy last applied for spec.syncPolicy.createNamespace.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,8,opt,name=namespace"`
}

// DriftStatus describes how the live objects differ from the last render that was applied completely. An object has drifted if
// someone deleted it, or changed or removed a field that the render sets.
type DriftStatus struct {
	// Count is the number of objects that have drifted.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,1,opt,name=count"`
	// Objects lists up to 20 objects that have drifted.
	// +optional
	// +listType=atomic
	Objects []DriftedObject `json:"objects,omitempty" protobuf:"bytes,2,rep,name=objects"`
	// Intact is a digest of the fields that convoy owned when it last found no drift. It lets convoy avoid checking every object
	// after a restart.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Intact string `json:"intact,omitempty" protobuf:"bytes,3,opt,name=intact"`
	// Restored is true after a snapshot was restored, until the live objects are seen to match the render. convoy does not repair
	// drift during that time, because the difference may come from a sync that is newer than the snapshot.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	Restored bool `json:"restored,omitempty" protobuf:"varint,4,opt,name=restored"`
	// Repairs is the number of times that drift was repaired in quick succession. The delay before the next repair grows with
	// this number. A high number suggests that another controller keeps changing the same fields.
	// +optional
	Repairs int32 `json:"repairs,omitempty" protobuf:"varint,5,opt,name=repairs"`
	// RepairedAt is the time of the last repair. The delay before the next repair counts from this time.
	// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
	// +optional
	RepairedAt *metav1.MicroTime `json:"repairedAt,omitempty" protobuf:"bytes,6,opt,name=repairedAt"`
	// Failure explains why the last repair failed.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,7,opt,name=failure"`
}

// DriftedObject is an object that someone other than convoy has changed or deleted.
type DriftedObject struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Fields lists up to 10 fields that differ from the render, as JSON pointers. It is empty if the object was deleted.
	// +optional
	// +listType=atomic
	Fields []string `json:"fields,omitempty" protobuf:"bytes,2,rep,name=fields"`
}

// ObjectHealth is the health of an object.
// +enum
type ObjectHealth string

const (
	// ObjectHealthy means that the object exists and is healthy.
	ObjectHealthy ObjectHealth = "Healthy"
	// ObjectUnknown means that the object has not been applied yet, or that there are more unhealthy objects than the status can
	// list.
	ObjectUnknown ObjectHealth = "Unknown"
	// ObjectProgressing means that the object is not healthy yet, but may become healthy.
	ObjectProgressing ObjectHealth = "Progressing"
	// ObjectDegraded means that the object has failed, or was still progressing when the health deadline passed.
	ObjectDegraded ObjectHealth = "Degraded"
	// ObjectMissing means that the object was applied, but no longer exists.
	ObjectMissing ObjectHealth = "Missing"
)

// ObjectProblem describes an object that is not healthy.
type ObjectProblem struct {
	// APIVersion is the API version of the object.
	APIVersion string `json:"apiVersion" protobuf:"bytes,1,opt,name=apiVersion"`
	// Kind is the kind of the object.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the namespace of the object. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the name of the object.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
	// Health is the health of the object.
	Health ObjectHealth `json:"health" protobuf:"bytes,5,opt,name=health,casttype=ObjectHealth"`
	// Message explains why the object is not healthy.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
}

// ObjectReference identifies an object in the target cluster.
type ObjectReference struct {
	// APIVersion is the API version of the object.
	APIVersion string `json:"apiVersion" protobuf:"bytes,1,opt,name=apiVersion"`
	// Kind is the kind of the object.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the namespace of the object. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the name of the object.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
}

// ChangeType is the kind of change that a sync makes to an object.
// +enum
type ChangeType string

const (
	// ChangeCreate creates the object.
	ChangeCreate ChangeType = "Create"
	// ChangeUpdate updates the object.
	ChangeUpdate ChangeType = "Update"
	// ChangeDelete prunes the object.
	ChangeDelete ChangeType = "Delete"
)

// ObjectChange describes what a sync would do to an object.
type ObjectChange struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Change is the kind of change that the sync would make.
	Change ChangeType `json:"change" protobuf:"bytes,2,opt,name=change,casttype=ChangeType"`
}
