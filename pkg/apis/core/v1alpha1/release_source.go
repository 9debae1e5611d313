package v1alpha1

// SourceType is a kind of source.
// +enum
type SourceType string

const (
	// SourceGitRepository reads files from a GitRepository.
	SourceGitRepository SourceType = "gitRepository"
	// SourceHelmRegistry reads a chart from a HelmRegistry.
	SourceHelmRegistry SourceType = "helmRegistry"
	// SourceOCIRegistry reads a chart or a bundle of files from an OCIRegistry.
	SourceOCIRegistry SourceType = "ociRegistry"
)

// Source is where a Release's files come from.
type Source struct {
	// Type names the one block that is set.
	Type SourceType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=SourceType"`
	// GitRepository picks a commit of a GitRepository.
	// +optional
	GitRepository *GitSource `json:"gitRepository,omitempty" protobuf:"bytes,2,opt,name=gitRepository"`
	// HelmRegistry picks a chart of a HelmRegistry.
	// +optional
	HelmRegistry *HelmRegistrySource `json:"helmRegistry,omitempty" protobuf:"bytes,3,opt,name=helmRegistry"`
	// OCIRegistry picks an artifact of an OCIRegistry.
	// +optional
	OCIRegistry *OCIRegistrySource `json:"ociRegistry,omitempty" protobuf:"bytes,4,opt,name=ociRegistry"`
}

// GitSource picks a commit of a GitRepository.
type GitSource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Ref picks the commit. The default is the repository's HEAD.
	// +optional
	Ref GitRef `json:"ref,omitempty,omitzero" protobuf:"bytes,2,opt,name=ref"`
}

// GitRef picks a commit. At most one field may be set.
type GitRef struct {
	// Branch follows a branch.
	// +optional
	Branch string `json:"branch,omitempty" protobuf:"bytes,1,opt,name=branch"`
	// Tag follows a tag.
	// +optional
	Tag string `json:"tag,omitempty" protobuf:"bytes,2,opt,name=tag"`
	// Commit is the full hash of a commit.
	// +optional
	Commit string `json:"commit,omitempty" protobuf:"bytes,3,opt,name=commit"`
	// SemVer follows the highest tag within a range of versions, such as ">=1.2 <2".
	// +optional
	SemVer string `json:"semver,omitempty" protobuf:"bytes,4,opt,name=semver"`
	// Revision is any of those, tried as Argo CD tries a targetRevision: a full hash, a range, a branch, a tag or
	// a full ref name, and then an abbreviated hash.
	// +optional
	Revision string `json:"revision,omitempty" protobuf:"bytes,5,opt,name=revision"`
}

// HelmRegistrySource picks a chart of a HelmRegistry.
type HelmRegistrySource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Chart is the chart. Its directory is the source's root.
	Chart Artifact `json:"chart" protobuf:"bytes,2,opt,name=chart"`
}

// OCIRegistrySource picks an artifact of an OCIRegistry.
type OCIRegistrySource struct {
	Reference `json:",inline" protobuf:"bytes,1,opt,name=reference"`
	// Artifact is the chart or the bundle, by its name under the registry's URL.
	Artifact Artifact `json:"artifact" protobuf:"bytes,2,opt,name=artifact"`
}

// Artifact is a versioned thing in a registry.
type Artifact struct {
	// Name is its name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Version is a version, or a range whose highest match is followed. In an OCIRegistry it may also be any tag, or a digest.
	// The default is the highest version that is no pre-release.
	// +optional
	Version string `json:"version,omitempty" protobuf:"bytes,2,opt,name=version"`
}
