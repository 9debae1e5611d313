package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MutationType is a kind of change to rendered objects.
// +enum
type MutationType string

// MutationSyncWave puts objects in a wave.
const MutationSyncWave MutationType = "syncWave"

// Mutation changes the rendered objects that it targets.
type Mutation struct {
	// Type is the kind of change.
	Type MutationType `json:"type"`
	// Target picks the objects to change. The default is all of them.
	// +optional
	Target MutationTarget `json:"target,omitempty,omitzero"`
	// WaveStrategy is the wave that a syncWave mutation assigns.
	// +optional
	WaveStrategy *WaveStrategy `json:"waveStrategy,omitempty"`
}

// MutationTarget picks objects. An empty field matches all.
type MutationTarget struct {
	// Group is the object's API group.
	// +optional
	Group string `json:"group,omitempty"`
	// Version is the object's API version, without its group.
	// +optional
	Version string `json:"version,omitempty"`
	// Kind is the object's kind.
	// +optional
	Kind string `json:"kind,omitempty"`
	// Name is the object's name.
	// +optional
	Name string `json:"name,omitempty"`
	// Namespace is the object's namespace, after the target namespace has filled the blanks.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// WaveEntry is what a wave asks of the waves before it.
// +enum
type WaveEntry string

const (
	// WaitForApplied starts the wave once the earlier ones are applied.
	WaitForApplied WaveEntry = "waitForApplied"
	// WaitForHealthy starts the wave once the earlier ones are healthy, and fails it if they are degraded.
	WaitForHealthy WaveEntry = "waitForHealthy"
	// WaitForHealthyWithTimeout starts the wave once the earlier ones are healthy, or when the timeout has passed.
	WaitForHealthyWithTimeout WaveEntry = "waitForHealthyWithTimeout"
)

// WaveStrategy places objects in a wave.
type WaveStrategy struct {
	// Wave orders the objects: lower waves are applied first. Other objects are in wave 0.
	// +optional
	Wave int32 `json:"wave"`
	// Strategy is what the wave asks of the waves before it. The default is waitForApplied.
	// +optional
	Strategy WaveEntry `json:"strategy,omitempty"`
	// Timeout is how long waitForHealthyWithTimeout waits.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}
