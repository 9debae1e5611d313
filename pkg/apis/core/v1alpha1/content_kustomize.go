package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// KustomizeContent builds a kustomization. The options edit its file before the build, as "kustomize edit" would.
type KustomizeContent struct {
	// Path is the kustomization's directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
	// TargetNamespace moves every object into a namespace, which is also that of the hooks. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,2,opt,name=targetNamespace"`
	// Namespace replaces the file's namespace, and so moves the objects but not the hooks in lifecycle.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// NamePrefix replaces the file's prefix.
	// +optional
	NamePrefix string `json:"namePrefix,omitempty" protobuf:"bytes,4,opt,name=namePrefix"`
	// NameSuffix replaces the file's suffix.
	// +optional
	NameSuffix string `json:"nameSuffix,omitempty" protobuf:"bytes,5,opt,name=nameSuffix"`
	// Images are name:tag, name@digest, old=new or old=new:tag. Each replaces the file's entry for that image.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty" protobuf:"bytes,6,rep,name=images"`
	// Replicas set the counts of workloads.
	// +optional
	// +listType=atomic
	Replicas []KustomizeReplicas `json:"replicas,omitempty" protobuf:"bytes,7,rep,name=replicas"`
	// CommonLabels are added to metadata, selectors and Pod templates.
	// +optional
	CommonLabels map[string]string `json:"commonLabels,omitempty" protobuf:"bytes,8,rep,name=commonLabels"`
	// LabelWithoutSelector keeps those labels out of selectors and Pod templates.
	// +optional
	LabelWithoutSelector bool `json:"labelWithoutSelector,omitempty" protobuf:"varint,9,opt,name=labelWithoutSelector"`
	// LabelIncludeTemplates lets them into Pod templates all the same.
	// +optional
	LabelIncludeTemplates bool `json:"labelIncludeTemplates,omitempty" protobuf:"varint,10,opt,name=labelIncludeTemplates"`
	// ForceCommonLabels overwrites a label that the file already sets, which is otherwise an error.
	// +optional
	ForceCommonLabels bool `json:"forceCommonLabels,omitempty" protobuf:"varint,11,opt,name=forceCommonLabels"`
	// CommonAnnotations are added to every object.
	// +optional
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty" protobuf:"bytes,12,rep,name=commonAnnotations"`
	// CommonAnnotationsEnvsubst puts the build variables into their values.
	// +optional
	CommonAnnotationsEnvsubst bool `json:"commonAnnotationsEnvsubst,omitempty" protobuf:"varint,13,opt,name=commonAnnotationsEnvsubst"`
	// ForceCommonAnnotations overwrites an annotation that the file already sets, which is otherwise an error.
	// +optional
	ForceCommonAnnotations bool `json:"forceCommonAnnotations,omitempty" protobuf:"varint,14,opt,name=forceCommonAnnotations"`
	// Patches come after the file's own.
	// +optional
	// +listType=atomic
	Patches []KustomizePatch `json:"patches,omitempty" protobuf:"bytes,15,rep,name=patches"`
	// Components are directories, relative to path, that come after the file's own.
	// +optional
	// +listType=atomic
	Components []string `json:"components,omitempty" protobuf:"bytes,16,rep,name=components"`
}

// KustomizeReplicas sets the count of a workload.
type KustomizeReplicas struct {
	// Name is the workload's name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Count is a number, or a string that holds one.
	Count intstr.IntOrString `json:"count" protobuf:"bytes,2,opt,name=count"`
}

// KustomizePatch is a strategic merge patch or a JSON patch. Set patch or path.
type KustomizePatch struct {
	// Patch is the patch's text.
	// +optional
	Patch string `json:"patch,omitempty" protobuf:"bytes,1,opt,name=patch"`
	// Path is the patch's file, relative to the kustomization.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,2,opt,name=path"`
	// Target picks the objects to patch.
	// +optional
	Target *KustomizeSelector `json:"target,omitempty" protobuf:"bytes,3,opt,name=target"`
	// Options are allowNameChange and allowKindChange.
	// +optional
	Options map[string]bool `json:"options,omitempty" protobuf:"bytes,4,rep,name=options"`
}

// KustomizeSelector picks objects as Kustomize does. All that is set must hold.
type KustomizeSelector struct {
	// Group is a pattern for the object's API group.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Version is a pattern for its API version.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
	// Kind is a pattern for its kind.
	// +optional
	Kind string `json:"kind,omitempty" protobuf:"bytes,3,opt,name=kind"`
	// Name is a pattern for its name.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,4,opt,name=name"`
	// Namespace is a pattern for its namespace.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,5,opt,name=namespace"`
	// LabelSelector picks by labels.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty" protobuf:"bytes,6,opt,name=labelSelector"`
	// AnnotationSelector picks by annotations.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty" protobuf:"bytes,7,opt,name=annotationSelector"`
}
