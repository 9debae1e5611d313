package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MutationType is a kind of change to rendered objects.
// +enum
type MutationType string

const (
	// MutationJSONPatch applies a JSON patch, as in RFC 6902.
	MutationJSONPatch MutationType = "jsonPatch"
	// MutationStrategicMergePatch merges YAML as "kubectl patch" does.
	MutationStrategicMergePatch MutationType = "strategicMergePatch"
	// MutationGoTemplate merges the YAML that a template gives, as in RFC 7386.
	MutationGoTemplate MutationType = "goTemplate"
	// MutationCELTransform merges the map that a CEL expression gives, as in RFC 7386.
	MutationCELTransform MutationType = "celTransform"
	// MutationSyncWave puts objects in a wave.
	MutationSyncWave MutationType = "syncWave"
)

// Mutation changes the rendered objects that it targets.
type Mutation struct {
	// Type is the kind of change.
	Type MutationType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=MutationType"`
	// Target picks the objects to change. The default is all of them.
	// +optional
	Target MutationTarget `json:"target,omitempty,omitzero" protobuf:"bytes,2,opt,name=target"`
	// Patches are the operations of a jsonPatch.
	// +optional
	// +listType=atomic
	Patches []JSONPatchOperation `json:"patches,omitempty" protobuf:"bytes,3,rep,name=patches"`
	// Inline are the texts of a strategicMergePatch, a goTemplate or a celTransform. They run in order, and before the text that from names.
	// +optional
	// +listType=atomic
	Inline []string `json:"inline,omitempty" protobuf:"bytes,4,rep,name=inline"`
	// From is one more such text, kept elsewhere. A change to it renders again.
	// +optional
	From *MutationSource `json:"from,omitempty" protobuf:"bytes,5,opt,name=from"`
	// WaveStrategy is the wave that a syncWave mutation assigns.
	// +optional
	WaveStrategy *WaveStrategy `json:"waveStrategy,omitempty" protobuf:"bytes,6,opt,name=waveStrategy"`
}

// JSONPatchOperation is an operation of a JSON patch.
type JSONPatchOperation struct {
	// Op is add, remove, replace, move, copy or test.
	Op string `json:"op" protobuf:"bytes,1,opt,name=op"`
	// Path points at the field.
	Path string `json:"path" protobuf:"bytes,2,opt,name=path"`
	// From points at the field to move or copy.
	// +optional
	From string `json:"from,omitempty" protobuf:"bytes,3,opt,name=from"`
	// Value is any JSON. Each string in it is a template.
	// +optional
	Value *runtime.RawExtension `json:"value,omitempty" protobuf:"bytes,4,opt,name=value"`
}

// MutationSourceKind is a kind of object that holds a mutation's text.
// +enum
type MutationSourceKind string

const (
	// MutationFromConfigMap reads a key of a ConfigMap.
	MutationFromConfigMap MutationSourceKind = "ConfigMap"
	// MutationFromSecret reads a key of a Secret. Whoever sets it must be allowed to get the Secret.
	MutationFromSecret MutationSourceKind = "Secret"
	// MutationFromGitRepository reads a file of a GitRepository.
	MutationFromGitRepository MutationSourceKind = "GitRepository"
)

// MutationSource says where a mutation's text is kept.
type MutationSource struct {
	// Kind is the kind of the object that holds it.
	Kind MutationSourceKind `json:"kind" protobuf:"bytes,1,opt,name=kind,casttype=MutationSourceKind"`

	Reference `json:",inline" protobuf:"bytes,2,opt,name=reference"`
	// Path is the key, or the file.
	Path string `json:"path" protobuf:"bytes,3,opt,name=path"`
	// Ref picks the commit of a GitRepository. The default is its HEAD.
	// +optional
	Ref GitRef `json:"ref,omitempty,omitzero" protobuf:"bytes,4,opt,name=ref"`
}

// MutationTarget picks objects. An empty field matches all.
type MutationTarget struct {
	// Group is the object's API group.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Version is the object's API version, without its group.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
	// Kind is the object's kind.
	// +optional
	Kind string `json:"kind,omitempty" protobuf:"bytes,3,opt,name=kind"`
	// Name is the object's name.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,4,opt,name=name"`
	// Namespace is the object's namespace, after the target namespace has filled the blanks.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,5,opt,name=namespace"`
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
	Wave int32 `json:"wave" protobuf:"varint,1,opt,name=wave"`
	// Strategy is what the wave asks of the waves before it. The default is waitForApplied.
	// +optional
	Strategy WaveEntry `json:"strategy,omitempty" protobuf:"bytes,2,opt,name=strategy,casttype=WaveEntry"`
	// Timeout is how long waitForHealthyWithTimeout waits.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,3,opt,name=timeout"`
}
