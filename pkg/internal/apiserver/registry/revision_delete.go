package registry

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// revisionREST serves releaserevisions. convoy's finalizer protects a revision only while its Release needs it, and the API
// server decides that on each delete request. The garbage collector and the namespace controller can therefore delete the
// revisions no matter how the Release was deleted, and no controller has to watch all revisions to remove their finalizers.
type revisionREST struct {
	mainREST
	releases rest.Getter
}

// Delete rejects the deletion of a protected revision instead of setting its deletionTimestamp. The garbage collector retries
// after an error, but it never deletes an object again that already has a deletionTimestamp.
func (r revisionREST) Delete(ctx context.Context, name string, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	obj, deleted, err := r.storeForDeleting(options).Delete(ctx, name, func(ctx context.Context, obj runtime.Object) error {
		if err := admit(ctx, obj); err != nil {
			return err
		}
		part := obj.(*core.ReleaseRevision)
		protected, err := r.isProtected(ctx, part, options)
		if protected {
			return apierrors.NewConflict(r.DefaultQualifiedResource, name, fmt.Errorf(
				"it belongs to Release %q, and is deleted with the Release or by the Release's spec.retentionPolicy. "+
					"Unless it is from the current, last applied, last successful or last healthy sync, you can delete it with: "+
					"kubectl delete releaserevision %s -n %s --force",
				part.Spec.ReleaseName, name, part.Namespace))
		}
		return err
	}, options)
	if part, ok := obj.(*core.ReleaseRevision); ok && err == nil && !deleted {
		err = r.removeFinalizerUnlessProtected(ctx, part, options)
	}
	return obj, deleted, err
}

// DeleteCollection skips the protected revisions with a warning, for the same reason that Delete rejects them. An error would
// keep it from deleting the other revisions.
func (r revisionREST) DeleteCollection(ctx context.Context, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions,
	selection *metainternalversion.ListOptions,
) (runtime.Object, error) {
	var skipped sync.Map
	obj, err := r.storeForDeleting(options).DeleteCollection(ctx, func(ctx context.Context, obj runtime.Object) error {
		if err := admit(ctx, obj); err != nil {
			return err
		}
		part := obj.(*core.ReleaseRevision)
		protected, err := r.isProtected(ctx, part, options)
		if protected {
			skipped.Store(part.Name, true)
			warning.AddWarning(ctx, "", "ReleaseRevisions that belong to an existing Release were not deleted; they are deleted with their Release")
			// This is the only error after which the store goes on to the next object.
			return apierrors.NewNotFound(r.DefaultQualifiedResource, part.Name)
		}
		return err
	}, options, selection)
	if err != nil {
		return nil, err
	}
	deleted := obj.(*core.ReleaseRevisionList)
	deleted.Items = slices.DeleteFunc(deleted.Items, func(part core.ReleaseRevision) bool {
		_, isSkipped := skipped.Load(part.Name)
		return isSkipped
	})
	for _, part := range deleted.Items {
		if err := r.removeFinalizerUnlessProtected(ctx, &part, options); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

// storeForDeleting returns a store that deletes an unprotected revision in a single step. Setting the deletionTimestamp or
// removing the finalizer first would be an update, and a full etcd accepts only deletions.
func (r revisionREST) storeForDeleting(options *metav1.DeleteOptions) *genericregistry.Store {
	store := *r.Store
	store.Storage.Storage = finalizerHidingStorage{store.Storage.Storage, r, options}
	return &store
}

// finalizerHidingStorage removes convoy's finalizer from an unprotected revision when the revision is read. The stored object is
// not changed.
type finalizerHidingStorage struct {
	storage.Interface
	revisions revisionREST
	options   *metav1.DeleteOptions
}

func (s finalizerHidingStorage) Get(ctx context.Context, key string, options storage.GetOptions, into runtime.Object) error {
	if err := s.Interface.Get(ctx, key, options, into); err != nil {
		return err
	}
	part := into.(*core.ReleaseRevision)
	protected, err := s.revisions.isProtected(ctx, part, s.options)
	if !protected {
		part.Finalizers = withoutFinalizer(part.Finalizers)
	}
	return err
}

// isProtected reports whether convoy's finalizer must block this deletion. A revision with the finalizer is protected while its
// Release exists, with two exceptions. The first is a part of an incomplete revision: its head (part 0, which is written last) is
// missing or does not count the part. The second is a forced deletion (grace period 0) of a revision that the Release does not
// need in order to sync, prune or roll back.
func (r revisionREST) isProtected(ctx context.Context, part *core.ReleaseRevision, options *metav1.DeleteOptions) (bool, error) {
	if !slices.Contains(part.Finalizers, core.Finalizer) {
		return false, nil
	}
	found, err := r.releases.Get(ctx, part.Spec.ReleaseName, &metav1.GetOptions{})
	if err != nil {
		return false, ignoreNotFound(err)
	}
	release := found.(*core.Release)
	isForced := options != nil && ptr.Equal(options.GracePeriodSeconds, ptr.To[int64](0))
	if string(release.UID) != part.Labels[core.LabelReleaseUID] || isForced && !revision.IsNeeded(release, part.Spec.Number) {
		return false, nil
	}
	if part.Spec.Part == 0 {
		return true, nil
	}
	head, err := r.Get(ctx, revision.SeriesOf(part).Name(0), &metav1.GetOptions{})
	if err != nil {
		return false, ignoreNotFound(err)
	}
	return part.Spec.Part < head.(*core.ReleaseRevision).Spec.Parts, nil
}

// removeFinalizerUnlessProtected is called after a deletion that may only have set the deletionTimestamp, which happens when the
// revision has other finalizers too.
func (r revisionREST) removeFinalizerUnlessProtected(ctx context.Context, part *core.ReleaseRevision, options *metav1.DeleteOptions) error {
	if protected, err := r.isProtected(ctx, part, options); protected || err != nil {
		return err
	}
	return ignoreNotFound(updateStored(ctx, r.Store, part.Name, options.DryRun, func(part *core.ReleaseRevision) error {
		part.Finalizers = withoutFinalizer(part.Finalizers)
		return nil
	}))
}

func withoutFinalizer(finalizers []string) []string {
	return slices.DeleteFunc(finalizers, func(name string) bool { return name == core.Finalizer })
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
