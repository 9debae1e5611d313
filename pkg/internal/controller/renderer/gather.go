package renderer

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// gathered is what an Order's sources and references come to, before any file is fetched.
type gathered struct {
	wants
	found    map[source.Need]source.Found
	readings map[reference]reading
}

// wants is all that an Order names outside itself, in the order of its fields.
type wants struct {
	needs                []source.Need
	references, required []reference
}

// gather returns nil while a poll is outstanding.
func (r *Renderer) gather(ctx context.Context, order Order, state *progress, fresh source.Freshness) (*gathered, error) {
	wants := wantsOf(order)
	readings, err := r.references.read(ctx, client.ObjectKeyFromObject(order.Release), wants.references, state.readings)
	if err != nil {
		return nil, err
	}
	state.readings = readings
	found, err := r.poller.Look(ctx, order.Release, wants.needs, fresh)
	if err != nil || found == nil {
		return nil, err
	}
	for _, ref := range wants.required {
		if err := readings[ref].missing(ref); err != nil {
			return nil, source.NotReady{Err: err}
		}
	}
	return &gathered{wants, found, readings}, nil
}

// contents returns the main content and then the additional ones, or none if manifests take their place.
func (o Order) contents() []core.SourceContent {
	if len(o.Manifests) > 0 {
		return nil
	}
	spec := &o.Release.Spec
	return append([]core.SourceContent{{Source: spec.Source, Content: spec.Content}}, spec.Additional...)
}

func wantsOf(order Order) wants {
	var w wants
	for _, both := range order.contents() {
		w.needs = append(w.needs, source.NeedOf(both.Source))
		for _, layer := range layersOf(both.Content) {
			if need, ok := needOfLayer(layer); ok {
				w.needs = append(w.needs, need)
			} else if ref, optional, ok := referenceOfLayer(layer); ok {
				w.addReference(ref, optional)
			}
		}
	}
	for _, step := range order.Release.Mutations {
		if from := step.From; from != nil && from.Kind == core.MutationFromGitRepository {
			w.needs = append(w.needs, source.GitNeed(from.Name, from.Ref))
		} else if from != nil {
			w.addReference(referenceOfMutation(from), false)
		}
	}
	return w
}

func (w *wants) addReference(ref reference, optional bool) {
	if !slices.Contains(w.references, ref) {
		w.references = append(w.references, ref)
	}
	if !optional {
		w.required = append(w.required, ref)
	}
}

func layersOf(content core.Content) []core.HelmValues {
	if content.Helm == nil {
		return nil
	}
	return content.Helm.Values
}

func needOfLayer(layer core.HelmValues) (source.Need, bool) {
	switch {
	case layer.GitRepository != nil:
		return source.GitNeed(layer.GitRepository.Name, layer.GitRepository.Ref), true
	case layer.Set != nil && layer.Set.GitRepository != nil:
		return source.GitNeed(layer.Set.GitRepository.Name, layer.Set.GitRepository.Ref), true
	}
	return source.Need{}, false
}

func referenceOfLayer(layer core.HelmValues) (ref reference, optional, ok bool) {
	switch {
	case layer.ConfigMap != nil:
		return reference{configMapKind, layer.ConfigMap.Name, identity.ValuesKey(layer.ConfigMap)}, layer.ConfigMap.Optional, true
	case layer.Secret != nil:
		return reference{secretKind, layer.Secret.Name, identity.ValuesKey(layer.Secret)}, layer.Secret.Optional, true
	}
	return reference{}, false, false
}

func referenceOfMutation(from *core.MutationSource) reference {
	return reference{string(from.Kind), from.Name, from.Path}
}

// origin digests all that could change a job's inputs. Unlike theirs, its form may change: that costs a fetch, and no render.
// The UID keeps the status of one Release from telling whether it has the same secrets as another.
func (g *gathered) origin(order Order) string {
	release := order.Release
	parts := []any{release.UID, order.contents(), order.Manifests, release.Spec.TargetNamespace, release.Mutations, release.Labels[core.LabelProject]}
	for _, need := range g.needs {
		found := g.found[need]
		parts = append(parts, found.Version, address.Public(found.Remote.URL), found.Remote.OnlyCharts)
	}
	for _, ref := range g.references {
		parts = append(parts, []byte(g.readings[ref].text))
	}
	// Which of these the mutations read is known only once their texts have been fetched.
	if slices.ContainsFunc(release.Mutations, func(step core.Mutation) bool { return step.Type != core.MutationSyncWave }) {
		annotations := map[string]string{}
		maps.Copy(annotations, release.Annotations)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return mutation.IsStamp(key) })
		parts = append(parts, release.Labels, annotations, order.Cluster.Spec.Metadata)
	}
	return naming.Digest(parts)
}
