package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// objectSet serves the objects of the Release's namespace in place of the API server. It implements only Get and List, because a
// render writes nothing.
type objectSet struct {
	client.Client
	objects []client.Object

	mutex sync.Mutex
	// missing names the ConfigMaps and Secrets that the render has asked for in vain.
	missing []string
}

// selectRelease returns a copy of the named Release, and the other objects in its namespace. An object without a namespace is in
// the Release's namespace.
func selectRelease(all []runtime.Object, name, namespace string) (*core.Release, *objectSet, error) {
	var found []*core.Release
	var names []string
	for _, object := range all {
		if release, isRelease := object.(*core.Release); isRelease {
			names = append(names, strings.TrimPrefix(release.Namespace+"/"+release.Name, "/"))
			if (name == "" || release.Name == name) && (namespace == "" || cmp.Or(release.Namespace, namespace) == namespace) {
				found = append(found, release)
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, nil, errors.New("the files contain no Release")
	case len(found) != 1:
		return nil, nil, fmt.Errorf("%d of the Releases in the files match; select one by its name and --namespace: %s", len(found), strings.Join(names, ", "))
	}
	release, set := found[0].DeepCopy(), &objectSet{}
	release.Namespace = cmp.Or(release.Namespace, namespace, metav1.NamespaceDefault)
	for _, given := range all {
		object := given.DeepCopyObject().(client.Object)
		if cmp.Or(object.GetNamespace(), release.Namespace) != release.Namespace {
			continue
		}
		if set.has(kindOf(object), object.GetName()) {
			return nil, nil, fmt.Errorf("%s %q is in the files twice; remove one of the two", kindOf(object), object.GetName())
		}
		object.SetNamespace(release.Namespace)
		// The connections to a source are kept by its UID.
		object.SetUID(types.UID(kindOf(object) + "/" + object.GetName()))
		if secret, isSecret := object.(*corev1.Secret); isSecret {
			mergeStringData(secret)
		}
		set.objects = append(set.objects, object)
	}
	return release, set, nil
}

func mergeStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
}

func kindOf(object runtime.Object) string {
	return reflect.TypeOf(object).Elem().Name()
}

func (s *objectSet) index(kind, name string) int {
	return slices.IndexFunc(s.objects, func(object client.Object) bool { return kindOf(object) == kind && object.GetName() == name })
}

func (s *objectSet) has(kind, name string) bool {
	return s.index(kind, name) >= 0
}

// find copies an object, and reports whether it exists.
func (s *objectSet) find(name string, into client.Object) bool {
	i := s.index(kindOf(into), name)
	if i >= 0 {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(s.objects[i].DeepCopyObject()).Elem())
	}
	return i >= 0
}

func (s *objectSet) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if s.find(key.Name, into) {
		return nil
	}
	switch into.(type) {
	case *corev1.ConfigMap, *corev1.Secret:
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.missing = append(s.missing, fmt.Sprintf("%s %q", kindOf(into), key.Name))
	}
	return apierrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, key.Name)
}

func (s *objectSet) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	var items []runtime.Object
	for _, object := range s.objects {
		if kindOf(object)+"List" == kindOf(into) {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

// warnings names the optional objects that the render did without, because the cluster may have them.
func (s *objectSet) warnings() (warnings []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, object := range slices.Compact(slices.Sorted(slices.Values(s.missing))) {
		warnings = append(warnings, object+" is in none of the files; add its file with --filename")
	}
	return warnings
}

// explain adds to the error of a render which objects the user may have left out.
func (s *objectSet) explain(err error) error {
	if warnings := s.warnings(); len(warnings) > 0 {
		return fmt.Errorf("%w\n%s", err, strings.Join(warnings, "\n"))
	}
	return err
}
