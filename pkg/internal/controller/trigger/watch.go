package trigger

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

var (
	releaseKind  = core.SchemeGroupVersion.WithKind("Release")
	templateKind = pullup.SchemeGroupVersion.WithKind("ResourceTemplate")
)

// observation is the part of a watched object that is kept in memory. It contains none of the object's data.
type observation struct {
	ref     manifest.Ref
	uid     types.UID
	version string
	// contentVersion changes whenever the object changes in a way that affects a copy of it.
	contentVersion string
	owners         []metav1.OwnerReference
	deleting       bool
	restored       bool
}

// watchConfig watches all objects of a kind in the Trigger's namespace, because source objects have no label to select them by.
var watchConfig = target.WatchConfig[observation]{WithinNamespace: true, Owner: notificationKeyOf, Transform: observe}

func observe(obj *unstructured.Unstructured) observation {
	o := observation{
		ref: manifest.RefOf(obj), uid: obj.GetUID(), version: obj.GetResourceVersion(), contentVersion: obj.GetResourceVersion(),
		owners: obj.GetOwnerReferences(), deleting: obj.GetDeletionTimestamp() != nil, restored: obj.GetAnnotations()[core.AnnotationRestored] != "",
	}
	// For a Secret, use the resourceVersion instead of a digest. The value is an input of status.appliedInputs, so a
	// reader of the status could use a digest to test guesses of the Secret's data.
	if !o.ref.Is(manifest.Secret) {
		stripServerFields(obj)
		o.contentVersion = naming.Hash(obj.Object)
	}
	return o
}

// notificationKeyOf returns the key under which changes to an object are reported: the name of the ResourceTemplate that controls
// the object, or the object's own name if there is none.
func notificationKeyOf(obj *unstructured.Unstructured) types.NamespacedName {
	return observation{ref: manifest.RefOf(obj), owners: obj.GetOwnerReferences()}.notificationKey()
}

func (o observation) notificationKey() types.NamespacedName {
	if owner := o.templateOwner(); owner != nil {
		return types.NamespacedName{Namespace: o.ref.Namespace, Name: owner.Name}
	}
	return types.NamespacedName{Namespace: o.ref.Namespace, Name: o.ref.Name}
}

// templateOwner returns the owner reference to the ResourceTemplate that controls the object, or nil if there is none.
func (o observation) templateOwner() *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: o.owners})
	if owner == nil || !isKind(*owner, templateKind) {
		return nil
	}
	return owner
}

func isKind(owner metav1.OwnerReference, kind schema.GroupVersionKind) bool {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind.GroupKind()
}

// subscriptions tracks which ResourceTemplates depend on which notification keys, so that changes to unrelated objects in the
// same namespace do not cause reconciles.
type subscriptions struct {
	enqueue func(template types.NamespacedName)

	mutex      sync.Mutex
	byKey      map[types.NamespacedName]sets.Set[types.NamespacedName]
	byTemplate map[types.NamespacedName][]types.NamespacedName
}

func newSubscriptions(enqueue func(types.NamespacedName)) *subscriptions {
	return &subscriptions{
		enqueue: enqueue, byKey: map[types.NamespacedName]sets.Set[types.NamespacedName]{}, byTemplate: map[types.NamespacedName][]types.NamespacedName{},
	}
}

// subscribe makes changes under the key enqueue the ResourceTemplate. It reports whether the subscription is new.
func (s *subscriptions) subscribe(template, key types.NamespacedName) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byKey[key].Has(template) {
		return false
	}
	if s.byKey[key] == nil {
		s.byKey[key] = sets.New[types.NamespacedName]()
	}
	s.byKey[key].Insert(template)
	s.byTemplate[template] = append(s.byTemplate[template], key)
	return true
}

func (s *subscriptions) unsubscribeAll(template types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, key := range s.byTemplate[template] {
		if s.byKey[key].Delete(template).Len() == 0 {
			delete(s.byKey, key)
		}
	}
	delete(s.byTemplate, template)
}

func (s *subscriptions) notify(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for template := range s.byKey[key] {
		s.enqueue(template)
	}
}
