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
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec is the record of the run.
	Spec HookRunSpec `json:"spec"`
}

// HookRunSpec is the record of a finished run.
type HookRunSpec struct {
	// ReleaseName is the Release that the hook belongs to.
	ReleaseName string `json:"releaseName"`
	// Run says which run this was.
	Run RunReference `json:"run"`
	// Source is where the hook was defined.
	Source HookSource `json:"source"`
	// RenderRef is the digest of the sync's render.
	// +optional
	RenderRef string `json:"renderRef,omitempty"`
	// State is how the run ended.
	State HookState `json:"state"`
	// Message says why it failed.
	// +optional
	Message string `json:"message,omitempty"`
	// StartedAt is when the run began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// CompletedAt is when it was seen to have ended.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
	// ExitCode is the exit code of the container that failed in the run's last Pod, or 0. It is unset if no container was seen to end.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`
	// Request is the Retry that began the run, or the Skip that ended it.
	// +optional
	Request *Request `json:"request,omitempty"`
	// Logs are the last 32 KiB that the run's last Pod wrote, compressed with gzip.
	// They are kept for a hook's latest run and its latest failure.
	// +optional
	Logs []byte `json:"logs,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HookRunList is a list of HookRuns.
type HookRunList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the HookRuns.
	Items []HookRun `json:"items"`
}
