package renderer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// This file decides whether the cluster would now answer a render's questions differently. What the Release has written itself
// does not count. Otherwise the first requested sync after an install would render again, and regenerate every random value.

// answer summarizes what one lookup has returned. It holds no values, because a list can be large and may contain Secrets.
type answer struct {
	ref     manifest.Ref
	objects []foundObject
}

type foundObject struct {
	manifest.Ref
	// release is the UID of the Release that has applied the object, or created it as a hook.
	release types.UID
	digest  string
	// fields has a hash for each field outside the status. setByOthers lists those that a field manager other than convoy owns.
	fields, setByOthers []string
}

// newAnswer summarizes the result of a lookup, which is nil, an object or a list.
func newAnswer(ref manifest.Ref, found map[string]any) answer {
	result, items := answer{ref: ref}, []any{found}
	if ref.Name == "" {
		items, _ = found["items"].([]any)
	}
	for _, item := range items {
		if fields, _ := item.(map[string]any); fields != nil {
			result.objects = append(result.objects, summarizeObject(ref, &unstructured.Unstructured{Object: fields}))
		}
	}
	return result
}

func summarizeObject(ref manifest.Ref, live *unstructured.Unstructured) foundObject {
	ref.Namespace, ref.Name = live.GetNamespace(), live.GetName()
	var others []map[string]any
	for entry, raw := range managedfields.Entries(live) {
		if owned, _ := raw["fieldsV1"].(map[string]any); owned != nil && !isConvoyManager(entry.Manager) {
			others = append(others, owned)
		}
	}
	// The rest of the metadata, such as the resourceVersion, changes without a change of the object's content.
	content := maps.Clone(live.Object)
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}

	object := foundObject{Ref: ref, release: types.UID(cmp.Or(live.GetLabels()[core.LabelOwnerUID], live.GetLabels()[core.LabelReleaseUID]))}
	object.digest = naming.Hash(ref, live.GetUID(), content)
	delete(content, "status")
	object.addFields(nil, content, others)
	return object
}

func isConvoyManager(manager string) bool {
	return manager == apply.FieldManager || strings.HasPrefix(manager, apply.FieldManager+"-")
}

// addFields hashes each field under a path, and treats a list as one field. owners are the parts of other managers' field sets at that path.
func (o *foundObject) addFields(path []string, value any, owners []map[string]any) {
	fields, isMap := value.(map[string]any)
	if !isMap {
		hash := naming.Hash(o.ID(), path, value)
		if o.fields = append(o.fields, hash); len(owners) > 0 {
			o.setByOthers = append(o.setByOthers, hash)
		}
		return
	}
	for key, child := range fields {
		var ofChild []map[string]any
		for _, owned := range owners {
			if nested, found := owned["f:"+key].(map[string]any); found {
				ofChild = append(ofChild, nested)
			} else if len(owned) == 0 {
				// The manager owns an atomic map as a whole.
				ofChild = append(ofChild, owned)
			}
		}
		o.addFields(append(slices.Clip(path), key), child, ofChild)
	}
}

// split returns a digest of the objects that the Release does not write, and the objects that it does write.
func (a answer) split(release *core.Release, render *manifest.Render) (othersDigest string, own []foundObject) {
	var digests []string
	for _, object := range a.objects {
		isCreatedNamespace := release.Spec.SyncPolicy.CreateNamespace != nil && object.Is(manifest.Namespace) && object.Name == protocol.TargetNamespace(release)
		if object.release == release.UID || isCreatedNamespace || render.Contains(object.Ref) {
			own = append(own, object)
		} else {
			digests = append(digests, object.digest)
		}
	}
	return naming.Hash(digests), own
}

// recordLookups returns what is stored about the lookups of a render.
func recordLookups(release *core.Release, render *manifest.Render, answers []answer) (reads revision.ClusterReads) {
	for _, answer := range answers {
		digest, own := answer.split(release, render)
		reads.Lookups = append(reads.Lookups, revision.Lookup{Ref: answer.ref, Digest: digest})
		for _, object := range own {
			reads.OwnFields = append(reads.OwnFields, object.fields...)
		}
	}
	reads.OwnFields = slices.Compact(slices.Sorted(slices.Values(reads.OwnFields)))
	return reads
}

// answersDifferently reports whether the current answer to one of a stored render's lookups differs from the recorded answer.
//
// A missing object of the Release does not count. Applying the stored render restores it with the same generated values, such
// as the password of a database that still exists.
func answersDifferently(release *core.Release, stored *revision.Rendered, lookup revision.Lookup, current answer) bool {
	digest, own := current.split(release, &stored.Render)
	// Only the render of the current sync can have caused convoy's writes since the lookup. Any other render would undo them.
	isCurrent, recorded := stored.Render.Ref == protocol.CurrentSync(release).RenderRef, sets.New(stored.Reads.OwnFields...)
	return digest != lookup.Digest || slices.ContainsFunc(own, func(object foundObject) bool {
		return !recorded.HasAll(object.setByOthers...) || !isCurrent && !recorded.HasAll(object.fields...)
	})
}

// capabilitiesDigest returns a digest of the capabilities that a render uses, as they are once the render's own CRDs exist.
func capabilitiesDigest(use revision.CapabilityUse, cluster target.Capabilities, render *manifest.Render) string {
	if use.IsZero() {
		return ""
	}
	var crds [][]byte
	for _, object := range render.Objects {
		if object.Is(manifest.CRD) {
			crds = append(crds, object.JSON)
		}
	}
	for _, hook := range render.Hooks {
		if hook.Is(manifest.CRD) {
			crds = append(crds, hook.JSON)
		}
	}
	apis := slices.DeleteFunc(engine.WithAPIsOf(crds, cluster.APIVersions), func(api string) bool { return !use.AllAPIs && !slices.Contains(use.APIs, api) })
	if !use.KubeVersion {
		cluster.KubeVersion = ""
	}
	return naming.Hash(cluster.KubeVersion, apis)
}
