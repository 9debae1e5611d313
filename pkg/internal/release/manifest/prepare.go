package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Options are the settings of Prepare.
type Options struct {
	// Namespace is the default for namespaced objects that do not set a namespace.
	Namespace string
	// Namespaced reports whether a kind is namespaced in the target cluster.
	Namespaced func(schema.GroupVersionKind) (bool, error)
	// Mutate, if set, is called to change the objects after their namespaces have been filled in.
	Mutate func([]*unstructured.Unstructured) error
	// ArgoCD makes Prepare read Helm's annotations as Argo CD does: helm.sh/hook-weight also sets the wave of an object that is
	// not a hook, and post-install and post-upgrade hooks wait until the objects are healthy.
	ArgoCD bool
}

// Prepare builds a Render from the objects. It modifies the objects.
func Prepare(objects []*unstructured.Unstructured, options Options) (*Render, error) {
	render := &Render{Images: map[string]string{}}
	for _, obj := range objects {
		if isSkipped(obj) {
			render.Skipped = append(render.Skipped, RefOf(obj))
		}
	}
	// Remove the objects that are never applied before looking up kinds, because their kinds may not exist in the target cluster.
	objects = slices.DeleteFunc(slices.Clone(objects), isNeverApplied)
	definitions, err := placeAndMutate(objects, options)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return compareIDs(RefOf(a).ID(), RefOf(b).ID()) })

	var bodies []json.RawMessage
	for _, obj := range objects {
		body, err := json.Marshal(obj.Object)
		if err == nil {
			err = render.add(obj, Body{body}, roleOf(obj), definitions, options.ArgoCD)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", RefOf(obj), err)
		}
		bodies = append(bodies, body)
	}
	// Sort by content to get a stable digest. Sorting by name is not enough, because hooks may share a name or have no name.
	slices.SortFunc(bodies, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	render.Ref = naming.Digest(bodies)
	return render, render.order()
}

// placeAndMutate fills in the namespaces of the objects, and applies the mutations. It returns the kinds that the objects define.
func placeAndMutate(objects []*unstructured.Unstructured, options Options) (definitions, error) {
	defined := definitionsIn(objects)
	if err := fillNamespaces(objects, defined, options); err != nil || options.Mutate == nil {
		return defined, err
	}
	if err := options.Mutate(objects); err != nil {
		return nil, err
	}
	// A mutation may have changed a CRD, or removed an object's namespace.
	defined = definitionsIn(objects)
	return defined, fillNamespaces(objects, defined, options)
}

func (r *Render) add(obj *unstructured.Unstructured, body Body, role role, definitions definitions, asArgoCD bool) error {
	maps.Copy(r.Images, imagesOf(obj))
	if len(role.events) > 0 {
		hook, err := newHook(obj, body, role)
		if err != nil {
			return err
		}
		hook.AwaitsHealth = hook.Serial && asArgoCD
		r.Hooks = append(r.Hooks, hook)
	}
	if !role.inWaves {
		return nil
	}
	object := Object{
		Placed:  Placed{Ref: RefOf(obj), Tier: tierOf(obj)},
		Body:    body,
		Digest:  naming.Hash(body.JSON),
		Early:   obj.GetAnnotations()[core.AnnotationApplyBeforeHooks] == "true",
		PerSync: role.perSync,
		Uses:    uses(obj, definitions),
		Serves:  boundServiceAccounts(obj),
	}
	_, object.SelfDeleting, _ = unstructured.NestedInt64(obj.Object, "spec", "ttlSecondsAfterFinished")
	if object.Name == "" {
		if object.PerSync == nil {
			return fmt.Errorf("generateName %q is supported only for hooks; set metadata.name instead", obj.GetGenerateName())
		}
		object.Name, object.PerSync.Generated = obj.GetGenerateName()+object.Digest, true
	}
	err := object.readWave(obj.GetAnnotations(), asArgoCD)
	r.Objects = append(r.Objects, object)
	return err
}

// order removes duplicate objects, sorts the objects and the hooks, and computes the fields that depend on the complete render.
func (r *Render) order() error {
	digests, distinct := map[ID]string{}, r.Objects[:0]
	for _, object := range r.Objects {
		switch digest, isDuplicate := digests[object.ID()]; {
		case !isDuplicate:
			digests[object.ID()], distinct = object.Digest, append(distinct, object)
		case digest != object.Digest:
			return fmt.Errorf("%s is rendered twice, with different content; remove or rename one of the two", object.Ref)
		}
	}
	r.Objects = distinct
	// Count preSync hooks as dependencies too. During the dry run, a Namespace or a CRD that a preSync hook creates does not
	// exist yet, just like one that a wave creates.
	provided := sets.KeySet(digests)
	for _, hook := range r.Hooks {
		if slices.ContainsFunc(hook.Events, func(event Event) bool { return event.Phase == core.PhasePreSync }) && hook.Name != "" {
			provided.Insert(hook.ID())
		}
	}
	for i := range r.Objects {
		r.Objects[i].Uses = slices.DeleteFunc(r.Objects[i].Uses, func(id ID) bool { return !provided.Has(id) })
	}
	moveAccountsToWavesOfTokens(r.Objects)
	slices.SortStableFunc(r.Objects, func(a, b Object) int { return CompareApplyOrder(a.Placed, b.Placed) })
	resolveWaveStrategies(r.Objects)
	orderHooks(r.Hooks)
	moveAccountsBeforeTokens(r.Hooks)
	return nil
}

// customKind describes a kind that is defined by a CRD in the render.
type customKind struct {
	crd        ID
	namespaced bool
}

type definitions map[schema.GroupKind]customKind

func definitionsIn(objects []*unstructured.Unstructured) definitions {
	found := definitions{}
	for _, obj := range objects {
		if RefOf(obj).Is(CRD) {
			kind := schema.GroupKind{Group: stringAt(obj, "spec", "group"), Kind: stringAt(obj, "spec", "names", "kind")}
			found[kind] = customKind{crd: idOf(CRD, "", obj.GetName()), namespaced: stringAt(obj, "spec", "scope") != "Cluster"}
		}
	}
	return found
}

func fillNamespaces(objects []*unstructured.Unstructured, definitions definitions, options Options) error {
	namespaced := map[schema.GroupKind]bool{}
	for kind, definition := range definitions {
		namespaced[kind] = definition.namespaced
	}
	for _, obj := range objects {
		kind := obj.GroupVersionKind()
		if _, known := namespaced[kind.GroupKind()]; !known {
			var err error
			if namespaced[kind.GroupKind()], err = options.Namespaced(kind); err != nil {
				return err
			}
		}
		if namespaced[kind.GroupKind()] {
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), options.Namespace))
		} else {
			obj.SetNamespace("")
		}
	}
	return nil
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// stringAt returns a string field, or "" if the field is missing or is not a string. Validating the object is left
// to the target cluster.
func stringAt(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

// Annotate sets an annotation.
func Annotate(obj *unstructured.Unstructured, key, value string) {
	obj.SetAnnotations(withEntry(obj.GetAnnotations(), key, value))
}

// Label sets a label.
func Label(obj *unstructured.Unstructured, key, value string) {
	obj.SetLabels(withEntry(obj.GetLabels(), key, value))
}

func withEntry(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}
