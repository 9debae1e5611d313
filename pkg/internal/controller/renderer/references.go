package renderer

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

// reference is a key of a ConfigMap or a Secret in a Release's namespace.
type reference struct {
	kind, name, key string
}

// referenceValue is the result of reading a reference.
type referenceValue struct {
	// version is the object's resourceVersion in the metadata cache before the read. The read itself may have
	// returned a newer version.
	version           string
	hasObject, hasKey bool
	text              string
	// variables contains all keys of the object, if the key of the reference is identity.VariablesKey.
	variables map[string]string
}

func (r referenceValue) missing(ref reference) error {
	switch {
	case !r.hasObject:
		return fmt.Errorf("%s %q was not found", ref.kind, ref.name)
	case !r.hasKey:
		return fmt.Errorf("%s %q has no key %q", ref.kind, ref.name, ref.key)
	}
	return nil
}

// references reads the ConfigMap and Secret keys that Releases refer to. It watches only metadata, so the data of other
// ConfigMaps and Secrets is never kept in memory.
type references struct {
	watched, live client.Reader

	mutex sync.Mutex
	// subscribers contains the references of each Release, by namespace and then by the Release's name.
	subscribers map[string]map[string][]reference
}

func watchReferences(manager *framework.Manager, notify func(types.NamespacedName)) (*references, error) {
	r := &references{watched: manager.GetCache(), live: manager.GetAPIReader(), subscribers: map[string]map[string][]reference{}}
	for _, kind := range []string{configMapKind, secretKind} {
		err := builder.ControllerManagedBy(manager).
			Named("referenced" + kind).
			For(metadataOf(kind)).
			Complete(reconcile.Func(func(_ context.Context, changed reconcile.Request) (reconcile.Result, error) {
				for _, release := range r.subscribersOf(kind, changed.NamespacedName) {
					notify(release)
				}
				return reconcile.Result{}, nil
			}))
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}

func (r *references) subscribersOf(kind string, object types.NamespacedName) (releases []types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for name, refs := range r.subscribers[object.Namespace] {
		if slices.ContainsFunc(refs, func(ref reference) bool { return ref.kind == kind && ref.name == object.Name }) {
			releases = append(releases, types.NamespacedName{Namespace: object.Namespace, Name: name})
		}
	}
	return releases
}

func (r *references) subscribe(release types.NamespacedName, refs []reference) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	subscribers := r.subscribers[release.Namespace]
	switch {
	case len(refs) == 0:
		if delete(subscribers, release.Name); len(subscribers) == 0 {
			delete(r.subscribers, release.Namespace)
		}
	case subscribers == nil:
		r.subscribers[release.Namespace] = map[string][]reference{release.Name: refs}
	default:
		subscribers[release.Name] = refs
	}
}

// read returns the values of the references, and subscribes the Release to their changes. It reuses the values in previous, and
// reads from the API server only those that are missing there or have changed.
func (r *references) read(ctx context.Context, release types.NamespacedName, refs []reference, previous map[reference]referenceValue) (map[reference]referenceValue, error) {
	r.subscribe(release, refs)
	referenceValues := map[reference]referenceValue{}
	for _, ref := range refs {
		key, metadata := client.ObjectKey{Namespace: release.Namespace, Name: ref.name}, metadataOf(ref.kind)
		if err := r.watched.Get(ctx, key, metadata); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		value, known := previous[ref]
		if !known || value.version != metadata.ResourceVersion || value.hasObject != (value.version != "") {
			var err error
			if value, err = r.readLive(ctx, key, ref); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading %s %q: %w", ref.kind, ref.name, err)
			}
			value.version = metadata.ResourceVersion
		}
		referenceValues[ref] = value
	}
	return referenceValues, nil
}

func (r *references) readLive(ctx context.Context, key client.ObjectKey, ref reference) (referenceValue, error) {
	if ref.kind == secretKind {
		var secret corev1.Secret
		err := r.live.Get(ctx, key, &secret)
		if ref.key == allPrivateKeys {
			return referenceValue{hasObject: err == nil, hasKey: true, text: encodePrivateKeys(&secret)}, err
		}
		if ref.key == identity.VariablesKey {
			return variablesValue(secret.Data, err), err
		}
		data, hasKey := secret.Data[ref.key]
		return referenceValue{hasObject: err == nil, hasKey: hasKey, text: string(data)}, err
	}
	var configMap corev1.ConfigMap
	err := r.live.Get(ctx, key, &configMap)
	if ref.key == identity.VariablesKey {
		return variablesValue(configMap.Data, err), err
	}
	text, isText := configMap.Data[ref.key]
	data, isData := configMap.BinaryData[ref.key]
	return referenceValue{hasObject: err == nil, hasKey: isText || isData, text: text + string(data)}, err
}
