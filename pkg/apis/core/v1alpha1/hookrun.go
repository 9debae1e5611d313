package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookRun is the record of a finished run of a hook. convoy creates it, and keeps the last 10 for each hook. A HookRun remains
// after the Job or Pod is deleted, and for 30 days after the Release is deleted. Its logs may contain secrets, so restrict access
// to HookRuns as you do for Secrets.
type HookRun struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Spec describes the run and its result.
	Spec HookRunSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// HookRunSpec describes a finished run of a hook.
type HookRunSpec struct {
	// ReleaseName is the name of the Release that the hook belongs to.
	ReleaseName string `json:"releaseName" protobuf:"bytes,1,opt,name=releaseName"`
	// Run identifies the run by its phase, hook name, sync and attempt.
	Run RunReference `json:"run" protobuf:"bytes,2,opt,name=run"`
	// Source is the place where the hook was defined.
	Source HookSource `json:"source" protobuf:"bytes,3,opt,name=source,casttype=HookSource"`
	// RenderRef is the digest of the render that the sync applied.
	// +optional
	RenderRef string `json:"renderRef,omitempty" protobuf:"bytes,4,opt,name=renderRef"`
	// State is the final state of the run: Succeeded, Failed, TimedOut or Skipped.
	State HookState `json:"state" protobuf:"bytes,5,opt,name=state,casttype=HookState"`
	// Message explains why the run failed.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,6,opt,name=message"`
	// StartedAt is the time when the run started.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty" protobuf:"bytes,7,opt,name=startedAt"`
	// CompletedAt is the time when convoy observed that the run had finished.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty" protobuf:"bytes,8,opt,name=completedAt"`
	// ExitCode is the exit code of the container that failed in the run's last Pod, or 0 if none failed. It is not set if convoy
	// did not observe any container terminate.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty" protobuf:"varint,9,opt,name=exitCode"`
	// Request is the Retry request that started the run, or the Skip request that ended it.
	// +optional
	Request *Request `json:"request,omitempty" protobuf:"bytes,10,opt,name=request"`
	// Logs are the last 32 KiB of the logs of the run's last Pod, compressed with gzip. They are kept only for a hook's latest
	// run and its latest failed run. To read them, run "kubectl convoy release hook logs".
	// +optional
	Logs []byte `json:"logs,omitempty" protobuf:"bytes,11,opt,name=logs"`
	// Pods is the number of Pods that started for this run. It is not set if the hook does not run Pods, or if convoy could not
	// read them.
	// +optional
	Pods *int32 `json:"pods,omitempty" protobuf:"varint,12,opt,name=pods"`
	// Decisions say who approved or rejected a hook of the type Approval, when and why.
	// +optional
	// +listType=atomic
	Decisions []Request `json:"decisions,omitempty" protobuf:"bytes,13,rep,name=decisions"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookRunList is a list of HookRuns.
type HookRunList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	// Items is the list of HookRuns.
	Items []HookRun `json:"items" protobuf:"bytes,2,rep,name=items"`
}
