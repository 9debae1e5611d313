package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the name of this API group.
const GroupName = "core.convoy.kumodo.io"

// SchemeGroupVersion is the group and version of the types in this package.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// Resource returns the GroupResource for the name of a resource in this group.
func Resource(resource string) schema.GroupResource {
	return SchemeGroupVersion.WithResource(resource).GroupResource()
}

// AddToScheme registers the types in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion,
		&Release{}, &ReleaseList{},
		&Cluster{}, &ClusterList{},
		&ReleaseRevision{}, &ReleaseRevisionList{},
		&HookRun{}, &HookRunList{},
		&SyncRequest{}, &HookAction{}, &ApprovalRequest{},
		&DiffRequest{}, &DiffTask{}, &DiffTaskList{},
		&TreeRequest{}, &TreeTask{}, &TreeTaskList{},
		&ReleasePreview{}, &ReleaseDiff{}, &ReleaseHealth{}, &ReleaseHistory{},
		&Fleet{}, &FleetList{}, &FleetRevision{}, &FleetRevisionList{},
		&FleetRequest{}, &FleetDiffRequest{}, &FleetHistory{},
	)
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
