package fleet

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// These are the kinds in a FleetSource.
const (
	GitRepository = "GitRepository"
	HelmRegistry  = "HelmRegistry"
	OCIRegistry   = "OCIRegistry"
)

const fullHashLength = 40

// SourceReference is a place in a template that selects a revision of a source.
type SourceReference struct {
	Kind, Name string
	Path       *field.Path
	// Exactly one of ref and artifact is set. They point into the template.
	ref      *core.GitRef
	artifact *core.Artifact
}

// SourceReferences returns every reference to a source in a template, beginning with spec.source. Their paths are relative to
// the template.
func SourceReferences(template *core.FleetTemplate) (references []SourceReference) {
	addGit := func(git *core.GitSource, path *field.Path) {
		if git != nil {
			references = append(references, SourceReference{Kind: GitRepository, Name: git.Name, Path: path.Child("gitRepository"), ref: &git.Ref})
		}
	}
	add := func(source *core.Source, content *core.Content, path *field.Path) {
		addGit(source.GitRepository, path.Child("source"))
		if helm := source.HelmRegistry; helm != nil {
			references = append(references, SourceReference{Kind: HelmRegistry, Name: helm.Name, Path: path.Child("source", "helmRegistry"), artifact: &helm.Chart})
		}
		if oci := source.OCIRegistry; oci != nil {
			references = append(references, SourceReference{Kind: OCIRegistry, Name: oci.Name, Path: path.Child("source", "ociRegistry"), artifact: &oci.Artifact})
		}
		if content.Helm == nil {
			return
		}
		for i, values := range content.Helm.Values {
			path := path.Child("content", "helm", "values").Index(i)
			if values.GitRepository != nil {
				addGit(&values.GitRepository.GitSource, path)
			}
			if values.Set != nil {
				addGit(values.Set.GitRepository, path.Child("set"))
			}
		}
	}
	spec, specPath := &template.Spec, field.NewPath("spec")
	add(&spec.Source, &spec.Content, specPath)
	for i := range spec.Additional {
		add(&spec.Additional[i].Source, &spec.Additional[i].Content, specPath.Child("additional").Index(i))
	}
	for i, mutation := range template.Mutations {
		if from := mutation.From; from != nil && from.Kind == core.MutationFromGitRepository {
			references = append(references, SourceReference{Kind: GitRepository, Name: from.Name, Path: field.NewPath("mutations").Index(i).Child("from"), ref: &from.Ref})
		}
	}
	return references
}

// DistinctSources returns one reference for each entry that a candidate of the template has in its sources.
func DistinctSources(template *core.FleetTemplate) (distinct []SourceReference) {
	seen := map[core.FleetSource]bool{}
	for _, reference := range SourceReferences(template) {
		if key := reference.Unresolved(); !seen[key] {
			seen[key], distinct = true, append(distinct, reference)
		}
	}
	return distinct
}

// Unresolved returns the reference's entry in a candidate, without a revision and a digest.
func (r SourceReference) Unresolved() core.FleetSource {
	source := core.FleetSource{Kind: r.Kind, Name: r.Name}
	switch {
	case r.artifact != nil:
		source.Artifact, source.Ref = r.artifact.Name, r.artifact.Version
	case r.ref.Branch != "":
		source.Ref = "branch " + r.ref.Branch
	case r.ref.Tag != "":
		source.Ref = "tag " + r.ref.Tag
	case r.ref.Commit != "":
		source.Ref = "commit " + r.ref.Commit
	case r.ref.SemVer != "":
		source.Ref = "semver " + r.ref.SemVer
	case r.ref.Revision != "":
		source.Ref = "revision " + r.ref.Revision
	}
	return source
}

// Source returns the reference in the form of a Release's spec.source.
func (r SourceReference) Source() core.Source {
	switch named := (core.Reference{Name: r.Name}); r.Kind {
	case HelmRegistry:
		return core.Source{Type: core.SourceHelmRegistry, HelmRegistry: &core.HelmRegistrySource{Reference: named, Chart: *r.artifact}}
	case OCIRegistry:
		return core.Source{Type: core.SourceOCIRegistry, OCIRegistry: &core.OCIRegistrySource{Reference: named, Artifact: *r.artifact}}
	default:
		return core.Source{Type: core.SourceGitRepository, GitRepository: &core.GitSource{Reference: named, Ref: *r.ref}}
	}
}

// WithoutCandidate returns a copy of a member without what differs for every candidate, even if nothing changes for the member: the
// candidate's number, and the revisions of the sources.
func WithoutCandidate(release *core.Release) *core.Release {
	release = release.DeepCopy()
	delete(release.Annotations, core.AnnotationFleetCandidate)
	// The references point into the Release, because the template shares its pointers and slices.
	for _, reference := range SourceReferences(&core.FleetTemplate{Spec: release.Spec, Mutations: release.Mutations}) {
		if reference.artifact != nil {
			reference.artifact.Version = ""
		} else {
			*reference.ref = core.GitRef{}
		}
	}
	return release
}

// setRevisions changes each reference of a template so that it selects only the revision that a candidate has.
func setRevisions(template *core.FleetTemplate, candidate *core.FleetCandidate) error {
	for _, reference := range SourceReferences(template) {
		wanted := reference.Unresolved()
		i := slices.IndexFunc(candidate.Sources, func(source core.FleetSource) bool {
			source.Revision, source.Digest = "", ""
			return source == wanted
		})
		if i < 0 {
			return fmt.Errorf("candidate %d has no revision of %s %q", candidate.Number, reference.Kind, reference.Name)
		}
		switch source := candidate.Sources[i]; {
		case reference.artifact != nil && source.Digest != "" && !strings.Contains(source.Revision, ":"):
			// With the digest, a member does not deploy other content that has been pushed under the same version.
			reference.artifact.Version = source.Revision + "@" + source.Digest
		case reference.artifact != nil:
			reference.artifact.Version = source.Revision
		case len(source.Revision) == fullHashLength:
			*reference.ref = core.GitRef{Commit: source.Revision}
		default:
			// A poll does not expand an abbreviated hash.
			*reference.ref = core.GitRef{Revision: source.Revision}
		}
	}
	return nil
}
