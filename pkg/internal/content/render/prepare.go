package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Mutations contains a Release's mutations and everything that they may read.
type Mutations struct {
	Release *core.Release
	Cluster *core.Cluster
	// Texts contains the content of the key or file that each mutation's "from" field refers to, keyed by the mutation's index.
	Texts map[int]string
	// Keys decrypt the texts that SOPS has encrypted. If it is nil, such a text is an error.
	Keys *engine.Keys
}

// Prepared is the complete render of a Release: all contents joined, and the mutations applied.
type Prepared struct {
	Render   manifest.Render
	Warnings []string
	// HasPlaceholders reports whether an encrypted file was read without keys.
	HasPlaceholders bool
}

// MutationInputs compiles the mutations, and returns the labels, annotations and Cluster metadata that they read.
func (p *Pool) MutationInputs(ctx context.Context, mutations Mutations) (map[string]string, error) {
	if len(mutations.Release.Mutations) == 0 {
		return nil, nil
	}
	j, err := newMutationsJob(mutations)
	if err != nil {
		return nil, err
	}
	r, err := p.do(ctx, &task{job: engine.Job{Compile: j, Keys: mutations.Keys}, handler: newRequestHandler(p.limits)})
	if _, isLimit := errors.AsType[engine.LimitError](err); isLimit {
		err = fmt.Errorf("while compiling the mutations, %w", err)
	}
	return r.MutationInputs, err
}

// Prepare joins the parts and applies the mutations. The first part is the main content. namespaced reports whether a kind is
// namespaced in the target cluster. Errors and warnings may quote the objects, so the caller has to redact them.
//
// A decoded object can use a hundred times as much memory as its JSON, so only the child decodes a complete render.
func (p *Pool) Prepare(ctx context.Context, parts []engine.Part, mutations Mutations, namespaced func(schema.GroupVersionKind) (bool, error)) (*Prepared, error) {
	encoded, err := newMutationsJob(mutations)
	if err != nil {
		return nil, err
	}
	h := newRequestHandler(p.limits)
	h.namespaced = namespaced
	r, err := p.do(ctx, &task{job: engine.Job{Prepare: &engine.PrepareJob{Parts: parts, Mutations: *encoded}, Keys: mutations.Keys}, handler: h})
	if _, isLimit := errors.AsType[engine.LimitError](err); isLimit && len(mutations.Release.Mutations) > 0 {
		return nil, fmt.Errorf("while applying the mutations, %w", err)
	} else if err != nil {
		return nil, err
	}
	prepared := &Prepared{Warnings: r.Warnings}
	prepared.HasPlaceholders = len(r.RenderSpec.WithPlaceholders) > 0 ||
		slices.ContainsFunc(parts, func(part engine.Part) bool { return part.Output.HasPlaceholders })
	if err := json.Unmarshal(r.Render, &prepared.Render); err != nil {
		return nil, fmt.Errorf("reading the render: %w", err)
	}
	for i, body := range engine.BodiesOf(&prepared.Render) {
		body.JSON = r.Objects[i]
	}
	for i, object := range prepared.Render.Objects {
		prepared.Render.Objects[i].Shared = object.Is(manifest.CRD) &&
			slices.ContainsFunc(parts, func(part engine.Part) bool { return slices.Contains(part.Output.ChartCRDs, object.Name) })
	}
	return prepared, nil
}

func newMutationsJob(m Mutations) (*engine.MutationsJob, error) {
	steps, err := json.Marshal(m.Release.Mutations)
	return &engine.MutationsJob{
		Steps: steps, Texts: m.Texts,
		Name: m.Release.Name, Namespace: m.Release.Namespace, Labels: m.Release.Labels, Annotations: m.Release.Annotations,
		ClusterName: m.Cluster.Name, ClusterMetadata: m.Cluster.Spec.Metadata,
	}, err
}
