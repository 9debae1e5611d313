package v1alpha1

// SourceType is the kind of object that a Release reads its files from.
// +enum
type SourceType string

const (
	// SourceGitRepository reads files from a GitRepository.
	SourceGitRepository SourceType = "gitRepository"
	// SourceHelmRegistry reads a Helm chart from a HelmRegistry.
	SourceHelmRegistry SourceType = "helmRegistry"
	// SourceOCIRegistry reads a Helm chart or a bundle of files from an OCIRegistry.
	SourceOCIRegistry SourceType = "ociRegistry"
)

// Source selects where a Release's files come from.
type Source struct {
	// Type is the kind of source. The field with the same name must be set, and the other two must not.
	Type SourceType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=SourceType"`
	// GitRepository selects a commit of a GitRepository. It must be set if and only if type is gitRepository.
	// +optional
	GitRepository *GitSource `json:"gitRepository,omitempty" protobuf:"bytes,2,opt,name=gitRepository"`
	// HelmRegistry selects a chart in a HelmRegistry. It must be set if and only if type is helmRegistry.
	// +optional
	HelmRegistry *HelmRegistrySource `json:"helmRegistry,omitempty" protobuf:"bytes,3,opt,name=helmRegistry"`
	// OCIRegistry selects an artifact in an OCIRegistry. It must be set if and only if type is ociRegistry.
	// +optional
	OCIRegistry *OCIRegistrySource `json:"ociRegistry,omitempty" protobuf:"bytes,4,opt,name=ociRegistry"`
}

// GitSource selects a commit of a GitRepository.
type GitSource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Ref selects the commit. The default is the repository's HEAD.
	// +optional
	Ref GitRef `json:"ref,omitempty,omitzero" protobuf:"bytes,2,opt,name=ref"`
}

// GitRef selects a Git commit. At most one field may be set. If none is set, the repository's HEAD is used.
type GitRef struct {
	// Branch is the name of a branch. convoy uses the latest commit on the branch.
	// +optional
	Branch string `json:"branch,omitempty" protobuf:"bytes,1,opt,name=branch"`
	// Tag is the name of a tag. convoy uses the commit that the tag points to.
	// +optional
	Tag string `json:"tag,omitempty" protobuf:"bytes,2,opt,name=tag"`
	// Commit is the full hash of a commit, as 40 hexadecimal digits.
	// +optional
	Commit string `json:"commit,omitempty" protobuf:"bytes,3,opt,name=commit"`
	// SemVer is a semantic version range, such as ">=1.2 <2". convoy uses the highest tag in the range.
	// +optional
	SemVer string `json:"semver,omitempty" protobuf:"bytes,4,opt,name=semver"`
	// Revision is a Git revision in any form, like targetRevision in Argo CD. convoy uses the first of these that matches: a full
	// commit hash, a version range, a branch, a tag, a full ref name such as refs/pull/1/head, or an abbreviated hash of at least
	// 7 digits.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,5,opt,name=revision"`
}

// HelmRegistrySource selects a chart in a HelmRegistry.
type HelmRegistrySource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Chart is the name and version of the chart. The chart's directory becomes the root of the source, so leave helm.path empty.
	Chart Artifact `json:"chart" protobuf:"bytes,2,opt,name=chart"`
}

// OCIRegistrySource selects an artifact in an OCIRegistry.
type OCIRegistrySource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Artifact is the name and version of the Helm chart or the bundle of files.
	Artifact Artifact `json:"artifact" protobuf:"bytes,2,opt,name=artifact"`
}

// Artifact identifies a version of a chart or a bundle in a registry.
type Artifact struct {
	// Name is the name of the chart or artifact. In an OCIRegistry, it is relative to the registry's URL, and must consist of
	// lower-case letters and digits, separated by ".", "_", "-" or "/".
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Version is an exact version, or a semantic version range in which convoy uses the highest version. In a HelmRegistry, it
	// may also be version@digest. In an OCIRegistry, it may also be any tag, a digest, or tag@digest. The default is the highest
	// version that is not a pre-release.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
}
