//go:build unix

package flux

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/ciphertext"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// expandCheckout finds the nested objects by building the Kustomization.
func (i *importer) expandCheckout(o *object, spec *kustomizationSpec, checkout fs.FS, dir string) {
	built, err := engine.BuildAsFlux(checkout, spec.content(dir))
	if err != nil {
		i.fail(o, "spec.path", "%v", err)
		return
	}
	o.built = []deployedObject{}
	for _, item := range built {
		identity := i.identify(o, spec.PostBuild, item)
		o.built = append(o.built, identity)
		kind, origin := item.GroupVersionKind().GroupKind(), fmt.Sprintf("the build of %s", o.key())
		if kind == (schema.GroupKind{Kind: "Namespace"}) {
			i.builtNamespaces.Insert(identity.name)
		}
		i.reportSettings(o, spec, item)
		if !isImported(kind) {
			i.reportOtherKind(kind, fmt.Sprintf("%s %q in %s", kind.Kind, item.GetName(), origin))
			continue
		}
		if item = i.substitute(o, spec.PostBuild, item); item == nil {
			continue
		}
		if metadata, isEncrypted := item.Object[engine.SOPSMetadataField]; isEncrypted {
			item.Object["sops"] = metadata
		}
		// Marshal cannot fail, because the object was decoded from JSON.
		data, _ := json.Marshal(item.Object)
		child, err := i.decodeObject(data, origin)
		if err != nil {
			if isFluxGroup(kind.Group) {
				i.fail(o, "spec.path", "%v", err)
			}
			continue
		}
		i.addBuilt(child, len(ciphertext.FindFields("", item.Object, ciphertext.IsIn)) > 0)
		adopt(o, i.objects[child.key()])
	}
}

// reportSettings reports the annotations of a built object that convoy does not follow. Otherwise the user would find out only
// after Flux has been suspended.
func (i *importer) reportSettings(o *object, spec *kustomizationSpec, item *unstructured.Unstructured) {
	report := func(name, value, advice string) {
		if engine.HasFluxSetting(item, name, value) {
			i.notice(o, "spec.path", "%s %q has %s/%s: %s; %s", item.GetKind(), item.GetName(), groups[kindKustomization], name, value, advice)
		}
	}
	if item.GetKind() == kindKustomization || item.GetKind() == kindHelmRelease {
		const advice = "Flux may be using another spec than the file has; import from the cluster"
		report("reconcile", "disabled", advice)
		report("ssa", "Ignore", advice)
		report("ssa", "IfNotPresent", advice)
	} else if !isFluxGroup(item.GroupVersionKind().Group) {
		report("ssa", "IfNotPresent", "convoy would overwrite the object; remove the annotation, and list the fields that others change in spec.ignore")
		if !spec.Force {
			report("force", "enabled", "convoy can turn on recreation only for a whole Release; set spec.force in the Kustomization, or remove the annotation")
		}
	}
}

// addBuilt adds a built object. It replaces the same object from a file, which does not have the patches of the build.
func (i *importer) addBuilt(built *object, isEncrypted bool) {
	switch given := i.objects[built.key()]; {
	case given == nil:
		i.objects[built.key()] = built
	// An object from the cluster has the patches too, and a file may be the decrypted copy of the built object.
	case given.UID != "" || built.Kind == kindSecret || built.Kind == kindConfigMap && isEncrypted:
	case !given.expanded:
		i.objects[built.key()] = built
	case !isSameJSON(given.Spec, built.Spec):
		i.patchedLate[built.key()] = *built
	}
}

func isSameJSON(a, b json.RawMessage) bool {
	var first, second any
	return errors.Join(json.Unmarshal(a, &first), json.Unmarshal(b, &second)) == nil && reflect.DeepEqual(first, second)
}

// identify returns the kind, the namespace and the name of a built object, with their variables replaced if those are known.
func (i *importer) identify(o *object, postBuild *core.PostBuild, item *unstructured.Unstructured) deployedObject {
	// The other fields are left out, because they may use variables that cannot be known.
	names := &unstructured.Unstructured{}
	names.SetNamespace(item.GetNamespace())
	names.SetName(item.GetName())
	names = cmp.Or(i.substitute(o, postBuild, names), names)
	return deployedObject{item.GroupVersionKind().GroupKind(), names.GetNamespace(), names.GetName()}
}
