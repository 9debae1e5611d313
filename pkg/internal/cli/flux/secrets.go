package flux

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// freeFields are the fields of a spec that can contain any text, and that a Release repeats.
var freeFields = map[string][]string{
	"spec.values": {"values"}, "spec.postRenderers": {"postRenderers"}, "spec.commonMetadata": {"commonMetadata"},
	"spec.postBuild.substitute": {"postBuild", "substitute"}, "spec.patches": {"patches"},
}

// warnAboutSecrets warns about each field in which Flux may have put a secret.
func (i *importer) warnAboutSecrets(o *object) {
	if !i.mayContainSecrets(o, sets.New[key]()) {
		return
	}
	var spec map[string]any
	// specOf reports the errors in a spec.
	_ = json.Unmarshal(o.Spec, &spec)
	for fieldPath, fields := range freeFields {
		if value, _, _ := unstructured.NestedFieldNoCopy(spec, fields...); value != nil {
			i.warn(o, fieldPath, "%s may have put secret values here, which the Release would contain as plain text; "+
				"move them to a Secret before you commit the Release", o.parent)
		}
	}
}

// mayContainSecrets reports whether an object's parent may have decrypted or substituted a secret into it.
func (i *importer) mayContainSecrets(o *object, visited sets.Set[key]) bool {
	if !o.applied || visited.Has(o.key()) {
		return false
	}
	visited.Insert(o.key())
	parent, spec := i.find(o.parent), kustomizationSpec{}
	if parent == nil || json.Unmarshal(parent.Spec, &spec) != nil {
		return true
	}
	// A ConfigMap counts too, because another Kustomization may have decrypted it.
	if spec.Decryption != nil || spec.PostBuild != nil && len(spec.PostBuild.SubstituteFrom) > 0 {
		return true
	}
	passesValuesOn := spec.PostBuild != nil || len(spec.Patches) > 0
	return passesValuesOn && i.mayContainSecrets(parent, visited)
}
