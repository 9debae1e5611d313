package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DependencyMode selects where the dependencies of a Helm chart come from.
// +enum
type DependencyMode string

const (
	// DependenciesVendored requires every dependency to be in the chart's charts/ directory.
	DependenciesVendored DependencyMode = "vendored"
	// DependenciesResolve downloads the dependencies that are missing from charts/, at the versions in Chart.lock if that file
	// exists.
	DependenciesResolve DependencyMode = "resolve"
)

// HelmContent contains the settings for rendering a Helm chart.
type HelmContent struct {
	// Path is the chart's directory or .tgz file, relative to the root of the source. The default is the root.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,1,opt,name=path"`
	// ReleaseName is the Helm release name, which templates read as .Release.Name. It must be a DNS subdomain of at most 53
	// characters. The default is the chart's name, or the Release's name with "compatibility: ArgoCD".
	// +optional
	ReleaseName string `json:"releaseName,omitempty" protobuf:"bytes,2,opt,name=releaseName"`
	// ReleaseNamespace is the namespace that templates read as .Release.Namespace. It is also the namespace for objects and hooks
	// that do not specify one, and takes precedence over spec.targetNamespace.
	// +optional
	ReleaseNamespace string `json:"releaseNamespace,omitempty" protobuf:"bytes,3,opt,name=releaseNamespace"`
	// DependencyMode selects where the chart's dependencies come from. The default is vendored.
	// +optional
	DependencyMode DependencyMode `json:"dependencyMode,omitempty" protobuf:"bytes,4,opt,name=dependencyMode,casttype=DependencyMode"`
	// SkipCRDs leaves the files in the chart's crds/ directory out of the render. The default is false.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty" protobuf:"varint,5,opt,name=skipCRDs"`
	// SkipSchemaValidation renders the chart without checking the values against the values.schema.json of the chart and of its
	// subcharts. The default is false.
	// +optional
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty" protobuf:"varint,9,opt,name=skipSchemaValidation"`
	// Values is a list of sources of Helm values. They are merged over the chart's default values by Helm's rules, so later
	// entries take precedence.
	// +optional
	// +listType=atomic
	Values []HelmValues `json:"values,omitempty" protobuf:"bytes,6,rep,name=values"`
	// ValuesObject contains values in the same structure as a values file, which take precedence over all entries of values. It
	// must be an object. Use it in a Release that a Kustomize overlay patches: a patch is merged into this map, whereas it replaces
	// the whole list in values. Anyone who can read the Release can read these values, so do not put credentials here.
	// +optional
	ValuesObject *runtime.RawExtension `json:"valuesObject,omitempty" protobuf:"bytes,16,opt,name=valuesObject"`
	// PostRenderers change the chart's objects and hooks with Kustomize, in order, and before the Release's mutations. They do not
	// apply to the chart's crds/ directory.
	// +optional
	// +listType=atomic
	PostRenderers []PostRenderer `json:"postRenderers,omitempty" protobuf:"bytes,17,rep,name=postRenderers"`
	// HookTimeout is the time limit for each run of a hook in the render. convoy stops a run that exceeds it, and treats the run as
	// failed. A change also applies to the hooks that are running. It must be positive, and must be the same in all Helm contents
	// of a Release. By default, there is no limit.
	// +optional
	HookTimeout *metav1.Duration `json:"hookTimeout,omitempty" protobuf:"bytes,30,opt,name=hookTimeout"`
	// WaitBeforePostHooks starts the post-install, post-upgrade and post-rollback hooks only when the Release's objects are
	// healthy, like Helm's --wait flag. It must be the same in all Helm contents of a Release. The default is false.
	// +optional
	WaitBeforePostHooks bool `json:"waitBeforePostHooks,omitempty" protobuf:"varint,31,opt,name=waitBeforePostHooks"`
}

// PostRenderer is one Kustomize build of the objects of a chart.
type PostRenderer struct {
	// Patches is a list of patches. Each must contain its text in patch, and must not set path.
	// +optional
	// +listType=atomic
	Patches []KustomizePatch `json:"patches,omitempty" protobuf:"bytes,1,rep,name=patches"`
	// Images is a list of image overrides, each in the form name:tag, name@digest, old=new or old=new:tag.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty" protobuf:"bytes,2,rep,name=images"`
}

// ValuesType is the kind of place that Helm values come from.
// +enum
type ValuesType string

const (
	// ValuesInline uses values that are written in the Release.
	ValuesInline ValuesType = "inline"
	// ValuesConfigMap reads values from a key of a ConfigMap.
	ValuesConfigMap ValuesType = "configMap"
	// ValuesSecret reads values from a key of a Secret.
	ValuesSecret ValuesType = "secret"
	// ValuesGitRepository reads values files from a GitRepository.
	ValuesGitRepository ValuesType = "gitRepository"
	// ValuesFile reads values files from the source that contains the chart.
	ValuesFile ValuesType = "file"
	// ValuesSet sets a single value, like Helm's --set flag.
	ValuesSet ValuesType = "set"
)

// HelmValues is one source of values for a Helm chart.
type HelmValues struct {
	// Type is the kind of place that the values come from. The field with the same name must be set, and the others must not.
	Type ValuesType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=ValuesType"`
	// Inline contains the values, in the same structure as a values file. It must be an object. Anyone who can read the Release
	// can read these values, so do not put credentials here.
	// +optional
	Inline *runtime.RawExtension `json:"inline,omitempty" protobuf:"bytes,2,opt,name=inline"`
	// ConfigMap selects a key of a ConfigMap that contains a values file.
	// +optional
	ConfigMap *ValuesKey `json:"configMap,omitempty" protobuf:"bytes,3,opt,name=configMap"`
	// Secret selects a key of a Secret that contains a values file. To set it, you need permission to get the Secret.
	// +optional
	Secret *ValuesKey `json:"secret,omitempty" protobuf:"bytes,4,opt,name=secret"`
	// GitRepository selects values files in a GitRepository.
	// +optional
	GitRepository *GitValues `json:"gitRepository,omitempty" protobuf:"bytes,5,opt,name=gitRepository"`
	// File selects values files in the source that contains the chart.
	// +optional
	File *FileValues `json:"file,omitempty" protobuf:"bytes,6,opt,name=file"`
	// Set sets a single value.
	// +optional
	Set *SetValue `json:"set,omitempty" protobuf:"bytes,7,opt,name=set"`
}

// ValuesKey selects a key of a ConfigMap or a Secret in the Release's namespace. When the data under the key changes, convoy
// renders the Release again.
type ValuesKey struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Key is the key that contains the values file. The default is values.yaml.
	// +optional
	Key string `json:"key,omitempty" protobuf:"bytes,2,opt,name=key"`
	// Optional allows the object or the key to be missing. The default is false, so a missing object or key fails the render.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,3,opt,name=optional"`
	// TargetPath is the path of a single value, such as auth.password. If it is set, the key contains that value instead of a
	// values file. The text is parsed as by Helm's --set flag, except that text in quotes is a string without the quotes.
	// +optional
	TargetPath string `json:"targetPath,omitempty" protobuf:"bytes,4,opt,name=targetPath"`
	// Literal uses the text of the key as a string, without parsing it. It requires targetPath. The default is false.
	// +optional
	Literal bool `json:"literal,omitempty" protobuf:"varint,5,opt,name=literal"`
}

// GitValues selects values files at a commit of a GitRepository.
type GitValues struct {
	GitSource `json:",inline" protobuf:"bytes,1,opt,name=gitSource"`
	// Paths are the values files, as paths or glob patterns relative to the root of the repository. At least one is required.
	// +listType=atomic
	Paths []string `json:"paths" protobuf:"bytes,2,rep,name=paths"`
	// Optional allows a path to match no file. The default is false, so a missing file fails the render.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,3,opt,name=optional"`
}

// FileValues selects values files in the source that contains the chart.
type FileValues struct {
	// Path is the path of a values file, or a glob pattern. It is relative to the chart's directory, or to the root of the source
	// if it starts with "/". It must stay within the source.
	Path string `json:"path" protobuf:"bytes,1,opt,name=path"`
	// Optional allows the path to match no file. The default is false, so a missing file fails the render.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,2,opt,name=optional"`
}

// SetValue sets a single Helm value, like Helm's --set, --set-string and --set-file flags.
type SetValue struct {
	// Name is the path of the value to set, such as a.b[0].c.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Value is the value to set. Numbers, booleans, null and lists in braces, such as {a,b}, are converted as by Helm's --set
	// flag. Outside such a list, a comma is an ordinary character. The value may refer to build variables such as
	// $ARGOCD_APP_REVISION. It must not be set together with fromFile.
	// +optional
	Value string `json:"value,omitempty" protobuf:"bytes,2,opt,name=value"`
	// ForceString keeps the value as a string, like Helm's --set-string flag. The default is false.
	// +optional
	ForceString bool `json:"forceString,omitempty" protobuf:"varint,3,opt,name=forceString"`
	// FromFile is the path of a file whose content becomes the value, like Helm's --set-file flag. It is relative to the chart's
	// directory, or to the root of the source if it starts with "/".
	// +optional
	FromFile string `json:"fromFile,omitempty" protobuf:"bytes,4,opt,name=fromFile"`
	// GitRepository selects another repository from which to read the file in fromFile. The path is then relative to the root of
	// that repository. It requires fromFile.
	// +optional
	GitRepository *GitSource `json:"gitRepository,omitempty" protobuf:"bytes,5,opt,name=gitRepository"`
}
