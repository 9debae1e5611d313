package renderer

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// resolvedInputs contains the resolved source versions and the referenced ConfigMap and Secret values of a Request. They are
// known before any file is downloaded.
type resolvedInputs struct {
	externalInputs
	versions        map[source.Query]source.Resolved
	referenceValues map[reference]referenceValue
}

// externalInputs lists the sources and the ConfigMap and Secret keys that a Request refers to, in the order of the Release's
// fields. required contains the references that are not optional.
type externalInputs struct {
	queries              []source.Query
	references, required []reference
}

// resolveInputs resolves the sources and reads the references of a Request. It returns nil while it is waiting for a poll.
func (r *Renderer) resolveInputs(ctx context.Context, request Request, state *releaseState, fresh source.Freshness) (*resolvedInputs, error) {
	external := externalInputsOf(request)
	referenceValues, err := r.references.read(ctx, client.ObjectKeyFromObject(request.Release), external.references, state.referenceValues)
	if err != nil {
		return nil, err
	}
	state.referenceValues = referenceValues
	resolved, err := r.poller.Resolve(ctx, request.Release, external.queries, fresh)
	if err != nil || resolved == nil {
		return nil, err
	}
	for _, ref := range external.required {
		if err := referenceValues[ref].missing(ref); err != nil {
			return nil, source.NotReadyError{Err: err}
		}
	}
	return &resolvedInputs{external, resolved, referenceValues}, nil
}

// contents returns the main content followed by the additional contents. It returns nil if Manifests replaces them.
func (r Request) contents() []core.SourceContent {
	if len(r.Manifests) > 0 {
		return nil
	}
	spec := &r.Release.Spec
	contents := append([]core.SourceContent{{Source: spec.Source, Content: spec.Content}}, spec.Additional...)
	for i := range contents {
		// The settings for hooks are not inputs of the render. If they were, changing one would render the chart again, and a
		// chart with random values would start a new sync.
		if helm := contents[i].Content.Helm; helm != nil {
			forRender := *helm
			forRender.HookTimeout, forRender.WaitBeforePostHooks = nil, false
			contents[i].Content.Helm = &forRender
		}
	}
	return contents
}

func externalInputsOf(request Request) externalInputs {
	var e externalInputs
	for _, entry := range request.contents() {
		e.queries = append(e.queries, source.QueryFor(entry.Source))
		for _, values := range helmValuesOf(entry.Content) {
			if query, ok := queryOfValues(values); ok {
				e.queries = append(e.queries, query)
			} else if ref, optional, ok := referenceOfValues(values); ok {
				e.addReference(ref, optional)
			}
		}
		for _, from := range identity.VariablesOf(entry.Content) {
			e.addReference(referenceOfVariables(from), from.Optional)
		}
	}
	for _, step := range request.Release.Mutations {
		if from := step.From; from != nil && from.Kind == core.MutationFromGitRepository {
			e.queries = append(e.queries, source.GitQuery(from.Name, from.Ref))
		} else if from != nil {
			e.addReference(referenceOfMutation(from), false)
		}
	}
	if decryption := request.Release.Spec.Decryption; decryption != nil {
		e.addReference(referenceOfKeys(decryption), false)
	}
	return e
}

func (e *externalInputs) addReference(ref reference, optional bool) {
	if !slices.Contains(e.references, ref) {
		e.references = append(e.references, ref)
	}
	if !optional {
		e.required = append(e.required, ref)
	}
}

func helmValuesOf(content core.Content) []core.HelmValues {
	if content.Helm == nil {
		return nil
	}
	return content.Helm.Values
}

func queryOfValues(values core.HelmValues) (source.Query, bool) {
	switch {
	case values.GitRepository != nil:
		return source.GitQuery(values.GitRepository.Name, values.GitRepository.Ref), true
	case values.Set != nil && values.Set.GitRepository != nil:
		return source.GitQuery(values.Set.GitRepository.Name, values.Set.GitRepository.Ref), true
	}
	return source.Query{}, false
}

func referenceOfValues(values core.HelmValues) (ref reference, optional, ok bool) {
	switch {
	case values.ConfigMap != nil:
		return reference{configMapKind, values.ConfigMap.Name, identity.ValuesKey(values.ConfigMap)}, values.ConfigMap.Optional, true
	case values.Secret != nil:
		return reference{secretKind, values.Secret.Name, identity.ValuesKey(values.Secret)}, values.Secret.Optional, true
	}
	return reference{}, false, false
}

func referenceOfMutation(from *core.MutationSource) reference {
	return reference{string(from.Kind), from.Name, from.Path}
}

// origin returns a digest of everything that could change the inputs of a render. Unlike the inputs digest, its format may change
// between versions of convoy, because a new origin causes only a download and no render. The UID is included so that nobody can
// compare the status of two Releases to find out whether they use the same secret values.
func (in *resolvedInputs) origin(request Request) string {
	release := request.Release
	parts := []any{release.UID, request.contents(), request.Manifests, release.Spec.TargetNamespace, release.Mutations, release.Labels[core.LabelProject]}
	if name := release.Labels[buildvar.LabelAppName]; name != "" {
		parts = append(parts, name)
	}
	for _, query := range in.queries {
		resolved := in.versions[query]
		parts = append(parts, resolved.Version, address.WithoutCredentials(resolved.Remote.URL), resolved.Remote.OnlyCharts)
	}
	for _, ref := range in.references {
		parts = append(parts, []byte(in.referenceValues[ref].text), in.referenceValues[ref].hasKey)
	}
	// Include all labels, annotations and Cluster metadata. Which of them the mutations read is known only after the mutations'
	// texts have been downloaded.
	if slices.ContainsFunc(release.Mutations, func(step core.Mutation) bool { return step.Type != core.MutationSyncWave }) {
		annotations := map[string]string{}
		maps.Copy(annotations, release.Annotations)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return mutation.IsControlAnnotation(key) })
		parts = append(parts, release.Labels, annotations, request.Cluster.Spec.Metadata)
	}
	return naming.Digest(parts)
}
