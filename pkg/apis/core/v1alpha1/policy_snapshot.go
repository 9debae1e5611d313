package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// RunAs is a ServiceAccount in the cluster where convoy runs, under which the hooks of a ReleasePolicy run.
type RunAs struct {
	// Namespace is the namespace of the ServiceAccount. The Jobs, the Pods and the HookRuns of the hooks are created there.
	Namespace string `json:"namespace" protobuf:"bytes,1,opt,name=namespace"`
	// ServiceAccountName is the name of the ServiceAccount. convoy impersonates it to create the Jobs and Pods, and the Pods run
	// under it.
	ServiceAccountName string `json:"serviceAccountName" protobuf:"bytes,2,opt,name=serviceAccountName"`
}

// PolicySnapshot is a copy of the hooks of a ReleasePolicy, as they were when a sync or a deletion began.
// This field is internal bookkeeping of convoy's controllers. Do not rely on it.
type PolicySnapshot struct {
	// Name is the name of the ReleasePolicy.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// UID is the UID of the ReleasePolicy.
	UID types.UID `json:"uid" protobuf:"bytes,2,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Generation is the metadata.generation of the ReleasePolicy that was copied.
	Generation int64 `json:"generation" protobuf:"varint,3,opt,name=generation"`
	// Lifecycle is a copy of spec.lifecycle of the ReleasePolicy.
	// +optional
	Lifecycle ReleaseLifecycle `json:"lifecycle,omitempty,omitzero" protobuf:"bytes,4,opt,name=lifecycle"`
	// RunAs is a copy of spec.runAs of the ReleasePolicy.
	// +optional
	RunAs *RunAs `json:"runAs,omitempty" protobuf:"bytes,5,opt,name=runAs"`
}
