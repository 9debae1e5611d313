// Package render turns the files of a source into Kubernetes objects.
//
// A Release has one or more contents: spec.content and the entries of spec.additional. Rendering has three steps. Pool.Plan finds
// the inputs that a content depends on, so that the caller can check whether it already has a render of the same inputs.
// Pool.Render produces the objects of a content. Pool.Prepare joins the objects of all contents and applies the mutations.
//
// Helm, Kustomize and Jsonnet cannot be interrupted, so all steps run in a pool of child processes that can be killed. Package
// engine contains the code that runs in a child. A child has no environment variables, and no credentials except the keys that decrypt
// the files of its job. It requests each file that it needs from its parent.
package render

import (
	"context"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// Input is one content of a Release, with its source.
type Input struct {
	Content core.Content
	Source  Source
	// Packed is true if the source is a packaged chart, to which .helmignore has already been applied.
	Packed bool
	App    engine.App
	// Values contains the Helm values that come from outside the source, keyed by their index in Content.Helm.Values.
	Values map[int]ExternalValues
	// Keys decrypt the files that SOPS has encrypted. If it is nil, such a file is an error.
	Keys *engine.Keys
	// Variables contains the data of each object in Content.Kustomize.PostBuild.SubstituteFrom, or nil for a missing object.
	Variables []map[string]string
}

// ExternalValues provides one layer of Helm values that comes from outside the source.
type ExternalValues struct {
	// Text is the value of a key in a ConfigMap or a Secret. A layer whose optional key does not exist has no ExternalValues.
	Text []byte
	// Repository is the source for a layer of type gitRepository, or for a layer of type set that names a GitRepository.
	Repository Source
}

// Plan describes everything that the result of a render depends on, except the target cluster.
type Plan struct {
	// Content is the final content: type auto is resolved, the override files in the source are applied, and the
	// build variables are expanded.
	Content core.Content
	// Files are the sorted paths of the source's files that count as inputs, and Digest covers their paths and contents.
	Files  []string
	Digest string
	// ExtraDigest is a digest of the other inputs: Helm values from outside the source, or the plugin and its variables. It is empty if
	// there are no such inputs.
	ExtraDigest string
	// MissingDependencies lists the dependencies of a chart that have to be downloaded.
	MissingDependencies []engine.Dependency
	// HelmReleaseName is what a chart reads as .Release.Name. It is empty for other types of content.
	HelmReleaseName string

	source     Source
	renderSpec engine.RenderSpec
	keys       *engine.Keys
	decrypted  []string
}

// Options are the parameters of a render in addition to its Plan. Only charts and plugins use them.
type Options struct {
	// Dependencies are the downloaded charts, in the same order as Plan.MissingDependencies.
	Dependencies []Source
	Capabilities engine.Capabilities
	IsUpgrade    bool
	// Revision defaults to 1.
	Revision int
	// Lookup implements Helm's lookup template function. If it is nil, lookup never finds an object.
	Lookup Lookup
	// ReleaseUID identifies the Release's own objects in the results of Lookup.
	ReleaseUID string
}

// Lookup returns an object from the target cluster, or a list of objects if name is empty. It returns nil if the object does not
// exist. An error fails the render, and is returned to the caller unchanged.
type Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
