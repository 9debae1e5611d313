package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookRun is the record of a finished run of a hook. It outlives the workload and, by 30 days, the Release.
// Logs may hold secrets, so keep it as private as those.
type HookRun struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec is the record of the run.
	Spec HookRunSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// HookRunSpec is the record of a finished run.
type HookRunSpec struct {
	// ReleaseName is the Release that the hook belongs to.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// Run says which run this was.
	Run RunReference `json:"run" protobuf:"bytes,2,opt,name=run"`
	// Source is where the hook was defined.
	Source HookSource `json:"source" protobuf:"bytes,3,opt,name=source,casttype=HookSource"`
	// RenderRef is the digest of the sync's render.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,4,opt,name=renderRef"`
	// State is how the run ended.
	State HookState `json:"state" protobuf:"bytes,5,opt,name=state,casttype=HookState"`
	// Message says why it failed.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
	// StartedAt is when the run began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,7,opt,name=startedAt"`
	// CompletedAt is when it was seen to have ended.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty" protobuf:"bytes,8,opt,name=completedAt"`
	// ExitCode is the exit code of the container that failed in the run's last Pod, or 0. It is unset if no container was seen to end.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty" protobuf:"varint,9,opt,name=exitCode"`
	// Request is the Retry that began the run, or the Skip that ended it.
	// +optional
	Request *Request `json:"request,omitempty" protobuf:"bytes,10,opt,name=request"`
	// Logs are the last 32 KiB that the run's last Pod wrote, compressed with gzip.
	// They are kept for a hook's latest run and its latest failure.
	// +optional
	Logs []byte `json:"logs,omitempty" protobuf:"bytes,11,opt,name=logs"`
	// Pods is the number of the run's Pods that started. It is unset if the hook has no Pods, or if they could not be read.
	// +optional
	Pods *int32 `json:"pods,omitempty" protobuf:"varint,12,opt,name=pods"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookRunList is a list of HookRuns.
type HookRunList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items are the HookRuns.
	Items []HookRun `json:"items" protobuf:"bytes,2,rep,name=items"`
}
