package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MutationType is a kind of change to rendered objects.
// +enum
type MutationType string

const (
	// MutationJSONPatch applies the JSON patch (RFC 6902) in patches.
	MutationJSONPatch MutationType = "jsonPatch"
	// MutationStrategicMergePatch expands a Go template into YAML, and applies the result as a strategic merge patch, like
	// "kubectl patch". For a kind that is not built into Kubernetes, it works like goTemplate.
	MutationStrategicMergePatch MutationType = "strategicMergePatch"
	// MutationGoTemplate expands a Go template into YAML, and applies the result as a JSON merge patch (RFC 7386).
	MutationGoTemplate MutationType = "goTemplate"
	// MutationCELTransform evaluates a CEL expression that returns a map, and applies the result as a JSON merge patch (RFC
	// 7386).
	MutationCELTransform MutationType = "celTransform"
	// MutationSyncWave assigns the objects to the wave in waveStrategy.
	MutationSyncWave MutationType = "syncWave"
)

// Mutation is a change to rendered objects, made before they are stored and applied. Its templates and expressions can read the
// variables object, cluster and release. They are not checked when the Release is written: an error in them fails the render.
type Mutation struct {
	// Type is the kind of change.
	Type MutationType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=MutationType"`
	// Target selects the objects to change. The default is all objects. It is not an error if no object matches.
	// +optional
	Target MutationTarget `json:"target,omitempty,omitzero" protobuf:"bytes,2,opt,name=target"`
	// Patches are the operations of the JSON patch. At least one is required if type is jsonPatch. Other types must not set this
	// field.
	// +optional
	// +listType=atomic
	Patches []JSONPatchOperation `json:"patches,omitempty" protobuf:"bytes,3,rep,name=patches"`
	// Inline is a list of templates or CEL expressions, which are applied in order. It may be set only if type is
	// strategicMergePatch, goTemplate or celTransform. Those types require inline, from, or both.
	// +optional
	// +listType=atomic
	Inline []string `json:"inline,omitempty" protobuf:"bytes,4,rep,name=inline"`
	// From refers to a template or CEL expression in a ConfigMap, a Secret or a GitRepository, which is applied after those in
	// inline. When it changes, convoy renders the Release again. It may be set only if type is strategicMergePatch, goTemplate or
	// celTransform.
	// +optional
	From *MutationSource `json:"from,omitempty" protobuf:"bytes,5,opt,name=from"`
	// WaveStrategy is the wave to assign the objects to. It must be set if and only if type is syncWave.
	// +optional
	WaveStrategy *WaveStrategy `json:"waveStrategy,omitempty" protobuf:"bytes,6,opt,name=waveStrategy"`
}

// JSONPatchOperation is one operation of a JSON patch (RFC 6902).
type JSONPatchOperation struct {
	// Op is the operation: add, remove, replace, move, copy or test.
	Op string `json:"op" protobuf:"bytes,1,opt,name=op"`
	// Path is a JSON pointer to the field, such as /spec/replicas. In a key, write ~1 for "/" and ~0 for "~".
	Path string `json:"path" protobuf:"bytes,2,opt,name=path"`
	// From is a JSON pointer to the field to move or copy. It is required for the operations move and copy.
	// +optional
	From string `json:"from,omitempty" protobuf:"bytes,3,opt,name=from"`
	// Value is the value for the operations add, replace and test, which require it. It may be any JSON value except null. Each
	// string in it is expanded as a Go template, and remains a string.
	// +optional
	Value *runtime.RawExtension `json:"value,omitempty" protobuf:"bytes,4,opt,name=value"`
}

// MutationSourceKind is the kind of object that contains a mutation's template or expression.
// +enum
type MutationSourceKind string

const (
	// MutationFromConfigMap reads a key of a ConfigMap.
	MutationFromConfigMap MutationSourceKind = "ConfigMap"
	// MutationFromSecret reads a key of a Secret. To use it, you need permission to get the Secret.
	MutationFromSecret MutationSourceKind = "Secret"
	// MutationFromGitRepository reads a file in a GitRepository.
	MutationFromGitRepository MutationSourceKind = "GitRepository"
)

// MutationSource refers to a template or CEL expression that is stored outside the Release.
type MutationSource struct {
	// Kind is the kind of the object to read from.
	Kind MutationSourceKind `json:"kind" protobuf:"bytes,1,opt,name=kind,casttype=MutationSourceKind"`

	Reference `json:",inline" protobuf:"bytes,2,opt,name=reference"`
	// Path is the key in the ConfigMap or Secret, or the path of the file relative to the root of the Git repository.
	Path string `json:"path" protobuf:"bytes,3,opt,name=path"`
	// Ref selects the commit to read. It may be set only if kind is GitRepository. The default is the repository's HEAD.
	// +optional
	Ref GitRef `json:"ref,omitempty,omitzero" protobuf:"bytes,4,opt,name=ref"`
}

// MutationTarget selects the objects that a mutation changes. An object must match every field that is set. An empty field
// matches all objects.
type MutationTarget struct {
	// Group is the API group of the objects, such as apps.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Version is the API version of the objects without the group, such as v1.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
	// Kind is the kind of the objects, such as Deployment.
	// +optional
	Kind string `json:"kind,omitempty" protobuf:"bytes,3,opt,name=kind"`
	// Name is the name of the objects.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,4,opt,name=name"`
	// Namespace is the namespace of the objects. An object that is rendered without a namespace is matched by the target
	// namespace.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,5,opt,name=namespace"`
}

// WaveEntry is the condition that earlier waves must meet before a wave starts.
// +enum
type WaveEntry string

const (
	// WaitForApplied starts the wave when the earlier waves are applied.
	WaitForApplied WaveEntry = "waitForApplied"
	// WaitForHealthy starts the wave when the earlier waves are healthy. If one of their objects is degraded, the sync fails.
	WaitForHealthy WaveEntry = "waitForHealthy"
	// WaitForHealthyWithTimeout starts the wave when the earlier waves are healthy, or when the timeout has passed even if they
	// are not.
	WaitForHealthyWithTimeout WaveEntry = "waitForHealthyWithTimeout"
)

// WaveStrategy assigns objects to a wave. A wave is a group of objects that a sync applies together. In spec.syncPolicy, it assigns
// the Release to a wave among the Releases of its Cluster instead.
type WaveStrategy struct {
	// Wave is the number of the wave, which may be negative. Waves with lower numbers are applied first. The default is 0, which
	// is also the wave of all objects that are not assigned to one. For a hook in a chart, this is the hook's weight.
	// +optional
	Wave int32 `json:"wave" protobuf:"varint,1,opt,name=wave"`
	// Strategy is the condition that earlier waves must meet before this wave starts. If the objects in a wave have different
	// strategies, the strictest one applies. The default is waitForApplied.
	// +optional
	Strategy WaveEntry `json:"strategy,omitempty" protobuf:"bytes,2,opt,name=strategy,casttype=WaveEntry"`
	// Timeout is the longest time to wait for earlier waves to become healthy. It is required if strategy is
	// waitForHealthyWithTimeout, and must be positive.
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty" protobuf:"bytes,3,opt,name=timeout"`
}
