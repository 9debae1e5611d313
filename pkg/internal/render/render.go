// Package render turns the files of a source into Kubernetes objects.
//
// A renderer sees the files of its Request and nothing else: no disk, network
// or environment. Templates cannot be interrupted, so content that users
// supply goes through a Pool, whose child processes can be killed.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Request is all that a render depends on. Exactly one of Helm and Manifests is set.
type Request struct {
	// Files is keyed by slash-separated path from the root of the source. It is not modified.
	Files     map[string][]byte
	Helm      *Helm
	Manifests *Manifests
}

// Helm renders a chart as `helm template --include-crds` does, hooks included.
type Helm struct {
	// Path is the chart's directory. ReleaseName defaults to the chart's name.
	Path, ReleaseName, Namespace string
	// Values are JSON objects, merged in order by Helm's rules.
	Values              []json.RawMessage
	SkipCRDs, IsUpgrade bool
	// Revision defaults to 1.
	Revision     int
	Capabilities Capabilities
}

// Capabilities describes the target cluster. A field left empty takes Helm's default.
type Capabilities struct {
	// KubeVersion has the form v1.34.3.
	KubeVersion string
	// APIVersions have the forms apps/v1 and apps/v1/Deployment.
	APIVersions []string
}

// Manifests reads .yaml, .yml and .json files as they are.
type Manifests struct {
	// Paths are files or directories. None means the root.
	Paths   []string
	Recurse bool
}

// Render renders in this process, within the default limits on objects and
// bytes but with none on time or memory. Objects come in the order of their files.
func Render(request Request) ([]*unstructured.Unstructured, error) {
	objects, err := renderJSON(request, DefaultLimits)
	if err != nil {
		return nil, err
	}
	return decodeObjects(objects)
}

// renderJSON gives each object as JSON, the form in which it is measured and leaves a child.
func renderJSON(request Request, limits Limits) ([][]byte, error) {
	out := &collector{limits: limits}
	var err error
	switch {
	case (request.Helm == nil) == (request.Manifests == nil):
		err = errors.New("a render needs exactly one kind of content")
	case request.Helm != nil:
		err = request.Helm.render(request.Files, out)
	default:
		err = request.Manifests.render(request.Files, out)
	}
	if err != nil {
		return nil, err
	}
	return out.objects, nil
}

func decodeObjects(encoded [][]byte) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, len(encoded))
	for i, data := range encoded {
		objects[i] = &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(data, &objects[i].Object); err != nil {
			return nil, fmt.Errorf("object %d of the render has a number out of range or is nested too deeply", i+1)
		}
	}
	return objects, nil
}

// cleanPath spells a path as the keys of Request.Files do. The root is ".".
func cleanPath(given string) (string, error) {
	name := path.Clean(strings.TrimLeft(given, "/"))
	if !fs.ValidPath(name) {
		return "", fmt.Errorf("path %q leads out of the source", given)
	}
	return name, nil
}

// filesUnder lists the files at any depth of a directory, sorted and relative to it.
func filesUnder(files map[string][]byte, dir string) []string {
	if dir == "." {
		return slices.Sorted(maps.Keys(files))
	}
	var names []string
	prefix := dir + "/"
	for name := range files {
		if relative, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, relative)
		}
	}
	slices.Sort(names)
	return names
}
