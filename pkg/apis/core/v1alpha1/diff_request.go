package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DiffRequest is the body of a POST to releases/diffrequest, which "kubectl convoy release diff" sends for --revision and
// --local. convoy renders another version of one of the Release's sources, and reports what a sync of that version would change.
// The request changes neither the Release nor the target cluster.
//
// Unless you may update the Release, the render is restricted: it reads no Secret, lookup finds nothing, and no plugin runs.
type DiffRequest struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. The name and the UID are optional. If they are set, they must match those of the Release.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec selects the version to compare. It must be empty if continue is set.
	// +optional
	Spec DiffRequestSpec `json:"spec,omitempty,omitzero" protobuf:"bytes,2,opt,name=spec"`
	// Continue is set in the response while the result is not ready. To get the result, post a DiffRequest that has only this
	// field, as the same user, until the response has a result.
	// +optional
	Continue string `json:"continue,omitempty" protobuf:"bytes,3,opt,name=continue"`
	// Result is set in the last response. convoy returns a result only once.
	// +optional
	Result *DiffResult `json:"result,omitempty" protobuf:"bytes,4,opt,name=result"`
}

// DiffRequestSpec selects another version of one of a Release's sources. Exactly one of revision and files must be set.
type DiffRequestSpec struct {
	// Source is the name of the GitRepository, HelmRegistry or OCIRegistry to replace. If the Release reads several refs or charts
	// from it, the first one is replaced. The default is the source in the Release's spec.source.
	// +optional
	Source string `json:"source,omitempty" protobuf:"bytes,1,opt,name=source"`
	// Revision is a Git revision in any form, or the version of a chart or an artifact.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Files is a tar.gz archive of the source's files. It may be at most 1 MiB long.
	// +optional
	Files []byte `json:"files,omitempty" protobuf:"bytes,3,opt,name=files"`
	// Include lists the files and directories that the archive contains, if it contains only a part of the source. A render that
	// needs any other path fails.
	// +optional
	// +listType=atomic
	Include []string `json:"include,omitempty" protobuf:"bytes,4,rep,name=include"`
}

// DiffResult shows what a sync of another version of a source would do.
type DiffResult struct {
	// Failure explains why there is no diff, for example because the version cannot be rendered.
	// +optional
	Failure string `json:"failure,omitempty" protobuf:"bytes,1,opt,name=failure"`
	// Revision is the Git commit or the artifact version that was compared. It is empty for uploaded files.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,2,opt,name=revision"`
	// Restricted is true if the render could not read Secrets, use lookup or run a plugin.
	// +optional
	Restricted bool `json:"restricted,omitempty" protobuf:"varint,3,opt,name=restricted"`
	// NewRender is true if the version produces another render than the Release's current sync has. Otherwise the version starts
	// no sync, and runs no hooks.
	// +optional
	NewRender bool `json:"newRender,omitempty" protobuf:"varint,4,opt,name=newRender"`
	// Objects are the objects that the sync would create, update or delete.
	// +optional
	// +listType=atomic
	Objects []ObjectDiff `json:"objects,omitempty" protobuf:"bytes,5,rep,name=objects"`
	// Hooks are the hooks of the sync, including those of a chart and of ReleasePolicies, in the order in which they would start.
	// +optional
	// +listType=atomic
	Hooks []PredictedHook `json:"hooks,omitempty" protobuf:"bytes,6,rep,name=hooks"`
	// Warnings describe what the diff may be missing, and what the target cluster would reject.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty" protobuf:"bytes,7,rep,name=warnings"`
	// Incomplete is true if a sync could make changes that the result does not show. The warnings give the reasons. An incomplete
	// result without objects does not mean that nothing would change.
	// +optional
	Incomplete bool `json:"incomplete,omitempty" protobuf:"varint,8,opt,name=incomplete"`
}

// PredictedHook says whether a hook would run in a sync.
type PredictedHook struct {
	// Phase is preSync, postSync or syncFailed. It is sync for an Argo CD Sync hook, which runs in its wave.
	Phase string `json:"phase" protobuf:"bytes,1,opt,name=phase"`
	// Name is the name of the hook.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// Kind is the kind of the hook's workload, or Approval.
	Kind string `json:"kind" protobuf:"bytes,3,opt,name=kind"`
	// Source says where the hook is defined.
	Source HookSource `json:"source" protobuf:"bytes,4,opt,name=source,casttype=HookSource"`
	// Runs begins with "yes", "no", "fails" or "unknown". An explanation may follow.
	Runs string `json:"runs" protobuf:"bytes,5,opt,name=runs"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DiffTask passes a DiffRequest from the API server to the controller manager, and the result back. It exists for at most ten
// minutes. DiffTasks are internal bookkeeping of convoy. Give no user access to them, because whoever can create a DiffTask can
// render with the Secrets of any Release in the namespace.
type DiffTask struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes the request.
	Spec DiffTaskSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Result is set by the controller manager.
	// +optional
	Result *DiffResult `json:"result,omitempty" protobuf:"bytes,3,opt,name=result"`
}

// DiffTaskSpec is a DiffRequest as the API server stored it.
type DiffTaskSpec struct {
	// ReleaseName is the name of the Release.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// ReleaseUID is the UID of the Release.
	ReleaseUID types.UID `json:"releaseUID" protobuf:"bytes,2,opt,name=releaseUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// User is the name of the authenticated user who made the request. Only that user gets the result.
	User string `json:"user" protobuf:"bytes,3,opt,name=user"`
	// Unrestricted is true if the user may update the Release.
	// +optional
	Unrestricted bool `json:"unrestricted,omitempty" protobuf:"varint,4,opt,name=unrestricted"`
	// Request selects the version to compare. The files are removed when the result is set.
	Request DiffRequestSpec `json:"request" protobuf:"bytes,5,opt,name=request"`
	// Fleet is set instead of request for a POST to fleets/diff. releaseUID is then the UID of the Fleet.
	// +optional
	Fleet *FleetDiffTask `json:"fleet,omitempty" protobuf:"bytes,6,opt,name=fleet"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DiffTaskList is a list of DiffTasks.
type DiffTaskList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of DiffTasks.
	Items []DiffTask `json:"items" protobuf:"bytes,2,rep,name=items"`
}
