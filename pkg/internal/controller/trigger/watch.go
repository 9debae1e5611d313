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

// seen is all that is kept in memory of an object. It holds none of its data.
type seen struct {
	ref     manifest.Ref
	uid     types.UID
	version string
	// content changes whenever a copy of the object would.
	content  string
	owners   []metav1.OwnerReference
	deleting bool
	restored bool
}

// lens watches every object of a kind in a Trigger's namespace, as a source bears no mark.
var lens = target.Lens[seen]{WithinNamespace: true, Owner: subjectOf, Project: project}

func project(obj *unstructured.Unstructured) seen {
	s := seen{
		ref: manifest.RefOf(obj), uid: obj.GetUID(), version: obj.GetResourceVersion(), content: obj.GetResourceVersion(),
		owners: obj.GetOwnerReferences(), deleting: obj.GetDeletionTimestamp() != nil, restored: obj.GetAnnotations()[core.AnnotationRestored] != "",
	}
	// A digest of a Secret would reach the status, where guesses could be tested against it.
	if !s.ref.Is(manifest.Secret) {
		shedRecords(obj)
		s.content = naming.Hash(obj.Object)
	}
	return s
}

// subjectOf is the name under which an object's changes are told: its ResourceTemplate's, or else its own.
func subjectOf(obj *unstructured.Unstructured) types.NamespacedName {
	return seen{ref: manifest.RefOf(obj), owners: obj.GetOwnerReferences()}.subject()
}

func (s seen) subject() types.NamespacedName {
	if owner := s.template(); owner != nil {
		return types.NamespacedName{Namespace: s.ref.Namespace, Name: owner.Name}
	}
	return types.NamespacedName{Namespace: s.ref.Namespace, Name: s.ref.Name}
}

// template returns the ResourceTemplate that controls the object, or nil.
func (s seen) template() *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: s.owners})
	if owner == nil || !isKind(*owner, templateKind) {
		return nil
	}
	return owner
}

func isKind(owner metav1.OwnerReference, kind schema.GroupVersionKind) bool {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind.GroupKind()
}

// followers knows which ResourceTemplates a change concerns, so that a busy neighbour wakes none.
type followers struct {
	wake func(template types.NamespacedName)

	mutex      sync.Mutex
	bySubject  map[types.NamespacedName]sets.Set[types.NamespacedName]
	byTemplate map[types.NamespacedName][]types.NamespacedName
}

func newFollowers(wake func(types.NamespacedName)) *followers {
	return &followers{
		wake: wake, bySubject: map[types.NamespacedName]sets.Set[types.NamespacedName]{}, byTemplate: map[types.NamespacedName][]types.NamespacedName{},
	}
}

// follow is true if the template did not follow the subject yet.
func (f *followers) follow(template, subject types.NamespacedName) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.bySubject[subject].Has(template) {
		return false
	}
	if f.bySubject[subject] == nil {
		f.bySubject[subject] = sets.New[types.NamespacedName]()
	}
	f.bySubject[subject].Insert(template)
	f.byTemplate[template] = append(f.byTemplate[template], subject)
	return true
}

func (f *followers) forget(template types.NamespacedName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, subject := range f.byTemplate[template] {
		if f.bySubject[subject].Delete(template).Len() == 0 {
			delete(f.bySubject, subject)
		}
	}
	delete(f.byTemplate, template)
}

func (f *followers) notify(subject types.NamespacedName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for template := range f.bySubject[subject] {
		f.wake(template)
	}
}
