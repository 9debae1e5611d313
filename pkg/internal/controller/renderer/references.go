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
)

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

// reference is a key of a ConfigMap or a Secret in a Release's namespace.
type reference struct {
	kind, name, key string
}

// reading is what a reference held.
type reading struct {
	// version is the object's resourceVersion as the watch knew it before the read, which may have seen a later one.
	version           string
	hasObject, hasKey bool
	text              string
}

func (r reading) missing(ref reference) error {
	switch {
	case !r.hasObject:
		return fmt.Errorf("%s %q was not found", ref.kind, ref.name)
	case !r.hasKey:
		return fmt.Errorf("%s %q has no key %q", ref.kind, ref.name, ref.key)
	}
	return nil
}

// references reads the keys that Releases name. It watches metadata alone, so no other data is ever in memory.
type references struct {
	watched, live client.Reader

	mutex sync.Mutex
	// readers holds what each Release reads, by namespace and then by the Release's name.
	readers map[string]map[string][]reference
}

func watchReferences(manager *framework.Manager, notify func(types.NamespacedName)) (*references, error) {
	r := &references{watched: manager.GetCache(), live: manager.GetAPIReader(), readers: map[string]map[string][]reference{}}
	for _, kind := range []string{configMapKind, secretKind} {
		err := builder.ControllerManagedBy(manager).
			Named("referenced" + kind).
			For(metadataOf(kind)).
			Complete(reconcile.Func(func(_ context.Context, changed reconcile.Request) (reconcile.Result, error) {
				for _, release := range r.readersOf(kind, changed.NamespacedName) {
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

func (r *references) readersOf(kind string, object types.NamespacedName) (releases []types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for name, refs := range r.readers[object.Namespace] {
		if slices.ContainsFunc(refs, func(ref reference) bool { return ref.kind == kind && ref.name == object.Name }) {
			releases = append(releases, types.NamespacedName{Namespace: object.Namespace, Name: name})
		}
	}
	return releases
}

func (r *references) subscribe(release types.NamespacedName, refs []reference) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	readers := r.readers[release.Namespace]
	switch {
	case len(refs) == 0:
		if delete(readers, release.Name); len(readers) == 0 {
			delete(r.readers, release.Namespace)
		}
	case readers == nil:
		r.readers[release.Namespace] = map[string][]reference{release.Name: refs}
	default:
		readers[release.Name] = refs
	}
}

// read returns what the references hold, and has the Release notified of changes. It asks the API server only about those that are not in earlier, or have changed.
func (r *references) read(ctx context.Context, release types.NamespacedName, refs []reference, earlier map[reference]reading) (map[reference]reading, error) {
	r.subscribe(release, refs)
	readings := map[reference]reading{}
	for _, ref := range refs {
		key, metadata := client.ObjectKey{Namespace: release.Namespace, Name: ref.name}, metadataOf(ref.kind)
		if err := r.watched.Get(ctx, key, metadata); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		held, known := earlier[ref]
		if !known || held.version != metadata.ResourceVersion || held.hasObject != (held.version != "") {
			var err error
			if held, err = r.readLive(ctx, key, ref); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading %s %q: %w", ref.kind, ref.name, err)
			}
			held.version = metadata.ResourceVersion
		}
		readings[ref] = held
	}
	return readings, nil
}

func (r *references) readLive(ctx context.Context, key client.ObjectKey, ref reference) (reading, error) {
	if ref.kind == secretKind {
		var secret corev1.Secret
		err := r.live.Get(ctx, key, &secret)
		data, hasKey := secret.Data[ref.key]
		return reading{hasObject: err == nil, hasKey: hasKey, text: string(data)}, err
	}
	var configMap corev1.ConfigMap
	err := r.live.Get(ctx, key, &configMap)
	text, isText := configMap.Data[ref.key]
	data, isData := configMap.BinaryData[ref.key]
	return reading{hasObject: err == nil, hasKey: isText || isData, text: text + string(data)}, err
}
