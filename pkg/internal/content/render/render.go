// Package render turns the files of a source into Kubernetes objects.
//
// It takes three steps. Pool.Plan finds out what a content depends on, so that the caller can tell whether it has the
// result already. Pool.Render makes the content's objects. Pool.Prepare joins the contents and applies the mutations.
// No engine can be interrupted, so all steps run in child processes that can be killed. A child has no credentials or
// environment, and asks its parent for each file that it needs.
package render

import (
	"context"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// Input is one content of a Release, with its source.
type Input struct {
	Content core.Content
	Source  Source
	// Packed says that the source was a chart's archive, to which .helmignore has been applied already.
	Packed bool
	App    App
	// Values holds what comes from outside the source, by index in Content.Helm.Values.
	Values map[int]ExternalValues
}

// App is what the build variables tell.
type App = buildvar.App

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
	Missing []Dependency

	source Source
	recipe recipe
}

// Dependency is a subchart in a repository.
type Dependency struct {
	// Version is the one in Chart.lock, or else the range in Chart.yaml. Repository is an http, https or oci URL, or an @alias.
	Name, Version, Repository string
}

// Options are what a render takes besides its Plan. Only charts and plugins heed them.
type Options struct {
	// Dependencies are the charts of Plan.Missing, in that order.
	Dependencies []Source
	Capabilities Capabilities
	IsUpgrade    bool
	// Revision defaults to 1.
	Revision int
	// Lookup serves the template function of that name. Without it, nothing is found.
	Lookup Lookup
}

// Lookup returns an object, or a list if the name is empty, or nil if there is none. An error ends the render, and is passed on as it is.
type Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)

// Capabilities describes the target cluster. A field left empty takes Helm's default.
type Capabilities struct {
	// KubeVersion has the form v1.34.3.
	KubeVersion string
	// APIVersions have the forms apps/v1 and apps/v1/Deployment.
	APIVersions []string
}

// Output is what a content rendered to.
type Output struct {
	// Objects are JSON, and come in the order of their files.
	Objects  [][]byte
	Warnings []string
	// Namespace is for the objects that name none.
	Namespace string
	// ArgoCD reports whether the content has Argo CD's compatibility.
	ArgoCD bool
}

// Size is what the objects count for against the limit.
func (o *Output) Size() int64 {
	var size int64
	for _, object := range o.Objects {
		size += int64(len(object))
	}
	return size
}
