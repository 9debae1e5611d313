package flux

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// A Kustomization usually deploys further objects of Flux. Its Release leaves those objects out, because no controller would act
// on them. So the importer has to find each of them, and convert it too.

// expandAll finds the objects of Flux that the Kustomizations deploy, at any depth.
func (i *importer) expandAll() {
	for {
		pending := slices.DeleteFunc(i.objectsOf(kindKustomization), func(o *object) bool { return o.expanded })
		if len(pending) == 0 {
			return
		}
		i.expand(slices.MinFunc(pending, func(a, b *object) int { return cmp.Compare(i.expansionRank(a), i.expansionRank(b)) }))
	}
}

func isBootstrap(o *object) bool { return o.Name == o.Namespace && strings.HasPrefix(o.Name, "flux") }

// expansionRank is lowest for the Kustomization that should be built next. The Kustomization that "flux bootstrap" creates may patch
// the others, and any Kustomization may deploy the source or the variables of another one.
func (i *importer) expansionRank(o *object) int {
	const bootstrap, withoutVariables, withAllVariables, withoutSecret, withoutConfigMap, withoutSource = 0, 1, 2, 3, 4, 5
	var spec kustomizationSpec
	// specOf reports the errors in a spec.
	_ = json.Unmarshal(o.Spec, &spec)
	switch {
	case isBootstrap(o):
		return bootstrap
	case i.objects[spec.SourceRef.from(o)] == nil && (spec.SourceRef.Kind != kindExternalArtifact || len(i.objectsOf(kindArtifactGenerator)) == 0):
		return withoutSource
	case spec.PostBuild == nil || len(spec.PostBuild.SubstituteFrom) == 0:
		return withoutVariables
	}
	rank := withAllVariables
	for _, from := range spec.PostBuild.SubstituteFrom {
		switch {
		case i.objects[key{string(from.Kind), o.Namespace, from.Name}] != nil:
		case from.Kind == core.VariablesFromConfigMap:
			return withoutConfigMap
		default:
			rank = withoutSecret
		}
	}
	return rank
}

func (i *importer) expand(o *object) {
	o.expanded = true
	spec := specOf[kustomizationSpec](i, o)
	// What is deployed to another cluster is handled by that cluster's own Flux.
	if spec.KubeConfig != nil {
		return
	}
	if o.Status.Inventory != nil {
		i.expandInventory(o)
		return
	}
	origin, dir := i.resolveSource(o, "spec.sourceRef", spec.SourceRef, spec.Path)
	if origin == nil {
		return
	}
	for _, name := range []string{origin.Namespace + "/" + origin.Name, origin.Name} {
		if checkout, found := i.input.Checkouts[name]; found {
			i.usedCheckouts.Insert(name)
			i.expandCheckout(o, spec, checkout, dir)
			return
		}
	}
	i.warn(o, "spec.path", "the files were not read, so any HelmRelease or Kustomization in them is imported only if it is also in the input, "+
		"and is otherwise not deployed; to read them, add --source %s=DIR", origin.Name)
}

// expandInventory finds the nested objects in the list of objects that Flux has applied.
func (i *importer) expandInventory(o *object) {
	for _, entry := range o.deployed() {
		if !isFluxGroup(entry.kind.Group) {
			continue
		}
		k, kind := key{entry.kind.Kind, entry.namespace, entry.name}, entry.kind
		if !isImported(kind) {
			i.reportOtherKind(kind, k.String())
		} else if child := i.find(k); child != nil {
			adopt(o, child)
			child.applied = true
		} else if k.kind == kindKustomization || k.kind == kindHelmRelease {
			i.notice(o, "status.inventory", "it deploys %s, which was not found; import from the cluster, or add that object to the input", k)
		}
	}
}

func adopt(parent, child *object) {
	// The Kustomization that "flux bootstrap" creates deploys itself.
	if child.key() != parent.key() {
		child.parent = parent.key()
	}
}

// dependencies returns the Releases that the Release of an object has to wait for.
//
// Flux creates a nested object only when its parent's dependencies are ready, so the object inherits them. It does not wait for
// the parent itself, which may become healthy only together with the nested object, for example because it contains its PVC.
func (i *importer) dependencies(o *object) (dependencies []core.Dependency) {
	if o.parent != (key{}) && i.find(o.parent) == nil {
		i.warn(o, "metadata.labels", "its parent %s was not found, so the Release does not wait for the dependencies of that parent", o.parent)
	}
	awaited, visited := sets.New[key](), sets.New[key]()
	for current := o; current != nil && !visited.Has(current.key()); current = i.find(current.parent) {
		visited.Insert(current.key())
		var spec deploymentSpec
		// specOf reports the errors in a spec.
		_ = json.Unmarshal(current.Spec, &spec)
		for _, dependency := range spec.DependsOn {
			k := objectReference{Kind: current.Kind, Name: dependency.Name, Namespace: dependency.Namespace}.from(current)
			if !i.imported.Has(k) {
				i.warn(current, "spec.dependsOn", "%s is not part of this import; the Release waits until a Release with that name is Ready", k)
			}
			i.addAwaited(k, awaited)
		}
	}
	for _, k := range slices.SortedFunc(slices.Values(awaited.Delete(o.key()).UnsortedList()), compareKeys) {
		dependency := core.Dependency{Name: i.releaseName(k)}
		if k.namespace != o.Namespace {
			dependency.Namespace = k.namespace
		}
		dependencies = append(dependencies, dependency)
	}
	return dependencies
}

// addAwaited adds an object, and the Kustomizations and HelmReleases that must be ready before Flux reports that object as ready.
func (i *importer) addAwaited(k key, awaited sets.Set[key]) {
	if awaited.Has(k) {
		return
	}
	awaited.Insert(k)
	o, spec := i.objects[k], kustomizationSpec{}
	if !i.imported.Has(k) || k.kind != kindKustomization || json.Unmarshal(o.Spec, &spec) != nil {
		return
	}
	if spec.Wait {
		for _, child := range i.objectsOf(kindKustomization, kindHelmRelease) {
			if child.parent == k && i.imported.Has(child.key()) {
				i.addAwaited(child.key(), awaited)
			}
		}
		return
	}
	for _, check := range spec.HealthChecks {
		if spec.becomesRelease(check) {
			i.addAwaited(check.from(o), awaited)
		}
	}
}
