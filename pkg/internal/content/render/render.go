// Package render turns the files of a source into Kubernetes objects.
//
// It takes three steps. Pool.Plan finds out what a content depends on, so that the caller can tell whether it has the
// result already. Pool.Render makes the content's objects. Pool.Prepare joins the contents and applies the mutations.
// No engine can be interrupted, so all steps run in a pool of child processes that can be killed. Package engine is
// the child. It has no credentials or environment, and asks its parent for each file that it needs.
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
	// Packed says that the source was a chart's archive, to which .helmignore has been applied already.
	Packed bool
	App    engine.App
	// Values holds what comes from outside the source, by index in Content.Helm.Values.
	Values map[int]ExternalValues
}

// ExternalValues is where a layer of values is read from.
type ExternalValues struct {
	// Text is the key of a ConfigMap or a Secret. It is empty if that is optional and missing.
	Text []byte
	// Repository serves a layer of type gitRepository, or a set value that names one.
	Repository Source
}

// Plan is all that a render's result depends on, but for the cluster.
type Plan struct {
	// Content has its type, the overrides in the source, and the build variables settled.
	Content core.Content
	// Files are the sorted paths of the source's files that count as inputs, and Digest covers their paths and contents.
	Files  []string
	Digest string
	// Extra digests what else it sees: values from elsewhere, or a plugin and its variables. It is empty if there is nothing.
	Extra string
	// Missing are the dependencies of a chart that have to be downloaded.
	Missing []engine.Dependency

	source Source
	recipe engine.Recipe
}

// Options are what a render takes besides its Plan. Only charts and plugins heed them.
type Options struct {
	// Dependencies are the charts of Plan.Missing, in that order.
	Dependencies []Source
	Capabilities engine.Capabilities
	IsUpgrade    bool
	// Revision defaults to 1.
	Revision int
	// Lookup serves the template function of that name. Without it, nothing is found.
	Lookup Lookup
}

// Lookup returns an object, or a list if the name is empty, or nil if there is none. An error ends the render, and is passed on as it is.
type Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
