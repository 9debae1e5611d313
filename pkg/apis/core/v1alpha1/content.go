package v1alpha1

// ContentType is a way to turn files into objects.
// +enum
type ContentType string

const (
	// ContentHelm renders a Helm chart.
	ContentHelm ContentType = "helm"
	// ContentManifests reads YAML and JSON files as they are.
	ContentManifests ContentType = "manifests"
	// ContentKustomize builds a kustomization.
	ContentKustomize ContentType = "kustomize"
	// ContentJsonnet evaluates a Jsonnet file.
	ContentJsonnet ContentType = "jsonnet"
	// ContentPlugin runs a command that the administrator installed.
	ContentPlugin ContentType = "plugin"
	// ContentAuto picks one of the others by the files in a directory, as Argo CD does.
	ContentAuto ContentType = "auto"
)

// Compatibility is another tool whose way of reading files is followed.
// +enum
type Compatibility string

// CompatibilityArgoCD reads the overrides in .argocd-source.yaml, reads directories by Argo CD's rules, names a Helm release
// after the Release, and lets the last of two objects of one name win.
const CompatibilityArgoCD Compatibility = "ArgoCD"

// Content says how a source's files become objects.
type Content struct {
	// Type names the one block that is set.
	Type ContentType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ContentType"`
	// Helm renders a chart.
	// +optional
	Helm *HelmContent `json:"helm,omitempty" protobuf:"bytes,2,opt,name=helm"`
	// Manifests reads plain manifests.
	// +optional
	Manifests *ManifestsContent `json:"manifests,omitempty" protobuf:"bytes,3,opt,name=manifests"`
	// Kustomize builds a kustomization.
	// +optional
	Kustomize *KustomizeContent `json:"kustomize,omitempty" protobuf:"bytes,4,opt,name=kustomize"`
	// Jsonnet evaluates a Jsonnet file.
	// +optional
	Jsonnet *JsonnetContent `json:"jsonnet,omitempty" protobuf:"bytes,5,opt,name=jsonnet"`
	// Plugin runs a command that the administrator installed.
	// +optional
	Plugin *PluginContent `json:"plugin,omitempty" protobuf:"bytes,6,opt,name=plugin"`
	// Auto names the directory whose files decide. It may be left out for the source's root.
	// +optional
	Auto *AutoContent `json:"auto,omitempty" protobuf:"bytes,7,opt,name=auto"`
	// Compatibility has the files read as another tool would. The type auto implies ArgoCD.
	// +optional
	Compatibility Compatibility `json:"compatibility,omitempty" protobuf:"bytes,8,opt,name=compatibility,casttype=Compatibility"`
}

// AutoContent picks a plugin that recognises a directory, else Kustomize, else Helm, else plain manifests.
type AutoContent struct {
	// Path is the directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
}

// ManifestsContent reads plain manifests.
type ManifestsContent struct {
	// Paths are files, or directories of .yaml, .yml and .json files. The default is the source's root.
	// +optional
	// +listType=atomic
	Paths []string `json:"paths,omitempty" protobuf:"bytes,1,rep,name=paths"`
	// Recurse also reads the directories below those in paths.
	// +optional
	Recurse bool `json:"recurse,omitempty" protobuf:"varint,2,opt,name=recurse"`
	// Include is a glob that a file's path below its directory must match. * matches / too, and {a,b} is a choice.
	// +optional
	Include string `json:"include,omitempty" protobuf:"bytes,3,opt,name=include"`
	// Exclude is such a glob for files to leave out. It wins over include.
	// +optional
	Exclude string `json:"exclude,omitempty" protobuf:"bytes,4,opt,name=exclude"`
	// Jsonnet, if set, also evaluates each .jsonnet file.
	// +optional
	Jsonnet *JsonnetOptions `json:"jsonnet,omitempty" protobuf:"bytes,5,opt,name=jsonnet"`
	// TargetNamespace is the namespace of objects and hooks that name none. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,6,opt,name=targetNamespace"`
}

// JsonnetContent evaluates a Jsonnet file.
type JsonnetContent struct {
	// Path is the file in the source.
	Path string `json:"path" protobuf:"bytes,1,opt,name=path"`
	// TargetNamespace is the namespace of objects and hooks that name none. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty" protobuf:"bytes,2,opt,name=targetNamespace"`

	JsonnetOptions `json:",inline" protobuf:"bytes,3,opt,name=jsonnetOptions"`
}

// JsonnetOptions are what a Jsonnet file is evaluated with.
type JsonnetOptions struct {
	// TLA are the top-level arguments.
	// +optional
	// +listType=atomic
	TLA []JsonnetVariable `json:"tla,omitempty" protobuf:"bytes,1,rep,name=tla"`
	// ExtVars are the variables that std.extVar reads.
	// +optional
	// +listType=atomic
	ExtVars []JsonnetVariable `json:"extVars,omitempty" protobuf:"bytes,2,rep,name=extVars"`
	// Libs are more directories to import from, relative to the source's root.
	// +optional
	// +listType=atomic
	Libs []string `json:"libs,omitempty" protobuf:"bytes,3,rep,name=libs"`
}

// JsonnetVariable is an argument or an external variable.
type JsonnetVariable struct {
	// Name is its name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is a string, unless code is set.
	// +optional
	Value string `json:"value" protobuf:"bytes,2,opt,name=value"`
	// Code evaluates the value as Jsonnet.
	// +optional
	Code bool `json:"code,omitempty" protobuf:"varint,3,opt,name=code"`
}

// PluginContent runs a command that the administrator installed.
type PluginContent struct {
	// Name is the plugin's name. The default is the first plugin that recognises the directory.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,1,opt,name=name"`
	// Path is the directory in the source that the command runs in. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,2,opt,name=path"`
	// Env reaches the command with ARGOCD_ENV_ before each name.
	// +optional
	// +listType=atomic
	Env []NameValue `json:"env,omitempty" protobuf:"bytes,3,rep,name=env"`
	// Parameters reach it as JSON in ARGOCD_APP_PARAMETERS, and one by one with PARAM_ before each name.
	// +optional
	// +listType=atomic
	Parameters []PluginParameter `json:"parameters,omitempty" protobuf:"bytes,4,rep,name=parameters"`
}

// PluginParameter is a parameter of a plugin.
// +protobuf.options.(gogoproto.goproto_stringer)=false
type PluginParameter struct {
	// Name is its name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// String is its value, if that is text.
	// +optional
	String *string `json:"string,omitempty" protobuf:"bytes,2,opt,name=string"`
	// Array is its value, if that is a list.
	// +optional
	// +listType=atomic
	Array []string `json:"array,omitempty" protobuf:"bytes,3,rep,name=array"`
	// Map is its value, if that is a map.
	// +optional
	Map map[string]string `json:"map,omitempty" protobuf:"bytes,4,rep,name=map"`
}
