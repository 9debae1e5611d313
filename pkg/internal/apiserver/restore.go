package apiserver

import (
	"context"
	"fmt"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/klog/v2"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/naming"
)

// receiptPrefix is where the store notes each restore whose Releases have all been suspended.
const receiptPrefix = "/restores"

// settleRestore suspends every Release, unless the store holds a receipt for this restore. It runs before the watch cache
// is filled and before anything is served, and the receipt comes last, so that a server that dies here begins again.
// Going through the API server's storage, it reads and writes what is encrypted.
func settleRestore(ctx context.Context, getter generic.RESTOptionsGetter, id string) error {
	options, err := getter.GetRESTOptions(core.Resource("releases"), &core.Release{})
	if err != nil {
		return err
	}
	// A receipt is no API object, and has to stay readable when a key is retired.
	plain := *options.StorageConfig
	plain.Codec, plain.Transformer = unstructured.UnstructuredJSONScheme, nil
	receipts, closeReceipts, err := generic.NewRawStorage(&plain, newObject[unstructured.Unstructured], newObject[unstructured.UnstructuredList], receiptPrefix)
	if err != nil {
		return err
	}
	defer closeReceipts()
	key := path.Join(receiptPrefix, naming.Hash(id))
	if err := receipts.Get(ctx, key, storage.GetOptions{}, &unstructured.Unstructured{}); !storage.IsNotFound(err) {
		return err
	}

	if err := suspendAll(ctx, options, id); err != nil {
		return err
	}
	receipt := &unstructured.Unstructured{}
	receipt.SetKind("Restore")
	receipt.SetName(id)
	// Another replica may have been quicker.
	if err := receipts.Create(ctx, key, receipt, nil, 0); !storage.IsExist(err) {
		return err
	}
	return nil
}

func suspendAll(ctx context.Context, options generic.RESTOptions, id string) error {
	prefix := path.Join("/", options.ResourcePrefix)
	releases, closeReleases, err := generic.NewRawStorage(options.StorageConfig, newObject[core.Release], newObject[core.ReleaseList], prefix)
	if err != nil {
		return err
	}
	defer closeReleases()
	var list core.ReleaseList
	if err := releases.GetList(ctx, prefix, storage.ListOptions{Recursive: true, Predicate: storage.Everything}, &list); err != nil {
		return err
	}
	suspend := storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) {
		release := obj.(*core.Release)
		if !release.Spec.Suspend {
			release.Spec.Suspend = true
			release.Generation++
		}
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationRestored, id)
		release.Status.Objects.Drift.Restored = true
		return release, nil
	})
	for _, release := range list.Items {
		key := path.Join(prefix, release.Namespace, release.Name)
		if err := releases.GuaranteedUpdate(ctx, key, &core.Release{}, false, nil, suspend, nil); err != nil && !storage.IsNotFound(err) {
			return fmt.Errorf("%s/%s: %w", release.Namespace, release.Name, err)
		}
	}
	klog.InfoS("Suspended every Release, as the store has been restored", "restore", id, "releases", len(list.Items))
	return nil
}

func newObject[T any, P interface {
	*T
	runtime.Object
}]() runtime.Object {
	return P(new(T))
}
