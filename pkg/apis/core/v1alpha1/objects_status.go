package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ObjectsStatus counts a Release's objects, and lists those with a problem.
// +structType=atomic
type ObjectsStatus struct {
	// Total is how many objects the current sync holds.
	// +optional
	Total int32 `json:"total,omitempty" protobuf:"varint,1,opt,name=total"`
	// Healthy is how many of them are on the cluster and healthy.
	// +optional
	Healthy int32 `json:"healthy,omitempty" protobuf:"varint,2,opt,name=healthy"`
	// Orphaned is how many objects of earlier syncs are still on the cluster.
	// +optional
	Orphaned int32 `json:"orphaned,omitempty" protobuf:"varint,3,opt,name=orphaned"`
	// UnhealthySince is when the health deadline began to count.
	// +optional
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty" protobuf:"bytes,4,opt,name=unhealthySince"`
	// Problems are up to 100 of the objects that are not healthy.
	// +optional
	// +listType=atomic
	Problems []ObjectProblem `json:"problems,omitempty" protobuf:"bytes,5,rep,name=problems"`
	// Drift says how the cluster differs from the last render that was applied whole.
	// +optional
	Drift DriftStatus `json:"drift,omitempty,omitzero" protobuf:"bytes,6,opt,name=drift"`
	// Comparison identifies the stored comparison with the live objects that releases/diff serves, if there is one.
	// +optional
	Comparison string `json:"comparison,omitempty" protobuf:"bytes,7,opt,name=comparison"`
	// Namespace is a digest of what syncPolicy.createNamespace last set.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,8,opt,name=namespace"`
}

// DriftStatus says how a cluster differs from the last render that was applied whole.
type DriftStatus struct {
	// Count is how many objects have been changed or deleted by others.
	// +optional
	Count int32 `json:"count,omitempty" protobuf:"varint,1,opt,name=count"`
	// Objects are up to 20 of them.
	// +optional
	// +listType=atomic
	Objects []DriftedObject `json:"objects,omitempty" protobuf:"bytes,2,rep,name=objects"`
	// Intact is a digest of the fields that convoy owned when it last found no drift. It saves checking each object after a restart.
	// +optional
	Intact string `json:"intact,omitempty" protobuf:"bytes,3,opt,name=intact"`
	// Restored is true from the restore of a snapshot until the cluster is seen to match. Nothing is repaired meanwhile,
	// as the drift may be a later sync that the snapshot has forgotten.
	// +optional
	Restored bool `json:"restored,omitempty" protobuf:"varint,4,opt,name=restored"`
	// Repairs is how many times in quick succession drift has been repaired. The more there were, the longer the next waits.
	// +optional
	Repairs int32 `json:"repairs,omitempty" protobuf:"varint,5,opt,name=repairs"`
	// RepairedAt is when it was last repaired.
	// +optional
	RepairedAt *metav1.MicroTime `json:"repairedAt,omitempty" protobuf:"bytes,6,opt,name=repairedAt"`
	// Failure says why the last repair failed.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,7,opt,name=failure"`
}

// DriftedObject is an object that others have changed or deleted.
type DriftedObject struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Fields are up to 10 of the fields that differ, as JSON pointers. An object that is missing has none.
	// +optional
	// +listType=atomic
	Fields []string `json:"fields,omitempty" protobuf:"bytes,2,rep,name=fields"`
}

// ObjectHealth is how an object stands.
// +enum
type ObjectHealth string

const (
	// ObjectHealthy is there, and works.
	ObjectHealthy ObjectHealth = "Healthy"
	// ObjectUnknown has yet to be applied, or is among more problems than the status lists.
	ObjectUnknown ObjectHealth = "Unknown"
	// ObjectProgressing may yet become healthy.
	ObjectProgressing ObjectHealth = "Progressing"
	// ObjectDegraded has failed, or has been progressing past the deadline.
	ObjectDegraded ObjectHealth = "Degraded"
	// ObjectMissing was applied, and is no longer there.
	ObjectMissing ObjectHealth = "Missing"
)

// ObjectProblem is an object that is not healthy.
type ObjectProblem struct {
	// APIVersion is the object's API version.
	APIVersion string `json:"apiVersion" protobuf:"bytes,1,opt,name=apiVersion"`
	// Kind is the object's kind.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the object's namespace, if it has one.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the object's name.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
	// Health is how the object stands.
	Health ObjectHealth `json:"health" protobuf:"bytes,5,opt,name=health,casttype=ObjectHealth"`
	// Message is what is amiss with the object.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
}

// ObjectReference says where an object is on the target.
type ObjectReference struct {
	// APIVersion is the object's API version.
	APIVersion string `json:"apiVersion" protobuf:"bytes,1,opt,name=apiVersion"`
	// Kind is the object's kind.
	Kind string `json:"kind" protobuf:"bytes,2,opt,name=kind"`
	// Namespace is the object's namespace, if it has one.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// Name is the object's name.
	Name string `json:"name" protobuf:"bytes,4,opt,name=name"`
}

// ChangeType is what a sync does to an object.
// +enum
type ChangeType string

const (
	// ChangeCreate creates it.
	ChangeCreate ChangeType = "Create"
	// ChangeUpdate changes it.
	ChangeUpdate ChangeType = "Update"
	// ChangeDelete prunes it.
	ChangeDelete ChangeType = "Delete"
)

// ObjectChange is what a sync would do to an object.
type ObjectChange struct {
	ObjectReference `json:",inline" protobuf:"bytes,1,opt,name=objectReference"`
	// Change is what it would do.
	Change ChangeType `json:"change" protobuf:"bytes,2,opt,name=change,casttype=ChangeType"`
}
