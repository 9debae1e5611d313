package v1alpha1

// ContentType is a way to render files into Kubernetes objects.
// +enum
type ContentType string

const (
	// ContentHelm renders a Helm chart.
	ContentHelm ContentType = "helm"
	// ContentManifests reads plain YAML and JSON manifests.
	ContentManifests ContentType = "manifests"
	// ContentKustomize builds a kustomization.
	ContentKustomize ContentType = "kustomize"
	// ContentJsonnet evaluates a Jsonnet file.
	ContentJsonnet ContentType = "jsonnet"
	// ContentPlugin runs a plugin that the administrator installed.
	ContentPlugin ContentType = "plugin"
	// ContentAuto chooses the type from the files in a directory, as Argo CD does.
	ContentAuto ContentType = "auto"
)

// Compatibility names another tool whose rules for reading files convoy follows.
// +enum
type Compatibility string

// CompatibilityArgoCD follows Argo CD. convoy reads the overrides in .argocd-source.yaml, reads directories by Argo CD's rules,
// and uses the Release's name as the default Helm release name. If an object is rendered twice, the last one is used.
const CompatibilityArgoCD Compatibility = "ArgoCD"

// CompatibilityFlux follows Flux, and requires the type kustomize. A directory needs no kustomization.yaml, a kustomization may
// read any file of the source, and Flux's annotations that protect an object from being pruned or applied take effect.
const CompatibilityFlux Compatibility = "Flux"

// Content describes how a source's files are rendered into Kubernetes objects.
type Content struct {
	// Type is the way to render the files. The field with the same name holds the settings, and defaults to an empty block. For
	// the type auto, that field is not defaulted, and is optional. The fields of the other types must not be set.
	Type ContentType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ContentType"`
	// Helm contains the settings for rendering a Helm chart. It may be set only if type is helm.
	// +optional
	Helm *HelmContent `json:"helm,omitempty" protobuf:"bytes,2,opt,name=helm"`
	// Manifests contains the settings for reading plain manifests. It may be set only if type is manifests.
	// +optional
	Manifests *ManifestsContent `json:"manifests,omitempty" protobuf:"bytes,3,opt,name=manifests"`
	// Kustomize contains the settings for building a kustomization. It may be set only if type is kustomize.
	// +optional
	Kustomize *KustomizeContent `json:"kustomize,omitempty" protobuf:"bytes,4,opt,name=kustomize"`
	// Jsonnet contains the settings for evaluating a Jsonnet file. It may be set only if type is jsonnet.
	// +optional
	Jsonnet *JsonnetContent `json:"jsonnet,omitempty" protobuf:"bytes,5,opt,name=jsonnet"`
	// Plugin contains the settings for running a plugin. It may be set only if type is plugin.
	// +optional
	Plugin *PluginContent `json:"plugin,omitempty" protobuf:"bytes,6,opt,name=plugin"`
	// Auto selects the directory whose files determine the type. It may be set only if type is auto. The default is the root of
	// the source.
	// +optional
	Auto *AutoContent `json:"auto,omitempty" protobuf:"bytes,7,opt,name=auto"`
	// Compatibility makes convoy read the files the way another tool does. By default, convoy uses its own rules, except that the
	// type auto always implies ArgoCD.
	// +optional
	Compatibility Compatibility `json:"compatibility,omitempty" protobuf:"bytes,8,opt,name=compatibility,casttype=Compatibility"`
}

// AutoContent chooses how to render a directory from the files in it. convoy uses the first of these that applies: a plugin that
// recognizes the directory, Kustomize, Helm, or plain manifests.
type AutoContent struct {
	// Path is the directory to render, relative to the root of the source. The default is the root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
}

// ManifestsContent selects plain YAML and JSON manifests.
type ManifestsContent struct {
	// Paths are the files and directories to read, relative to the root of the source. In a directory, convoy reads the .yaml,
	// .yml and .json files. The default is the root.
	// +optional
	// +listType=atomic
	Paths []string `json:"paths,omitempty" protobuf:"bytes,1,rep,name=paths"`
	// Recurse also reads the subdirectories of each directory in paths. The default is false.
	// +optional
	Recurse bool `json:"recurse,omitempty" protobuf:"varint,2,opt,name=recurse"`
	// Include is a glob pattern that selects the files to read from a directory. It is matched against the file's path relative
	// to that directory. "*" and "?" also match "/", and "{a,b}" matches either a or b. By default, all files are read.
	// +optional
	Include string `json:"include,omitempty" protobuf:"bytes,3,opt,name=include"`
	// Exclude is a glob pattern for files to skip, with the same syntax as include. It takes precedence over include.
	// +optional
	Exclude string `json:"exclude,omitempty" protobuf:"bytes,4,opt,name=exclude"`
	// Jsonnet makes convoy also evaluate each .jsonnet file, with these options. Set it to {} if no options are needed.
	// +optional
	Jsonnet *JsonnetOptions `json:"jsonnet,omitempty" protobuf:"bytes,5,opt,name=jsonnet"`
	// TargetNamespace is the namespace for objects and hooks that do not specify one. It takes precedence over
	// spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,6,opt,name=targetNamespace"`
}

// JsonnetContent selects a Jsonnet file to evaluate.
type JsonnetContent struct {
	// Path is the Jsonnet file, relative to the root of the source. It must evaluate to a Kubernetes object, a List, or arrays
	// and maps of those.
	Path string `json:"path" protobuf:"bytes,1,opt,name=path"`
	// TargetNamespace is the namespace for objects and hooks that do not specify one. It takes precedence over
	// spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,2,opt,name=targetNamespace"`

	JsonnetOptions `json:",inline" protobuf:"bytes,3,opt,name=jsonnetOptions"`
}

// JsonnetOptions are the inputs for evaluating a Jsonnet file.
type JsonnetOptions struct {
	// TLA are the top-level arguments to pass to the file.
	// +optional
	// +listType=atomic
	TLA []JsonnetVariable `json:"tla,omitempty" protobuf:"bytes,1,rep,name=tla"`
	// ExtVars are the external variables, which the file reads with std.extVar.
	// +optional
	// +listType=atomic
	ExtVars []JsonnetVariable `json:"extVars,omitempty" protobuf:"bytes,2,rep,name=extVars"`
	// Libs are additional directories to search for imports, relative to the root of the source. Later entries take precedence.
	// +optional
	// +listType=atomic
	Libs []string `json:"libs,omitempty" protobuf:"bytes,3,rep,name=libs"`
}

// JsonnetVariable is a top-level argument or an external variable.
type JsonnetVariable struct {
	// Name is the name of the argument or variable.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is the value of the argument or variable. It is passed as a string, unless code is true. It may refer to build
	// variables such as $ARGOCD_APP_NAME.
	// +optional
	Value string `json:"value" protobuf:"bytes,2,opt,name=value"`
	// Code evaluates the value as Jsonnet code instead of passing it as a string. The default is false.
	// +optional
	Code bool `json:"code,omitempty" protobuf:"varint,3,opt,name=code"`
}

// PluginContent selects a plugin, which is a command that prints Kubernetes objects. An administrator installs plugins with the
// controller manager's --plugin-config flag.
type PluginContent struct {
	// Name is the name of the plugin. The default is the first plugin that recognizes the directory.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,1,opt,name=name"`
	// Path is the directory in which the plugin runs, relative to the root of the source. The default is the root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,2,opt,name=path"`
	// Env is a list of environment variables for the plugin. convoy adds the prefix ARGOCD_ENV_ to each name. A name must not be
	// empty or contain "=". A value may refer to build variables such as $ARGOCD_APP_NAME.
	// +optional
	// +listType=atomic
	Env []NameValue `json:"env,omitempty" protobuf:"bytes,3,rep,name=env"`
	// Parameters is a list of parameters for the plugin. The plugin receives the list as JSON in the environment variable
	// ARGOCD_APP_PARAMETERS, and each parameter in variables whose names start with PARAM_.
	// +optional
	// +listType=atomic
	Parameters []PluginParameter `json:"parameters,omitempty" protobuf:"bytes,4,rep,name=parameters"`
}

// PluginParameter is a parameter of a plugin.
// +protobuf.options.(gogoproto.goproto_stringer)=false
type PluginParameter struct {
	// Name is the name of the parameter.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// String is the value of a string parameter.
	// +optional
	String *string `json:"string,omitempty" protobuf:"bytes,2,opt,name=string"`
	// Array is the value of a list parameter.
	// +optional
	// +listType=atomic
	Array []string `json:"array,omitempty" protobuf:"bytes,3,rep,name=array"`
	// Map is the value of a map parameter.
	// +optional
	Map map[string]string `json:"map,omitempty" protobuf:"bytes,4,rep,name=map"`
}
