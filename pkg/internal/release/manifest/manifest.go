// Package manifest turns the objects that a chart or another source produced into a Render. It assigns each object
// to a namespace and a wave, and separates the hooks from the other objects. A wave is a group of objects that a
// sync applies before it moves on to the next group.
//
// The types of this package are stored as JSON in ReleaseRevisions. Fields may be added, but must not be removed or renamed.
package manifest

import (
	"cmp"
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"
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
	PVC            = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ServiceAccount = schema.GroupKind{Kind: "ServiceAccount"}
	PriorityClass  = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	Job            = schema.GroupKind{Group: "batch", Kind: "Job"}
	CRD            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Workflow       = schema.GroupKind{Group: "argoproj.io", Kind: "Workflow"}
)

// KindsWithData lists the kinds that contain data or other objects, which creating the object again would not restore. Each kind
// comes before the kinds that it may contain.
var KindsWithData = []schema.GroupKind{Namespace, CRD, {Kind: "PersistentVolume"}, PVC}

// Ref refers to an object by its API version, kind, namespace and name.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// ID identifies an object independently of its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns a reference to the object.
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

// Is reports whether the object has the given group and kind.
func (r Ref) Is(kind schema.GroupKind) bool {
	return r.GroupVersionKind().GroupKind() == kind
}

// IsJobOrPod reports whether the object is a Job or a Pod. Only these kinds can be created without starting them.
func (r Ref) IsJobOrPod() bool {
	return r.Is(Job) || r.Is(Pod)
}

// IsCustom reports whether the object's API group is not one of Kubernetes' own groups.
func (r Ref) IsCustom() bool {
	group := r.GroupVersionKind().Group
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// ID returns the reference without its version.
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

// Placed is a reference to an object, with the wave and the tier that decide when a sync applies it.
type Placed struct {
	Ref
	Wave int32 `json:"wave,omitempty"`
	Tier Tier  `json:"tier"`
}

// Object is a rendered object that is applied in a wave.
type Object struct {
	Placed
	Body
	Digest string `json:"digest"`

	// Entry is what a sync waits for before it starts the object's wave, and Timeout limits that wait. All objects
	// of a wave have the same values.
	Entry   core.WaveEntry `json:"entry,omitempty"`
	Timeout time.Duration  `json:"timeout,omitempty"`
	// Early means that the object is also applied before the preSync hooks.
	Early bool `json:"early,omitempty"`
	// SelfDeleting means that the object is a Job with ttlSecondsAfterFinished.
	SelfDeleting bool `json:"selfDeleting,omitempty"`
	// Shared means that the object is a CRD from a chart's crds/ directory, which other Releases may contain too.
	Shared bool `json:"shared,omitempty"`
	// PerSync is set on Argo CD's Sync hooks.
	PerSync *PerSync `json:"perSync,omitempty"`

	// Uses lists the objects and preSync hooks of the same render that must exist before the target cluster accepts this object.
	Uses []ID `json:"uses,omitempty"`
	// Serves lists the ServiceAccounts to which a RoleBinding or a ClusterRoleBinding grants permissions.
	Serves []ID `json:"serves,omitempty"`

	fromArgo bool
}

// RunsOnce reports whether the object is a Job, or a Pod whose restartPolicy is not Always. It needs the object's Body.
func (o Object) RunsOnce() bool {
	if !o.Is(Pod) {
		return o.Is(Job)
	}
	pod, err := o.Decode()
	return err != nil || cmp.Or(stringAt(pod, "spec", "restartPolicy"), "Always") != "Always"
}

// PerSync describes an object that is created again in each sync, and that must succeed for the sync to continue.
type PerSync struct {
	// Generated means that the object has a generateName, and gets a different name in each sync.
	Generated       bool `json:"generated,omitempty"`
	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
}

// Render contains all the objects and hooks that were produced from a Release's sources.
type Render struct {
	// Ref is the digest of the objects and the hooks.
	Ref string `json:"ref"`
	// Objects are in the order in which they are applied.
	Objects []Object `json:"objects,omitempty"`
	// Hooks are in the order in which they run.
	Hooks []Hook `json:"hooks,omitempty"`
	// Tests are the test hooks of a chart, in the order in which they run. They are not part of the digest, so a change to them
	// starts no sync.
	Tests []Hook `json:"tests,omitempty"`
	// Skipped lists the objects that have Argo CD's hook annotation Skip, and are never applied. They are not part of the digest,
	// and their namespace may be empty.
	Skipped []Ref `json:"skipped,omitempty"`
	// Images contains the image of each container. The keys have the form Kind/name/container.
	Images map[string]string `json:"images,omitempty"`
	// Decrypted contains the values that were decrypted for the render, what it has computed from them, and the values that postBuild
	// took from Secrets. They must not be shown, and are not part of the digest.
	Decrypted []string `json:"decrypted,omitempty"`
}

// Refs yields a reference to each object and each hook of the render.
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

// Contains reports whether the render contains the object, either in a wave or as a hook. The API version is ignored.
func (r *Render) Contains(object Ref) bool {
	for ref := range r.Refs() {
		if ref.Name == object.Name && ref.ID() == object.ID() {
			return true
		}
	}
	return false
}

// HasHook reports whether the render contains a hook with the given ID.
func (r *Render) HasHook(id ID) bool {
	return slices.ContainsFunc(r.Hooks, func(hook Hook) bool { return hook.Name == id.Name && hook.ID() == id })
}

// Skips reports whether the object is listed in Skipped.
func (r *Render) Skips(id ID) bool {
	return slices.ContainsFunc(r.Skipped, func(skipped Ref) bool {
		skipped.Namespace = cmp.Or(skipped.Namespace, id.Namespace)
		return skipped.ID() == id
	})
}
