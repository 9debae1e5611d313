package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// DependencyMode says where a chart's dependencies come from.
// +enum
type DependencyMode string

const (
	// DependenciesVendored takes them from the chart's charts/ directory.
	DependenciesVendored DependencyMode = "vendored"
	// DependenciesResolve fetches those that are missing there, at the versions in Chart.lock if there is one.
	DependenciesResolve DependencyMode = "resolve"
)

// HelmContent renders a Helm chart.
type HelmContent struct {
	// Path is the chart's directory in the source. The default is the source's root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
	// ReleaseName is what the chart sees as .Release.Name. The default is the chart's name.
	// +optional
	ReleaseName string `json:"releaseName,omitempty" protobuf:"bytes,2,opt,name=releaseName"`
	// ReleaseNamespace is what the chart sees as .Release.Namespace. It wins over spec.targetNamespace.
	// +optional
	ReleaseNamespace string `json:"releaseNamespace,omitempty" protobuf:"bytes,3,opt,name=releaseNamespace"`
	// DependencyMode says where subcharts come from. The default is vendored.
	// +optional
	DependencyMode DependencyMode `json:"dependencyMode,omitempty" protobuf:"bytes,4,opt,name=dependencyMode,casttype=DependencyMode"`
	// SkipCRDs leaves out the chart's crds/ directory.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty" protobuf:"varint,5,opt,name=skipCRDs"`
	// Values are merged over the chart's own, in order, by Helm's rules.
	// +optional
	// +listType=atomic
	Values []HelmValues `json:"values,omitempty" protobuf:"bytes,6,rep,name=values"`
}

// ValuesType is a place that Helm values come from.
// +enum
type ValuesType string

const (
	// ValuesInline are written in the Release.
	ValuesInline ValuesType = "inline"
	// ValuesConfigMap are in a ConfigMap.
	ValuesConfigMap ValuesType = "configMap"
	// ValuesSecret are in a Secret.
	ValuesSecret ValuesType = "secret"
	// ValuesGitRepository are in files of a GitRepository.
	ValuesGitRepository ValuesType = "gitRepository"
	// ValuesFile are in a file of the chart's own source.
	ValuesFile ValuesType = "file"
	// ValuesSet is one value, as with Helm's --set.
	ValuesSet ValuesType = "set"
)

// HelmValues is one layer of a chart's values.
type HelmValues struct {
	// Type names the one block that is set.
	Type ValuesType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ValuesType"`
	// Inline is an object, as in a values file.
	// +optional
	Inline *runtime.RawExtension `json:"inline,omitempty" protobuf:"bytes,2,opt,name=inline"`
	// ConfigMap is a key that holds a values file.
	// +optional
	ConfigMap *ValuesKey `json:"configMap,omitempty" protobuf:"bytes,3,opt,name=configMap"`
	// Secret is a key that holds a values file. Whoever sets it must be allowed to get the Secret.
	// +optional
	Secret *ValuesKey `json:"secret,omitempty" protobuf:"bytes,4,opt,name=secret"`
	// GitRepository is values files at a commit of a GitRepository.
	// +optional
	GitRepository *GitValues `json:"gitRepository,omitempty" protobuf:"bytes,5,opt,name=gitRepository"`
	// File is a values file of the chart's own source.
	// +optional
	File *FileValues `json:"file,omitempty" protobuf:"bytes,6,opt,name=file"`
	// Set is one value.
	// +optional
	Set *SetValue `json:"set,omitempty" protobuf:"bytes,7,opt,name=set"`
}

// ValuesKey names a key of a ConfigMap or a Secret. A change to it renders again.
type ValuesKey struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Key is the key within its data. The default is values.yaml.
	// +optional
	Key string `json:"key,omitempty" protobuf:"bytes,2,opt,name=key"`
	// Optional lets the object or the key be missing.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,3,opt,name=optional"`
}

// GitValues are values files at a commit of a GitRepository.
type GitValues struct {
	GitSource `json:",inline" protobuf:"bytes,1,opt,name=gitSource"`
	// Paths are files or globs, relative to the repository's root.
	// +listType=atomic
	Paths []string `json:"paths" protobuf:"bytes,2,rep,name=paths"`
	// Optional lets a path match nothing.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,3,opt,name=optional"`
}

// FileValues are a values file of the chart's own source.
type FileValues struct {
	// Path is a file or a glob, relative to the chart's directory, or with a leading / to the source's root.
	Path string `json:"path" protobuf:"bytes,1,opt,name=path"`
	// Optional lets the path match nothing.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,2,opt,name=optional"`
}

// SetValue is one value, as with Helm's --set, --set-string or --set-file.
type SetValue struct {
	// Name is the value's path, such as a.b[0].c.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is read as a number, a boolean, null or, in braces, a list, if it looks like one. Commas are otherwise text.
	// +optional
	Value string `json:"value,omitempty" protobuf:"bytes,2,opt,name=value"`
	// ForceString keeps the value a string.
	// +optional
	ForceString bool `json:"forceString,omitempty" protobuf:"varint,3,opt,name=forceString"`
	// FromFile takes the value from a file's text. The path is relative to the chart's directory, or with a leading / to the source's root.
	// +optional
	FromFile string `json:"fromFile,omitempty" protobuf:"bytes,4,opt,name=fromFile"`
	// GitRepository has fromFile read from the root of another repository.
	// +optional
	GitRepository *GitSource `json:"gitRepository,omitempty" protobuf:"bytes,5,opt,name=gitRepository"`
}
