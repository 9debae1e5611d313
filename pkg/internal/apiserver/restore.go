package apiserver

import (
	"context"
	"fmt"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/klog/v2"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/guard"
)

// completeRestore suspends every Release and Fleet, and restarts the TTL of every ResourceTemplate, unless the store contains the receipt
// that shows this was already done for the restore. It runs before the watch cache is filled and before any request is served.
// The receipt is written last, so if the server crashes here, the next start does the work again. completeRestore uses the API
// server's storage layer, so it also works with encryption at rest.
func completeRestore(ctx context.Context, getter generic.RESTOptionsGetter, id string) error {
	options, err := getter.GetRESTOptions(core.Resource("releases"), &core.Release{})
	if err != nil {
		return err
	}
	// Store the receipt as unencrypted JSON. It is not an API object, and it must stay readable when an encryption key is
	// removed.
	plain := *options.StorageConfig
	plain.Codec, plain.Transformer = unstructured.UnstructuredJSONScheme, nil
	receipts, closeReceipts, err := generic.NewRawStorage(&plain, newObject[unstructured.Unstructured], newObject[unstructured.UnstructuredList], guard.ReceiptPrefix)
	if err != nil {
		return err
	}
	defer closeReceipts()
	key := guard.ReceiptKey(id)
	if err := receipts.Get(ctx, key, storage.GetOptions{}, &unstructured.Unstructured{}); !storage.IsNotFound(err) {
		return err
	}

	if err := suspendAll(ctx, options, id); err != nil {
		return err
	}
	if err := suspendFleets(ctx, getter, id); err != nil {
		return err
	}
	if err := restartTTLs(ctx, getter); err != nil {
		return err
	}
	receipt := &unstructured.Unstructured{}
	receipt.SetKind("Restore")
	receipt.SetName(id)
	// Another replica may have created the receipt first.
	if err := receipts.Create(ctx, key, receipt, nil, 0); !storage.IsExist(err) {
		return err
	}
	return nil
}

func suspendAll(ctx context.Context, options generic.RESTOptions, id string) error {
	count, err := updateAll[core.Release, core.ReleaseList](ctx, options, func(release *core.Release) {
		if !release.Spec.Suspend {
			release.Spec.Suspend = true
			release.Generation++
		}
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationRestored, id)
		release.Status.Objects.Drift.Restored = true
	})
	if err == nil {
		klog.InfoS("Suspended every Release, because the store has been restored", "restore", id, "releases", count)
	}
	return err
}

// suspendFleets suspends every Fleet. Otherwise an old status could continue a deletion that was called off, or deliver a candidate
// that has since been rolled back.
func suspendFleets(ctx context.Context, getter generic.RESTOptionsGetter, id string) error {
	options, err := getter.GetRESTOptions(core.Resource("fleets"), &core.Fleet{})
	if err != nil {
		return err
	}
	_, err = updateAll[core.Fleet, core.FleetList](ctx, options, func(fleet *core.Fleet) {
		if !fleet.Spec.Suspend {
			fleet.Spec.Suspend = true
			fleet.Generation++
		}
		metav1.SetMetaDataAnnotation(&fleet.ObjectMeta, core.AnnotationRestored, id)
	})
	return err
}

// restartTTLs restarts the TTL of every ResourceTemplate. Otherwise the ResourceTemplates in an old snapshot would expire as soon
// as they are served, and their objects, including PVCs, would be deleted.
func restartTTLs(ctx context.Context, getter generic.RESTOptionsGetter) error {
	options, err := getter.GetRESTOptions(pullup.Resource("resourcetemplates"), &pullup.ResourceTemplate{})
	if err != nil {
		return err
	}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	_, err = updateAll[pullup.ResourceTemplate, pullup.ResourceTemplateList](ctx, options, func(template *pullup.ResourceTemplate) {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, pullup.AnnotationRestoredAt, now)
	})
	return err
}

// updateAll changes every stored object of a namespaced kind, and returns how many there are.
func updateAll[T, L any, P objectPointer[T], LP objectPointer[L]](ctx context.Context, options generic.RESTOptions, change func(P)) (int, error) {
	prefix := path.Join("/", options.ResourcePrefix)
	objects, closeObjects, err := generic.NewRawStorage(options.StorageConfig, newObject[T, P], newObject[L, LP], prefix)
	if err != nil {
		return 0, err
	}
	defer closeObjects()
	list := newObject[L, LP]()
	if err := objects.GetList(ctx, prefix, storage.ListOptions{Recursive: true, Predicate: storage.Everything}, list); err != nil {
		return 0, err
	}
	update := storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) {
		change(obj.(P))
		return obj, nil
	})
	return meta.LenList(list), meta.EachListItem(list, func(item runtime.Object) error {
		name := path.Join(item.(metav1.Object).GetNamespace(), item.(metav1.Object).GetName())
		if err := objects.GuaranteedUpdate(ctx, path.Join(prefix, name), newObject[T, P](), false, nil, update, nil); err != nil && !storage.IsNotFound(err) {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

type objectPointer[T any] interface {
	*T
	runtime.Object
}

func newObject[T any, P objectPointer[T]]() runtime.Object {
	return P(new(T))
}
