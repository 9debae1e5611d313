package manifest

import (
	"maps"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// IsSelected reports whether any of the selectors matches the object.
func (r Ref) IsSelected(selectors []core.ResourceSelector) bool {
	return slices.ContainsFunc(selectors, func(selector core.ResourceSelector) bool {
		return selector.Kind == r.Kind && selector.Name == r.Name &&
			(selector.Group == "*" || selector.Group == r.ID().Group) && (selector.Namespace == "" || selector.Namespace == r.Namespace)
	})
}

// MergeSelected returns the render for a sync of selected resources: the deployed render, with the selected objects replaced
// by their versions in next.
//
// All other objects and the hooks stay as they are in the deployed render. Otherwise, repairing drift or rolling back could apply
// objects that have never passed the Release's blocking hooks.
func MergeSelected(deployed, next Render, selectors []core.ResourceSelector) Render {
	isReplaced := func(object Object) bool { return object.PerSync == nil && object.IsSelected(selectors) }
	merged := Render{Hooks: deployed.Hooks, Tests: deployed.Tests, Images: map[string]string{}}
	merged.Decrypted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(deployed.Decrypted, next.Decrypted))))
	for _, object := range deployed.Objects {
		if !isReplaced(object) {
			merged.Objects = append(merged.Objects, object)
		}
	}
	for _, object := range next.Objects {
		if isReplaced(object) {
			merged.Objects = append(merged.Objects, object)
		}
	}
	slices.SortStableFunc(merged.Objects, func(a, b Object) int { return CompareApplyOrder(a.Placed, b.Placed) })
	for _, object := range merged.Objects {
		// A stored object can always be decoded.
		if obj, err := object.Decode(); err == nil {
			maps.Copy(merged.Images, imagesOf(obj))
		}
	}
	switch merged.Ref = merged.digest(); merged.Ref {
	case next.digest():
		return next
	case deployed.digest():
		return deployed
	}
	return merged
}

func (r Render) digest() string {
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
