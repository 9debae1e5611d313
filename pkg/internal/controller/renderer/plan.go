package renderer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	// defaultProject is the project that Argo CD uses for an Application that has none.
	defaultProject = "default"
	// headRef is the ref of a Git source that names none.
	headRef   = "HEAD"
	mainField = "spec.content"
	// maxMutationFileBytes limits the total size of the mutation files that are read from Git. It is much higher than the
	// mutations' own size limit, which is checked after line endings have been converted.
	maxMutationFileBytes = 10 << 20
)

// renderPlan contains all inputs of a render, except for the state of the target cluster and the chart dependencies
// that have to be downloaded.
type renderPlan struct {
	// parts contains the main content, followed by the additional contents.
	parts []*part
	// texts contains the text that each mutation's from field refers to, by the index of the mutation.
	texts map[int]string
	// metadata contains the labels, annotations and Cluster metadata that the mutations read.
	metadata map[string]string
}

// part is one content of a Release.
type part struct {
	// field is the path of the content in the Release, such as spec.additional[0].
	field               string
	namespace, revision string
	plan                *render.Plan
	// dependencies are the charts that plan.Missing lists. They are downloaded only when a render needs them.
	dependencies []render.Source
}

// inputs returns a digest of everything that causes a new render when it changes. Source revisions are left out, so that an
// unrelated commit cannot regenerate random values. The versions that dependency ranges resolve to are left out too, because they
// change without any change to the Release.
//
// The digest of a given Release must be the same in all versions of convoy. So an optional input is added only if
// the Release has it.
func (r *renderPlan) inputs(release *core.Release) string {
	main := r.parts[0]
	all := []any{main.plan.Digest, main.plan.Content, main.namespace, append([]core.Mutation{}, release.Mutations...)}
	for _, additional := range r.parts[1:] {
		all = append(all, "additional", additional.plan.Digest, additional.plan.Content, additional.namespace)
	}
	// These values may come from Secrets. The UID is included so that nobody can compare the status of two Releases to find out
	// whether they use the same values.
	for i, p := range r.parts {
		if p.plan.ExtraDigest != "" {
			all = append(all, "extra", release.UID, i, p.plan.ExtraDigest)
		}
	}
	if len(r.texts) > 0 {
		all = append(all, "texts", release.UID, r.texts)
	}
	if len(r.metadata) > 0 {
		all = append(all, "metadata", r.metadata)
	}
	// The keys are left out, because every key that decrypts a file gives the same result.
	if release.Spec.Decryption != nil {
		all = append(all, "decryption")
	}
	return naming.Digest(all)
}

func (j *job) buildPlan(ctx context.Context) (*renderPlan, error) {
	r := &renderPlan{texts: map[int]string{}}
	var err error
	if r.parts, err = j.planParts(ctx); err != nil {
		return nil, err
	}
	remaining := maxMutationFileBytes
	for i, step := range j.Release.Mutations {
		if step.From == nil {
			continue
		}
		if r.texts[i], err = j.mutationText(ctx, step.From, &remaining); err != nil {
			return nil, fmt.Errorf("mutations[%d].from: %w", i, err)
		}
	}
	r.metadata, err = j.Pool.MutationInputs(ctx, j.mutations(r))
	return r, err
}

func (j *job) mutations(r *renderPlan) render.Mutations {
	return render.Mutations{Release: j.Release, Cluster: j.Cluster, Texts: r.texts, Keys: j.keys()}
}

func (j *job) planParts(ctx context.Context) ([]*part, error) {
	if len(j.Manifests) > 0 {
		given := &part{field: mainField, namespace: protocol.TargetNamespace(j.Release)}
		var err error
		input := inputOfManifests(j.Manifests, given.namespace)
		input.Keys = j.keys()
		given.plan, err = j.Pool.Plan(ctx, input)
		return []*part{given}, err
	}
	var parts []*part
	for i, entry := range j.contents() {
		p := &part{field: mainField, namespace: protocol.ContentNamespace(j.Release, &entry.Content)}
		if i > 0 {
			p.field = fmt.Sprintf("spec.additional[%d]", i-1)
		}
		if err := j.planPart(ctx, p, entry); err != nil {
			return nil, p.wrapError(err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// wrapError adds the content's field path to an error, unless this is the main content.
func (p *part) wrapError(err error) error {
	if p.field == mainField {
		return err
	}
	return fmt.Errorf("%s: %w", p.field, err)
}

func inputOfManifests(manifests []string, namespace string) render.Input {
	files := map[string][]byte{}
	for i, text := range manifests {
		files[fmt.Sprintf("manifests[%d].yaml", i)] = []byte(text)
	}
	return render.Input{
		Content: core.Content{Type: core.ContentManifests, Manifests: &core.ManifestsContent{}},
		Source:  render.InMemory(files), App: engine.App{Namespace: namespace},
	}
}

func (j *job) planPart(ctx context.Context, p *part, entry core.SourceContent) error {
	query := source.QueryFor(entry.Source)
	download, err := j.download(ctx, query)
	if err != nil {
		return err
	}
	p.revision = download.Revision
	input := render.Input{
		Content: entry.Content, Source: sourceOf(download, query.String()), Packed: download.Packaged, Values: map[int]render.ExternalValues{},
		App: engine.App{
			Name:      cmp.Or(j.Release.Labels[buildvar.LabelAppName], j.Release.Name),
			Namespace: p.namespace, Project: cmp.Or(j.Release.Labels[core.LabelProject], defaultProject),
			Revision: p.revision, TargetRevision: targetRevision(query), RepoURL: repoURL(query, j.versions[query].Remote),
		},
	}
	for i, values := range helmValuesOf(entry.Content) {
		if query, ok := queryOfValues(values); ok {
			input.Values[i] = render.ExternalValues{Repository: j.lazySource(query)}
		} else if ref, _, ok := referenceOfValues(values); ok && j.referenceValues[ref].hasKey {
			input.Values[i] = render.ExternalValues{Text: []byte(j.referenceValues[ref].text)}
		}
	}
	input.Keys = j.keys()
	input.Variables = j.variablesOf(entry.Content)
	p.plan, err = j.Pool.Plan(ctx, input)
	return err
}

// targetRevision returns the Git ref or the version as it is written in the Release.
func targetRevision(query source.Query) string {
	ref := query.Selector.Ref
	if query.Kind != upstream.GitRepository {
		return query.Selector.Version
	}
	return cmp.Or(ref.Revision, ref.Branch, ref.Tag, ref.Commit, ref.SemVer, headRef)
}

// repoURL returns the source's URL without credentials. For an OCIRegistry it includes the artifact's name, like the repoURL of
// an Argo CD Application.
func repoURL(query source.Query, remote upstream.Remote) string {
	if query.Kind == upstream.OCIRegistry {
		return strings.TrimRight(address.WithoutCredentials(remote.URL), "/") + "/" + query.Selector.Name
	}
	return address.WithoutCredentials(remote.URL)
}

// mutationText returns the text that a mutation's from field refers to. The size of a file from Git is subtracted from remaining.
func (j *job) mutationText(ctx context.Context, from *core.MutationSource, remaining *int) (string, error) {
	if from.Kind != core.MutationFromGitRepository {
		return j.referenceValues[referenceOfMutation(from)].text, nil
	}
	files, err := j.lazySource(source.GitQuery(from.Name, from.Ref))(ctx)
	if err != nil {
		return "", err
	}
	text, err := readText(files, from.Path, *remaining)
	if errors.Is(err, errTextTooLong) {
		return "", fmt.Errorf("file %q makes the total size of the mutations exceed the limit", from.Path)
	}
	*remaining -= len(text)
	return text, err
}
