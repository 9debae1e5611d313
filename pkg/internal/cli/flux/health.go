package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// deployedObject identifies an object of a Kustomization.
type deployedObject struct {
	kind            schema.GroupKind
	namespace, name string
}

// deployed returns the objects of a Kustomization, or nil if they are not known.
func (o *object) deployed() []deployedObject {
	if o.Status.Inventory == nil {
		return o.built
	}
	objects := []deployedObject{}
	for _, entry := range o.Status.Inventory.Entries {
		// An ID is NAMESPACE_NAME_GROUP_KIND, in which a colon in the name is written as two underscores.
		if parts := strings.Split(entry.ID, "_"); len(parts) >= 4 {
			group := len(parts) - 2
			name := strings.ReplaceAll(strings.Join(parts[1:group], "_"), "__", ":")
			objects = append(objects, deployedObject{schema.GroupKind{Group: parts[group], Kind: parts[group+1]}, parts[0], name})
		}
	}
	return objects
}

func (c healthCheck) matches(object deployedObject, defaultNamespace string) bool {
	hasGroup := c.APIVersion == "" || schema.FromAPIVersionAndKind(c.APIVersion, c.Kind).Group == object.kind.Group
	hasNamespace := c.Namespace == "" || c.Namespace == cmp.Or(object.namespace, defaultNamespace)
	return hasGroup && hasNamespace && c.Kind == object.kind.Kind && c.Name == object.name
}

// becomesRelease reports whether a check is about an object that a Release replaces. An object in another cluster stays as it is.
func (k *kustomizationSpec) becomesRelease(check healthCheck) bool {
	return k.KubeConfig == nil && (check.Kind == kindKustomization || check.Kind == kindHelmRelease)
}

// reportHealthChecks reports the checks that no Release makes. A Release assesses its own objects, and its dependents also wait for
// the Releases that its checks name.
func (i *importer) reportHealthChecks(o *object, spec *kustomizationSpec) {
	// With wait, Flux ignores healthChecks.
	if spec.Wait {
		return
	}
	deployed := o.deployed()
	for n, check := range spec.HealthChecks {
		fieldPath, k := fmt.Sprintf("spec.healthChecks[%d]", n), check.from(o)
		isAssessed := func(object deployedObject) bool {
			isLeftOut := spec.KubeConfig == nil && isFluxGroup(object.kind.Group)
			return !isLeftOut && check.matches(object, o.Namespace)
		}
		switch {
		case spec.becomesRelease(check):
			if !i.imported.Has(k) {
				i.notice(o, fieldPath, "%s is not part of this import, so no Release checks it; import it too", k)
			}
		case deployed == nil:
			i.notice(o, fieldPath, "a Release checks only its own objects, and it is not known whether %s %q is one of them; "+
				"import from the cluster, or add --source", check.Kind, check.Name)
		case !slices.ContainsFunc(deployed, isAssessed):
			i.notice(o, fieldPath, "a Release checks only its own objects, and %s %q is not one of them; "+
				"make the dependents of this Release depend on the Release that deploys it, or check it in a postSync hook", check.Kind, check.Name)
		}
	}
}
