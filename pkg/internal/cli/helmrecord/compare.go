package helmrecord

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Compare returns how a render differs from the manifest that Helm deployed, with the values of Secrets masked. Like that
// manifest, the comparison leaves out the hooks and the CRDs in the chart's crds/ directory.
func (r *Revision) Compare(render *manifest.Render) ([]core.ObjectDiff, error) {
	remaining, err := r.objects()
	if err != nil {
		return nil, err
	}
	var diffs []core.ObjectDiff
	add := func(before, after *unstructured.Unstructured) {
		if change, differs := diff.Objects(before, after); differs {
			diffs = append(diffs, change)
		}
	}
	for _, object := range render.Objects {
		var deployed *unstructured.Unstructured
		remaining = slices.DeleteFunc(remaining, func(candidate *unstructured.Unstructured) bool {
			id := manifest.RefOf(candidate).ID()
			// Only the render knows whether the kind is namespaced.
			if id.Namespace = cmp.Or(id.Namespace, r.Namespace); object.Namespace == "" {
				id.Namespace = ""
			}
			if id == object.ID() {
				deployed = candidate
				deployed.SetNamespace(id.Namespace)
			}
			return id == object.ID()
		})
		if deployed == nil && object.Shared {
			continue
		}
		rendered, err := object.Decode()
		if err != nil {
			return nil, fmt.Errorf("the rendered %s cannot be decoded", object.Ref)
		}
		add(deployed, rendered)
	}
	for _, dropped := range remaining {
		add(dropped, nil)
	}
	return diffs, nil
}

// objects returns the objects in the manifest, and the items of its Lists.
func (r *Revision) objects() (objects []*unstructured.Unstructured, err error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(r.Manifest)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		obj := &unstructured.Unstructured{}
		if err == nil {
			err = utilyaml.Unmarshal(document, &obj.Object)
		}
		switch {
		case err != nil:
		case obj.IsList() && strings.HasSuffix(obj.GetKind(), "List"):
			err = obj.EachListItem(func(item runtime.Object) error {
				objects = append(objects, item.(*unstructured.Unstructured))
				return nil
			})
		case len(obj.Object) > 0:
			objects = append(objects, obj)
		}
		if err != nil {
			// The cause is left out, because it may quote a Secret.
			return nil, fmt.Errorf("document %d in the manifest of the Helm release %q is not a valid object", number, r.Name)
		}
	}
}
