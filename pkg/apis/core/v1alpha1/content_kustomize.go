package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// KustomizeContent builds a kustomization. The options edit its file before the build, as "kustomize edit" would.
type KustomizeContent struct {
	// Path is the kustomization's directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty"`
	// TargetNamespace moves every object into a namespace, which is also that of the hooks. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// Namespace replaces the file's namespace, and so moves the objects but not the hooks in lifecycle.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// NamePrefix replaces the file's prefix.
	// +optional
	NamePrefix string `json:"namePrefix,omitempty"`
	// NameSuffix replaces the file's suffix.
	// +optional
	NameSuffix string `json:"nameSuffix,omitempty"`
	// Images are name:tag, name@digest, old=new or old=new:tag. Each replaces the file's entry for that image.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty"`
	// Replicas set the counts of workloads.
	// +optional
	// +listType=atomic
	Replicas []KustomizeReplicas `json:"replicas,omitempty"`
	// CommonLabels are added to metadata, selectors and Pod templates.
	// +optional
	CommonLabels map[string]string `json:"commonLabels,omitempty"`
	// LabelWithoutSelector keeps those labels out of selectors and Pod templates.
	// +optional
	LabelWithoutSelector bool `json:"labelWithoutSelector,omitempty"`
	// LabelIncludeTemplates lets them into Pod templates all the same.
	// +optional
	LabelIncludeTemplates bool `json:"labelIncludeTemplates,omitempty"`
	// ForceCommonLabels overwrites a label that the file already sets, which is otherwise an error.
	// +optional
	ForceCommonLabels bool `json:"forceCommonLabels,omitempty"`
	// CommonAnnotations are added to every object.
	// +optional
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty"`
	// CommonAnnotationsEnvsubst puts the build variables into their values.
	// +optional
	CommonAnnotationsEnvsubst bool `json:"commonAnnotationsEnvsubst,omitempty"`
	// ForceCommonAnnotations overwrites an annotation that the file already sets, which is otherwise an error.
	// +optional
	ForceCommonAnnotations bool `json:"forceCommonAnnotations,omitempty"`
	// Patches come after the file's own.
	// +optional
	// +listType=atomic
	Patches []KustomizePatch `json:"patches,omitempty"`
	// Components are directories, relative to path, that come after the file's own.
	// +optional
	// +listType=atomic
	Components []string `json:"components,omitempty"`
}

// KustomizeReplicas sets the count of a workload.
type KustomizeReplicas struct {
	// Name is the workload's name.
	Name string `json:"name"`
	// Count is a number, or a string that holds one.
	Count intstr.IntOrString `json:"count"`
}

// KustomizePatch is a strategic merge patch or a JSON patch. Set patch or path.
type KustomizePatch struct {
	// Patch is the patch's text.
	// +optional
	Patch string `json:"patch,omitempty"`
	// Path is the patch's file, relative to the kustomization.
	// +optional
	Path string `json:"path,omitempty"`
	// Target picks the objects to patch.
	// +optional
	Target *KustomizeSelector `json:"target,omitempty"`
	// Options are allowNameChange and allowKindChange.
	// +optional
	Options map[string]bool `json:"options,omitempty"`
}

// KustomizeSelector picks objects as Kustomize does. All that is set must hold.
type KustomizeSelector struct {
	// Group is a pattern for the object's API group.
	// +optional
	Group string `json:"group,omitempty"`
	// Version is a pattern for its API version.
	// +optional
	Version string `json:"version,omitempty"`
	// Kind is a pattern for its kind.
	// +optional
	Kind string `json:"kind,omitempty"`
	// Name is a pattern for its name.
	// +optional
	Name string `json:"name,omitempty"`
	// Namespace is a pattern for its namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// LabelSelector picks by labels.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`
	// AnnotationSelector picks by annotations.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
