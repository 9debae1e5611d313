package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// KustomizeContent contains the settings for building a kustomization. convoy edits the kustomization file with these settings
// before the build, as "kustomize edit" does. Remote bases, helmCharts and Kustomize's exec and function plugins are not
// supported.
type KustomizeContent struct {
	// Path is the directory of the kustomization, relative to the root of the source. The default is the root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
	// TargetNamespace moves every namespaced object into this namespace. It is also the default namespace for hooks, and takes
	// precedence over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,2,opt,name=targetNamespace"`
	// Namespace replaces the namespace in the kustomization file. It moves the objects, but not the hooks in the Release's
	// lifecycle field. If targetNamespace is also set, the two must be equal.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,3,opt,name=namespace"`
	// NamePrefix replaces the namePrefix in the kustomization file.
	// +optional
	NamePrefix string `json:"namePrefix,omitempty" protobuf:"bytes,4,opt,name=namePrefix"`
	// NameSuffix replaces the nameSuffix in the kustomization file.
	// +optional
	NameSuffix string `json:"nameSuffix,omitempty" protobuf:"bytes,5,opt,name=nameSuffix"`
	// Images is a list of image overrides, each in the form name:tag, name@digest, old=new or old=new:tag. Each replaces the
	// entry for the same image in the kustomization file.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty" protobuf:"bytes,6,rep,name=images"`
	// Replicas is a list of overrides for the replica counts of workloads.
	// +optional
	// +listType=atomic
	Replicas []KustomizeReplicas `json:"replicas,omitempty" protobuf:"bytes,7,rep,name=replicas"`
	// CommonLabels are the labels to add to the metadata, selectors and Pod templates of all objects.
	// +optional
	CommonLabels map[string]string `json:"commonLabels,omitempty" protobuf:"bytes,8,rep,name=commonLabels"`
	// LabelWithoutSelector adds commonLabels only to the metadata of objects, and not to selectors or Pod templates. The default
	// is false.
	// +optional
	LabelWithoutSelector bool `json:"labelWithoutSelector,omitempty" protobuf:"varint,9,opt,name=labelWithoutSelector"`
	// LabelIncludeTemplates adds commonLabels to Pod templates too, but still not to selectors. It may be true only if
	// labelWithoutSelector is true. The default is false.
	// +optional
	LabelIncludeTemplates bool `json:"labelIncludeTemplates,omitempty" protobuf:"varint,10,opt,name=labelIncludeTemplates"`
	// ForceCommonLabels allows commonLabels to overwrite a label that the kustomization file already sets. The default is false,
	// so such a label fails the render.
	// +optional
	ForceCommonLabels bool `json:"forceCommonLabels,omitempty" protobuf:"varint,11,opt,name=forceCommonLabels"`
	// CommonAnnotations are the annotations to add to all objects.
	// +optional
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty" protobuf:"bytes,12,rep,name=commonAnnotations"`
	// CommonAnnotationsEnvsubst expands build variables, such as $ARGOCD_APP_NAME, in the values of commonAnnotations. The
	// default is false.
	// +optional
	CommonAnnotationsEnvsubst bool `json:"commonAnnotationsEnvsubst,omitempty" protobuf:"varint,13,opt,name=commonAnnotationsEnvsubst"`
	// ForceCommonAnnotations allows commonAnnotations to overwrite an annotation that the kustomization file already sets. The
	// default is false, so such an annotation fails the render.
	// +optional
	ForceCommonAnnotations bool `json:"forceCommonAnnotations,omitempty" protobuf:"varint,14,opt,name=forceCommonAnnotations"`
	// Patches is a list of patches to apply after those in the kustomization file.
	// +optional
	// +listType=atomic
	Patches []KustomizePatch `json:"patches,omitempty" protobuf:"bytes,15,rep,name=patches"`
	// Components are the directories of Kustomize components to add after those in the kustomization file. Each is relative to
	// path, and must stay within the source.
	// +optional
	// +listType=atomic
	Components []string `json:"components,omitempty" protobuf:"bytes,16,rep,name=components"`
	// PostBuild replaces variables in the objects after the build. By default, nothing is replaced.
	// +optional
	PostBuild *PostBuild `json:"postBuild,omitempty" protobuf:"bytes,17,opt,name=postBuild"`
}

// KustomizeReplicas overrides the replica count of a workload.
type KustomizeReplicas struct {
	// Name is the name of the workload.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Count is the number of replicas, as an integer or a string that contains an integer. It must not be negative.
	Count intstr.IntOrString `json:"count" protobuf:"bytes,2,opt,name=count"`
}

// KustomizePatch is a strategic merge patch or a JSON patch. Exactly one of patch and path must be set.
type KustomizePatch struct {
	// Patch is the text of the patch.
	// +optional
	Patch string `json:"patch,omitempty" protobuf:"bytes,1,opt,name=patch"`
	// Path is the file that contains the patch, relative to the directory of the kustomization.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,2,opt,name=path"`
	// Target selects the objects to patch.
	// +optional
	Target *KustomizeSelector `json:"target,omitempty" protobuf:"bytes,3,opt,name=target"`
	// Options are the options of the patch. The allowed keys are allowNameChange and allowKindChange.
	// +optional
	Options map[string]bool `json:"options,omitempty" protobuf:"bytes,4,rep,name=options"`
}

// KustomizeSelector selects objects in the same way as the target of a patch in Kustomize. An object must match every field that
// is set.
type KustomizeSelector struct {
	// Group is a regular expression for the API group of the objects.
	// +optional
	Group string `json:"group,omitempty" protobuf:"bytes,1,opt,name=group"`
	// Version is a regular expression for the API version of the objects, without the group.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
	// Kind is a regular expression for the kind of the objects.
	// +optional
	Kind string `json:"kind,omitempty" protobuf:"bytes,3,opt,name=kind"`
	// Name is a regular expression for the name of the objects.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,4,opt,name=name"`
	// Namespace is a regular expression for the namespace of the objects.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,5,opt,name=namespace"`
	// LabelSelector is a label selector, such as "app=shop,tier!=db".
	// +optional
	LabelSelector string `json:"labelSelector,omitempty" protobuf:"bytes,6,opt,name=labelSelector"`
	// AnnotationSelector is a selector for annotations, with the same syntax as a label selector.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty" protobuf:"bytes,7,opt,name=annotationSelector"`
}
