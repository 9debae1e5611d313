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
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	// defaultProject is Argo CD's name for no project.
	defaultProject = "default"
	mainField      = "spec.content"
	// maxMutationFiles bounds what is read from Git for the mutations. It is well above their own limit on texts,
	// which counts a file after its line ends have been converted.
	maxMutationFiles = 10 << 20
)

// recipe is all that a render is made from, but for the cluster and the dependencies that it downloads.
type recipe struct {
	// parts begins with the main content.
	parts []*part
	// texts holds what each mutation's from names, by the mutation's index.
	texts map[int]string
	// metadata holds the labels, annotations and Cluster metadata that the mutations read.
	metadata map[string]string
}

// part is one content of a Release.
type part struct {
	// field is where the Release has it.
	field               string
	namespace, revision string
	plan                *render.Plan
	// dependencies are the charts of plan.Missing, once a render needs them.
	dependencies []render.Source
}

// inputs digests all that causes a render. Revisions are left out, so that an unrelated commit cannot rotate random values;
// so is what a dependency's range comes to, which changes with time alone. The digest of a given Release must never change,
// so what not every Release has is added only where it is there.
func (r *recipe) inputs(release *core.Release) string {
	main := r.parts[0]
	all := []any{main.plan.Digest, main.plan.Content, main.namespace, append([]core.Mutation{}, release.Mutations...)}
	for _, additional := range r.parts[1:] {
		all = append(all, "additional", additional.plan.Digest, additional.plan.Content, additional.namespace)
	}
	// These may derive from Secrets. The UID keeps the status of one Release from telling whether it has the same as another.
	for i, p := range r.parts {
		if p.plan.Extra != "" {
			all = append(all, "extra", release.UID, i, p.plan.Extra)
		}
	}
	if len(r.texts) > 0 {
		all = append(all, "texts", release.UID, r.texts)
	}
	if len(r.metadata) > 0 {
		all = append(all, "metadata", r.metadata)
	}
	return naming.Digest(all)
}

func (j *job) plan(ctx context.Context) (*recipe, error) {
	r := &recipe{texts: map[int]string{}}
	var err error
	if r.parts, err = j.planParts(ctx); err != nil {
		return nil, err
	}
	room := maxMutationFiles
	for i, step := range j.Release.Mutations {
		if step.From == nil {
			continue
		}
		if r.texts[i], err = j.textOf(ctx, step.From, &room); err != nil {
			return nil, fmt.Errorf("mutations[%d].from: %w", i, err)
		}
	}
	r.metadata, err = j.Pool.MutationInputs(ctx, j.mutations(r))
	return r, err
}

func (j *job) mutations(r *recipe) render.Mutations {
	return render.Mutations{Release: j.Release, Cluster: j.Cluster, Texts: r.texts}
}

func (j *job) planParts(ctx context.Context) ([]*part, error) {
	if len(j.Manifests) > 0 {
		given := &part{field: mainField, namespace: protocol.TargetNamespace(j.Release)}
		var err error
		given.plan, err = j.Pool.Plan(ctx, inputOfManifests(j.Manifests, given.namespace))
		return []*part{given}, err
	}
	var parts []*part
	for i, both := range j.contents() {
		p := &part{field: mainField, namespace: protocol.ContentNamespace(j.Release, &both.Content)}
		if i > 0 {
			p.field = fmt.Sprintf("spec.additional[%d]", i-1)
		}
		if err := j.planPart(ctx, p, both); err != nil {
			return nil, p.blame(err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// blame names the part in an error, unless it is the main one.
func (p *part) blame(err error) error {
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

func (j *job) planPart(ctx context.Context, p *part, both core.SourceContent) error {
	need := source.NeedOf(both.Source)
	whole, err := j.download(ctx, need)
	if err != nil {
		return err
	}
	p.revision = whole.Revision
	input := render.Input{
		Content: both.Content, Source: sourceOf(whole, need.String()), Packed: whole.Packaged, Values: map[int]render.ExternalValues{},
		App: engine.App{
			Name: j.Release.Name, Namespace: p.namespace, Project: cmp.Or(j.Release.Labels[core.LabelProject], defaultProject),
			Revision: p.revision, TargetRevision: targetRevision(need), RepoURL: repoURL(need, j.found[need].Remote),
		},
	}
	for i, layer := range layersOf(both.Content) {
		if need, ok := needOfLayer(layer); ok {
			input.Values[i] = render.ExternalValues{Repository: j.lazySource(need)}
		} else if ref, _, ok := referenceOfLayer(layer); ok {
			input.Values[i] = render.ExternalValues{Text: []byte(j.readings[ref].text)}
		}
	}
	p.plan, err = j.Pool.Plan(ctx, input)
	return err
}

// targetRevision returns the ref or the version as the Release states it.
func targetRevision(need source.Need) string {
	ref := need.Selector.Ref
	if need.Kind != upstream.GitRepository {
		return need.Selector.Version
	}
	return cmp.Or(ref.Revision, ref.Branch, ref.Tag, ref.Commit, ref.SemVer, "HEAD")
}

// repoURL includes the name of an artifact, as an Argo CD Application's does.
func repoURL(need source.Need, remote upstream.Remote) string {
	if need.Kind == upstream.OCIRegistry {
		return strings.TrimRight(address.Public(remote.URL), "/") + "/" + need.Selector.Name
	}
	return address.Public(remote.URL)
}

// textOf returns the text that a mutation names. A file's size is taken from room.
func (j *job) textOf(ctx context.Context, from *core.MutationSource, room *int) (string, error) {
	if from.Kind != core.MutationFromGitRepository {
		return j.readings[referenceOfMutation(from)].text, nil
	}
	files, err := j.lazySource(source.GitNeed(from.Name, from.Ref))(ctx)
	if err != nil {
		return "", err
	}
	text, err := readText(files, from.Path, *room)
	if errors.Is(err, errTextTooLong) {
		return "", fmt.Errorf("with file %q, the texts of the mutations exceed their size limit", from.Path)
	}
	*room -= len(text)
	return text, err
}
