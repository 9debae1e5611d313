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
	Type ContentType `json:"type"`
	// Helm renders a chart.
	// +optional
	Helm *HelmContent `json:"helm,omitempty"`
	// Manifests reads plain manifests.
	// +optional
	Manifests *ManifestsContent `json:"manifests,omitempty"`
	// Kustomize builds a kustomization.
	// +optional
	Kustomize *KustomizeContent `json:"kustomize,omitempty"`
	// Jsonnet evaluates a Jsonnet file.
	// +optional
	Jsonnet *JsonnetContent `json:"jsonnet,omitempty"`
	// Plugin runs a command that the administrator installed.
	// +optional
	Plugin *PluginContent `json:"plugin,omitempty"`
	// Auto names the directory whose files decide. It may be left out for the source's root.
	// +optional
	Auto *AutoContent `json:"auto,omitempty"`
	// Compatibility has the files read as another tool would. The type auto implies ArgoCD.
	// +optional
	Compatibility Compatibility `json:"compatibility,omitempty"`
}

// AutoContent picks a plugin that recognises a directory, else Kustomize, else Helm, else plain manifests.
type AutoContent struct {
	// Path is the directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty"`
}

// ManifestsContent reads plain manifests.
type ManifestsContent struct {
	// Paths are files, or directories of .yaml, .yml and .json files. The default is the source's root.
	// +optional
	// +listType=atomic
	Paths []string `json:"paths,omitempty"`
	// Recurse also reads the directories below those in paths.
	// +optional
	Recurse bool `json:"recurse,omitempty"`
	// Include is a glob that a file's path below its directory must match. * matches / too, and {a,b} is a choice.
	// +optional
	Include string `json:"include,omitempty"`
	// Exclude is such a glob for files to leave out. It wins over include.
	// +optional
	Exclude string `json:"exclude,omitempty"`
	// Jsonnet, if set, also evaluates each .jsonnet file.
	// +optional
	Jsonnet *JsonnetOptions `json:"jsonnet,omitempty"`
	// TargetNamespace is the namespace of objects and hooks that name none. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
}

// JsonnetContent evaluates a Jsonnet file.
type JsonnetContent struct {
	// Path is the file in the source.
	Path string `json:"path"`
	// TargetNamespace is the namespace of objects and hooks that name none. It wins over spec.targetNamespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	JsonnetOptions `json:",inline"`
}

// JsonnetOptions are what a Jsonnet file is evaluated with.
type JsonnetOptions struct {
	// TLA are the top-level arguments.
	// +optional
	// +listType=atomic
	TLA []JsonnetVariable `json:"tla,omitempty"`
	// ExtVars are the variables that std.extVar reads.
	// +optional
	// +listType=atomic
	ExtVars []JsonnetVariable `json:"extVars,omitempty"`
	// Libs are more directories to import from, relative to the source's root.
	// +optional
	// +listType=atomic
	Libs []string `json:"libs,omitempty"`
}

// JsonnetVariable is an argument or an external variable.
type JsonnetVariable struct {
	// Name is its name.
	Name string `json:"name"`
	// Value is a string, unless code is set.
	// +optional
	Value string `json:"value"`
	// Code evaluates the value as Jsonnet.
	// +optional
	Code bool `json:"code,omitempty"`
}

// PluginContent runs a command that the administrator installed.
type PluginContent struct {
	// Name is the plugin's name. The default is the first plugin that recognises the directory.
	// +optional
	Name string `json:"name,omitempty"`
	// Path is the directory in the source that the command runs in. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty"`
	// Env reaches the command with ARGOCD_ENV_ before each name.
	// +optional
	// +listType=atomic
	Env []NameValue `json:"env,omitempty"`
	// Parameters reach it as JSON in ARGOCD_APP_PARAMETERS, and one by one with PARAM_ before each name.
	// +optional
	// +listType=atomic
	Parameters []PluginParameter `json:"parameters,omitempty"`
}

// PluginParameter is a parameter of a plugin.
type PluginParameter struct {
	// Name is its name.
	Name string `json:"name"`
	// String is its value, if that is text.
	// +optional
	String *string `json:"string,omitempty"`
	// Array is its value, if that is a list.
	// +optional
	// +listType=atomic
	Array []string `json:"array,omitempty"`
	// Map is its value, if that is a map.
	// +optional
	Map map[string]string `json:"map,omitempty"`
}
