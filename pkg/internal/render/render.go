// Package render turns the files of a source into Kubernetes objects.
//
// It takes two steps. Pool.Plan finds out what a render depends on, so that the caller can tell whether it has the
// result already, and Pool.Render makes the objects. No engine can be interrupted, so both steps run in child
// processes that can be killed. A child has no credentials or environment, and asks its parent for what it needs.
package render

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/render/buildvar"
)

// Reader returns the files at or under a clean path of a source, whose root is ".". If there is no such path, it returns
// no files or an error that is fs.ErrNotExist. Any other error ends the work, and is passed on as it is.
type Reader func(ctx context.Context, path string) (Tree, error)

// FilesReader reads a source that is held in memory.
func FilesReader(files map[string][]byte) Reader {
	return func(_ context.Context, path string) (Tree, error) {
		tree := Tree{Files: map[string][]byte{}}
		for _, name := range memorySource(files).list(path) {
			tree.Files[name] = files[name]
		}
		return tree, nil
	}
}

// Tree is files of a source. It is not modified.
type Tree struct {
	// Files is keyed by slash-separated path from the root of the source.
	Files map[string][]byte
	// Executable holds the files that have that mode, if the source knows modes.
	Executable map[string]bool
}

// Input is one content of a Release, with its source.
type Input struct {
	Content core.Content
	Source  Reader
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
	Repository Reader
}

// Plan is all that a render's result depends on, but for the cluster.
type Plan struct {
	// Content has its type, the overrides in the source, and the build variables settled.
	Content core.Content
	// Files are those of the source that the render sees.
	Files map[string][]byte
	// Extra digests what else it sees: values from elsewhere, or a plugin and its variables. It is empty if there is nothing.
	Extra string
	// Missing are the dependencies of a chart that have to be downloaded.
	Missing []Dependency

	recipe recipe
}

// Dependency is a subchart in a repository.
type Dependency struct {
	// Version is the one in Chart.lock, or else the range in Chart.yaml. Repository is an http, https or oci URL, or an @alias.
	Name, Version, Repository string
}

// Options are what a render takes besides its Plan. Only charts and plugins heed them.
type Options struct {
	// Dependencies are the archives of Plan.Missing, in that order.
	Dependencies [][]byte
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

// Output is what a render made.
type Output struct {
	// Objects come in the order of their files.
	Objects  []*unstructured.Unstructured
	Warnings []string
	// Bytes is what the objects count for against the limit.
	Bytes int64
}
