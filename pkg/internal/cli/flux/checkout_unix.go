//go:build unix

package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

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
		o.built = append(o.built, i.identify(o, spec.PostBuild, item))
		kind, origin := item.GroupVersionKind().GroupKind(), fmt.Sprintf("the build of %s", o.key())
		if kind == (schema.GroupKind{Kind: "Namespace"}) {
			i.builtNamespaces.Insert(item.GetName())
		}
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
		// The built object has the patches that a file does not have. An object from the cluster has them too.
		if given := i.objects[child.key()]; given == nil || !given.expanded && given.UID == "" && isFluxGroup(kind.Group) {
			i.objects[child.key()] = child
		}
		adopt(o, i.objects[child.key()])
	}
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

// substitute replaces the variables in a nested object. It returns nil for a ConfigMap or a Secret whose data cannot be known.
func (i *importer) substitute(o *object, postBuild *core.PostBuild, item *unstructured.Unstructured) *unstructured.Unstructured {
	if postBuild == nil {
		return item
	}
	var data []map[string]string
	var unread []string
	for _, from := range postBuild.SubstituteFrom {
		// The values of a Secret must not be written into a Release.
		if found := i.objects[key{string(from.Kind), o.Namespace, from.Name}]; found != nil && from.Kind != core.VariablesFromSecret && found.SOPS == nil {
			data = append(data, found.Data)
		} else {
			data, unread = append(data, nil), append(unread, fmt.Sprintf("%s %q", from.Kind, from.Name))
		}
	}
	variables, err := engine.NewVariables(postBuild, data)
	var result engine.Substitution
	if err == nil {
		result, err = variables.Substitute(item)
	}
	name := fmt.Sprintf("%s %q", item.GetKind(), item.GetName())
	// The result alone does not show this, because an expression such as ${password:0:4} changes the value.
	encrypted := slices.DeleteFunc(sets.List(result.Used), func(variable string) bool { return !isEncryptedVariable(variable, postBuild, data) })
	unknown := slices.DeleteFunc(sets.List(result.Used), variables.Has)
	switch isUnknown := len(unread) > 0 && len(unknown) > 0; {
	case !isFluxGroup(item.GroupVersionKind().Group):
		if err != nil || isUnknown || len(encrypted) > 0 {
			return nil
		}
	case len(encrypted) > 0:
		i.fail(o, "spec.postBuild.substituteFrom", "%s: %s: %s", name, strings.Join(fieldsUsing(item, encrypted), ", "), encryptedAdvice)
		return nil
	case err != nil:
		i.fail(o, "spec.postBuild", "%s: %v", name, err)
		return nil
	case isUnknown:
		i.notice(o, "spec.postBuild.substituteFrom", "%s uses %s, which may be defined in %s; add a ConfigMap to the input, and pass a "+
			"secret value with valuesFrom", name, strings.Join(unknown, ", "), strings.Join(unread, " or "))
	case len(result.Used) > 0:
		i.warn(o, "spec.postBuild", "%s is imported with the current values of its variables, and will not follow later changes", name)
	}
	return result.Object
}

// isEncryptedVariable reports whether the definition of a variable that takes precedence is encrypted.
func isEncryptedVariable(name string, postBuild *core.PostBuild, data []map[string]string) bool {
	for _, values := range slices.Backward(append(slices.Clone(data), postBuild.Substitute)) {
		if value, defined := values[name]; defined {
			return ciphertext.IsIn(value)
		}
	}
	return false
}

// fieldsUsing returns the paths of the fields that refer to one of the variables.
func fieldsUsing(item *unstructured.Unstructured, variables []string) []string {
	reference := regexp.MustCompile(`\$\{#?(` + strings.Join(variables, "|") + `)\b`)
	return ciphertext.FindFields("", item.Object, reference.MatchString)
}
