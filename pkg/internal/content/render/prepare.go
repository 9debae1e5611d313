package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Mutations are a Release's mutations, with all that they may read.
type Mutations struct {
	Release *core.Release
	Cluster *core.Cluster
	// Texts holds what each mutation's from names, by the mutation's index.
	Texts map[int]string
}

// Part is the output of one of a Release's contents.
type Part struct {
	// Name is what a warning calls the content.
	Name   string
	Output *Output
}

// Prepared is a whole render.
type Prepared struct {
	Render   manifest.Render
	Warnings []string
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
	r, err := p.do(ctx, &task{job: job{Compile: j}, oracle: newOracle(p.limits)})
	if _, isLimit := errors.AsType[limitError](err); isLimit {
		err = fmt.Errorf("while compiling the mutations, %w", err)
	}
	return r.MutationInputs, err
}

// Prepare joins the parts, of which the first is the main content, and applies the mutations. namespaced reports whether
// the target keeps a kind in namespaces. Errors and warnings may quote the objects, so the caller has to redact them.
//
// A decoded object can take a hundred times the memory of its JSON, so only the child decodes a whole render.
func (p *Pool) Prepare(ctx context.Context, parts []Part, mutations Mutations, namespaced func(schema.GroupVersionKind) (bool, error)) (*Prepared, error) {
	encoded, err := newMutationsJob(mutations)
	if err != nil {
		return nil, err
	}
	o := newOracle(p.limits)
	o.namespaced = namespaced
	r, err := p.do(ctx, &task{job: job{Prepare: &prepareJob{Parts: parts, Mutations: *encoded}}, oracle: o})
	if _, isLimit := errors.AsType[limitError](err); isLimit && len(mutations.Release.Mutations) > 0 {
		return nil, fmt.Errorf("while applying the mutations, %w", err)
	} else if err != nil {
		return nil, err
	}
	prepared := &Prepared{Warnings: r.Warnings}
	if err := json.Unmarshal(r.Render, &prepared.Render); err != nil {
		return nil, fmt.Errorf("reading the render: %w", err)
	}
	for i, body := range bodiesOf(&prepared.Render) {
		body.JSON = r.Objects[i]
	}
	return prepared, nil
}

// bodiesOf returns the bodies of a render. They travel beside its JSON, which saves both processes a copy of each.
func bodiesOf(render *manifest.Render) []*manifest.Body {
	var bodies []*manifest.Body
	for i := range render.Objects {
		bodies = append(bodies, &render.Objects[i].Body)
	}
	for i := range render.Hooks {
		bodies = append(bodies, &render.Hooks[i].Body)
	}
	return bodies
}

func newMutationsJob(m Mutations) (*mutationsJob, error) {
	steps, err := json.Marshal(m.Release.Mutations)
	return &mutationsJob{
		Steps: steps, Texts: m.Texts,
		Name: m.Release.Name, Namespace: m.Release.Namespace, Labels: m.Release.Labels, Annotations: m.Release.Annotations,
		ClusterName: m.Cluster.Name, ClusterMetadata: m.Cluster.Spec.Metadata,
	}, err
}

func (j *mutationsJob) compile() (*mutation.Mutator, error) {
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Name: j.Name, Namespace: j.Namespace, Labels: j.Labels, Annotations: j.Annotations}}
	if err := json.Unmarshal(j.Steps, &release.Mutations); err != nil {
		return nil, err
	}
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: j.ClusterName}, Spec: core.ClusterSpec{Metadata: j.ClusterMetadata}}
	return mutation.Compile(release, cluster, j.Texts)
}

func (j *mutationsJob) inputs() (result, error) {
	mutator, err := j.compile()
	if err != nil {
		return result{}, err
	}
	return result{MutationInputs: mutator.Inputs()}, nil
}

func (w *worker) prepare(j *prepareJob) (result, error) {
	mutator, err := j.Mutations.compile()
	if err != nil {
		return result{}, err
	}
	namespaced := func(kind schema.GroupVersionKind) (bool, error) {
		return w.ask(question{Verb: verbScope, Kind: kind}).Namespaced, nil
	}
	objects, warnings, err := join(j.Parts, w.out.limits, namespaced)
	if err != nil {
		return result{}, err
	}
	main := j.Parts[0].Output
	render, err := manifest.Prepare(objects, manifest.Options{
		Namespace: main.Namespace, Namespaced: namespaced, ArgoCD: main.ArgoCD,
		Mutate: func(objects []*unstructured.Unstructured) error {
			// The parent kills this process at the time limit.
			return mutator.Apply(context.Background(), objects, w.out.limits.Bytes)
		},
	})
	if err != nil {
		return result{}, err
	}
	r := result{Warnings: warnings}
	for _, body := range bodiesOf(render) {
		r.Objects, body.JSON = append(r.Objects, body.JSON), nil
	}
	r.Render, err = json.Marshal(render)
	return r, err
}

// join decodes the parts, and holds them together to the limit on objects.
func join(parts []Part, limits Limits, namespaced func(schema.GroupVersionKind) (bool, error)) ([]*unstructured.Unstructured, []string, error) {
	var (
		decoded  []manifest.Part
		warnings []string
		count    int
	)
	for i, part := range parts {
		objects, partWarnings, err := part.Output.decode()
		if err != nil && i > 0 {
			return nil, nil, fmt.Errorf("%s: %w", part.Name, err)
		} else if err != nil {
			return nil, nil, err
		}
		if count += len(objects); count > limits.Objects {
			return nil, nil, limits.objectsError()
		}
		decoded = append(decoded, manifest.Part{Name: part.Name, Namespace: part.Output.Namespace, Objects: objects})
		warnings = append(warnings, partWarnings...)
	}
	objects, replaced, err := manifest.Join(decoded, namespaced)
	return objects, slices.Concat(warnings, replaced), err
}
