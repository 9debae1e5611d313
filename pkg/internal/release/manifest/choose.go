package manifest

import (
	"maps"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// IsChosen is true if any of the selectors picks the object.
func (r Ref) IsChosen(selectors []core.ResourceSelector) bool {
	return slices.ContainsFunc(selectors, func(selector core.ResourceSelector) bool {
		return selector.Kind == r.Kind && selector.Name == r.Name &&
			(selector.Group == "*" || selector.Group == r.ID().Group) && (selector.Namespace == "" || selector.Namespace == r.Namespace)
	})
}

// Mix returns the render that is on the cluster once the chosen objects of next have replaced those of deployed.
// All else, the hooks too, stays as deployed has it, so that what has passed no gate is never repaired or rolled back to.
func Mix(deployed, next Render, chosen []core.ResourceSelector) Render {
	isTaken := func(object Object) bool { return object.PerSync == nil && object.IsChosen(chosen) }
	mixed := Render{Hooks: deployed.Hooks, Images: map[string]string{}}
	for _, object := range deployed.Objects {
		if !isTaken(object) {
			mixed.Objects = append(mixed.Objects, object)
		}
	}
	for _, object := range next.Objects {
		if isTaken(object) {
			mixed.Objects = append(mixed.Objects, object)
		}
	}
	slices.SortStableFunc(mixed.Objects, func(a, b Object) int { return ComparePlaces(a.Placed, b.Placed) })
	for _, object := range mixed.Objects {
		// What was stored as an object can be decoded as one.
		if obj, err := object.Decode(); err == nil {
			maps.Copy(mixed.Images, imagesOf(obj))
		}
	}
	switch mixed.Ref = mixed.signature(); mixed.Ref {
	case next.signature():
		return next
	case deployed.signature():
		return deployed
	}
	return mixed
}

func (r Render) signature() string {
	var digests []string
	for _, object := range r.Objects {
		digests = append(digests, object.Digest)
	}
	for _, hook := range r.Hooks {
		digests = append(digests, naming.Hash(hook.JSON))
	}
	slices.Sort(digests)
	return naming.Digest(digests)
}
