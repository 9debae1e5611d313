// Package manifest turns rendered objects into a render: placed in namespaces and waves, with the hooks set apart.
// Its types are stored in ReleaseRevisions, so their JSON may only gain fields.
package manifest

import (
	"cmp"
	"encoding/json"
	"iter"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// The kinds that convoy treats specially.
var (
	Namespace      = schema.GroupKind{Kind: "Namespace"}
	Pod            = schema.GroupKind{Kind: "Pod"}
	Secret         = schema.GroupKind{Kind: "Secret"}
	ConfigMap      = schema.GroupKind{Kind: "ConfigMap"}
	Claim          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ServiceAccount = schema.GroupKind{Kind: "ServiceAccount"}
	PriorityClass  = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	Job            = schema.GroupKind{Group: "batch", Kind: "Job"}
	CRD            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// Irreplaceable are the kinds that hold data or other objects, each before those that it may hold.
var Irreplaceable = []schema.GroupKind{Namespace, CRD, {Kind: "PersistentVolume"}, Claim}

// Ref says where an object is.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// ID identifies an object whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns where an object is.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func idOf(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GroupVersionKind returns the object's type.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// Is tells whether the object is of a kind.
func (r Ref) Is(kind schema.GroupKind) bool {
	return r.GroupVersionKind().GroupKind() == kind
}

// IsJobOrPod reports whether the object runs to an end. A hook of any other kind is done once it is created.
func (r Ref) IsJobOrPod() bool {
	return r.Is(Job) || r.Is(Pod)
}

// ID returns the object's identity.
func (r Ref) ID() ID {
	return idOf(r.GroupVersionKind().GroupKind(), r.Namespace, r.Name)
}

func (r Ref) String() string {
	return r.Kind + " " + path.Join(r.Namespace, r.Name)
}

// Body is an object's JSON.
type Body struct {
	JSON json.RawMessage `json:"body,omitempty"`
}

// Decode returns a copy of the object that the caller may change.
func (b Body) Decode() (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	return obj, obj.UnmarshalJSON(b.JSON)
}

// Placed is an object's place in the order of a sync.
type Placed struct {
	Ref
	Wave int32 `json:"wave,omitempty"`
	Tier Tier  `json:"tier"`
}

// Object is a rendered object that the waves apply.
type Object struct {
	Placed
	Body
	Digest string `json:"digest"`

	// Entry and Timeout are those of the whole wave.
	Entry   core.WaveEntry `json:"entry,omitempty"`
	Timeout time.Duration  `json:"timeout,omitempty"`
	// Early objects are applied before the preSync hooks too.
	Early bool `json:"early,omitempty"`
	// SelfDeleting is true of a Job with a time to live.
	SelfDeleting bool `json:"selfDeleting,omitempty"`
	// PerSync is set on Argo CD's Sync hooks.
	PerSync *PerSync `json:"perSync,omitempty"`

	// Uses are the objects and preSync hooks of the same render that must exist for the target to accept this one.
	Uses []ID `json:"uses,omitempty"`
	// Serves are the ServiceAccounts that a binding gives rights to.
	Serves []ID `json:"serves,omitempty"`

	fromArgo bool
}

// RunsOnce is true of a Job, and of a Pod that is meant to end. It reads the body.
func (o Object) RunsOnce() bool {
	if !o.Is(Pod) {
		return o.Is(Job)
	}
	pod, err := o.Decode()
	return err != nil || cmp.Or(stringAt(pod, "spec", "restartPolicy"), "Always") != "Always"
}

// PerSync describes an object that is made anew in each sync, and must end well.
type PerSync struct {
	// Generated objects get a name of their own in each sync.
	Generated       bool `json:"generated,omitempty"`
	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
}

// Render is all that a Release's inputs produce.
type Render struct {
	// Ref is the digest of the objects and the hooks.
	Ref string `json:"ref"`
	// Objects are in the order in which they are applied.
	Objects []Object `json:"objects,omitempty"`
	// Hooks are in the order in which they run.
	Hooks []Hook `json:"hooks,omitempty"`
	// Skipped are the objects that are annotated never to be applied. They are not in the digest, and may lack their namespace.
	Skipped []Ref `json:"skipped,omitempty"`
	// Images holds each container's image by Kind/name/container.
	Images map[string]string `json:"images,omitempty"`
}

// Refs yields where each of the render's objects and hooks is.
func (r *Render) Refs() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for i := range r.Objects {
			if !yield(r.Objects[i].Ref) {
				return
			}
		}
		for i := range r.Hooks {
			if !yield(r.Hooks[i].Ref) {
				return
			}
		}
	}
}

// Holds reports whether the render has an object or a hook of this identity.
func (r *Render) Holds(object Ref) bool {
	for ref := range r.Refs() {
		if ref.Name == object.Name && ref.ID() == object.ID() {
			return true
		}
	}
	return false
}

// HasHook reports whether the render has a hook of this identity.
func (r *Render) HasHook(id ID) bool {
	return slices.ContainsFunc(r.Hooks, func(hook Hook) bool { return hook.Name == id.Name && hook.ID() == id })
}

// Skips reports whether the render has an object that it asks to leave alone.
func (r *Render) Skips(id ID) bool {
	return slices.ContainsFunc(r.Skipped, func(skipped Ref) bool {
		skipped.Namespace = cmp.Or(skipped.Namespace, id.Namespace)
		return skipped.ID() == id
	})
}
