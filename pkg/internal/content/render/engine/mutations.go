package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// errEncryptedMutation is for a file that was encrypted as one text. Nothing says which parts of such a text have to be masked.
var errEncryptedMutation = errors.New("convoy decrypts a mutation only if it was encrypted as YAML or JSON; " +
	"encrypt a patch with: sops encrypt --input-type yaml --output-type yaml, or put the unencrypted mutation in a Secret")

// Part is the output of one of a Release's contents.
type Part struct {
	// Name identifies the content in warnings and errors.
	Name   string
	Output *Output
}

func (j *MutationsJob) compile(d *decryption) (*mutation.Mutator, error) {
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Name: j.Name, Namespace: j.Namespace, Labels: j.Labels, Annotations: j.Annotations}}
	if err := json.Unmarshal(j.Steps, &release.Mutations); err != nil {
		return nil, err
	}
	for i, step := range release.Mutations {
		if step.From == nil {
			continue
		}
		name, ciphertext := fmt.Sprintf("mutations[%d].from: %q", i, step.From.Path), []byte(j.Texts[i])
		format, isEncrypted := encryptedFormat(name, normalizeText(ciphertext))
		if !isEncrypted {
			continue
		}
		if format != FormatYAML && format != FormatJSON {
			return nil, fmt.Errorf("%s is encrypted with SOPS: %w", name, errEncryptedMutation)
		}
		// The errors of a mutation from a Secret do not quote it.
		j.Texts[i], step.From.Kind = string(d.open(name, ciphertext)), core.MutationFromSecret
	}
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: j.ClusterName}, Spec: core.ClusterSpec{Metadata: j.ClusterMetadata}}
	return mutation.Compile(release, cluster, j.Texts)
}

func (j *MutationsJob) inputs(d *decryption) (Result, error) {
	mutator, err := j.compile(d)
	if err != nil {
		return Result{}, err
	}
	return Result{MutationInputs: mutator.Inputs()}, nil
}

func (w *worker) prepare(j *PrepareJob) (Result, error) {
	for _, part := range j.Parts {
		w.out.decryption.values = append(w.out.decryption.values, part.Output.Decrypted...)
	}
	mutator, err := j.Mutations.compile(&w.out.decryption)
	if err != nil {
		return Result{}, err
	}
	namespaced := func(kind schema.GroupVersionKind) (bool, error) {
		return w.request(Request{Verb: VerbScope, Kind: kind}).Namespaced, nil
	}
	objects, warnings, err := join(j.Parts, w.out.limits, namespaced)
	if err != nil {
		return Result{}, err
	}
	main := j.Parts[0].Output
	options := manifest.Options{
		Namespace: main.Namespace, Namespaced: namespaced, ArgoCD: main.ArgoCD,
		Mutate: func(objects []*unstructured.Unstructured) error {
			// No deadline is needed, because the parent kills this process at the time limit.
			err := mutator.Apply(context.Background(), objects, w.out.limits.Bytes)
			if err == nil {
				warnings = append(warnings, manifest.DuplicateWarnings(objects)...)
			}
			return err
		},
	}
	tests := manifest.CopyTests(objects)
	render, err := manifest.Prepare(objects, options)
	if err != nil {
		return Result{}, err
	}
	if err := render.SetTests(tests, options); err != nil {
		warnings = append(warnings, "the chart's tests cannot run: "+err.Error())
	}
	render.Decrypted = render.NotInNames(sets.List(sets.New(w.out.decryption.values...)))
	r := Result{Warnings: warnings}
	for _, body := range BodiesOf(render) {
		r.Objects, body.JSON = append(r.Objects, body.JSON), nil
	}
	r.Render, err = json.Marshal(render)
	return r, err
}

// join decodes and joins the parts, and enforces the limit on the total number of objects.
func join(parts []Part, limits Limits, namespaced func(schema.GroupVersionKind) (bool, error)) ([]*unstructured.Unstructured, []string, error) {
	var (
		decoded  []manifest.Part
		warnings []string
		count    int
	)
	for i, part := range parts {
		objects, partWarnings, err := part.Output.Decode()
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

// BodiesOf returns the bodies of all objects and hooks in a render. The child sends the bodies separately from the render's JSON,
// which saves one copy of each body in both processes.
func BodiesOf(render *manifest.Render) []*manifest.Body {
	var bodies []*manifest.Body
	for i := range render.Objects {
		bodies = append(bodies, &render.Objects[i].Body)
	}
	for i := range render.Hooks {
		bodies = append(bodies, &render.Hooks[i].Body)
	}
	for i := range render.Tests {
		bodies = append(bodies, &render.Tests[i].Body)
	}
	return bodies
}
