package registry

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// revisionREST lets a revision's finalizer hold it only for as long as its Release needs it. The garbage collector and
// the namespace controller can then clear revisions away, however the Release went, with no controller watching them all.
type revisionREST struct {
	mainREST
	releases rest.Getter
}

// Delete refuses a revision that is held, rather than mark it: the garbage collector tries again after a refusal,
// but never returns to what is marked.
func (r revisionREST) Delete(ctx context.Context, name string, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	obj, deleted, err := r.storeForDeleting(options).Delete(ctx, name, func(ctx context.Context, obj runtime.Object) error {
		if err := admit(ctx, obj); err != nil {
			return err
		}
		part := obj.(*core.ReleaseRevision)
		held, err := r.isHeld(ctx, part, options)
		if held {
			return apierrors.NewConflict(r.DefaultQualifiedResource, name, fmt.Errorf("it goes with Release %q, or by that Release's retentionPolicy. "+
				"A grace period of 0 (kubectl delete --force) deletes it, unless it is of the current, last applied, last successful or last healthy sync",
				part.Spec.ReleaseName))
		}
		return err
	}, options)
	if part, ok := obj.(*core.ReleaseRevision); ok && err == nil && !deleted {
		err = r.removeFinalizerUnlessHeld(ctx, part, options)
	}
	return obj, deleted, err
}

func (r revisionREST) DeleteCollection(ctx context.Context, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions,
	selection *metainternalversion.ListOptions,
) (runtime.Object, error) {
	obj, err := r.storeForDeleting(options).DeleteCollection(ctx, admit, options, selection)
	if err != nil {
		return nil, err
	}
	for _, part := range obj.(*core.ReleaseRevisionList).Items {
		if err := r.removeFinalizerUnlessHeld(ctx, &part, options); err != nil {
			return nil, err
		}
	}
	return obj, nil
}

// storeForDeleting returns a store that deletes a revision in one step if the finalizer does not hold it. Marking the revision,
// or removing the finalizer first, would be a write, and a full etcd takes only deletions.
func (r revisionREST) storeForDeleting(options *metav1.DeleteOptions) *genericregistry.Store {
	store := *r.Store
	store.Storage.Storage = withoutIdleFinalizer{store.Storage.Storage, r, options}
	return &store
}

// withoutIdleFinalizer hides convoy's finalizer on a revision that it does not hold.
type withoutIdleFinalizer struct {
	storage.Interface
	revisions revisionREST
	options   *metav1.DeleteOptions
}

func (s withoutIdleFinalizer) Get(ctx context.Context, key string, options storage.GetOptions, into runtime.Object) error {
	if err := s.Interface.Get(ctx, key, options, into); err != nil {
		return err
	}
	part := into.(*core.ReleaseRevision)
	held, err := s.revisions.isHeld(ctx, part, s.options)
	if !held {
		part.Finalizers = withoutFinalizer(part.Finalizers)
	}
	return err
}

// isHeld reports whether the finalizer keeps a revision from this deletion. It does while the Release exists, except for
// a part that has no head, and for a forced deletion of a revision that the Release does not work from.
func (r revisionREST) isHeld(ctx context.Context, part *core.ReleaseRevision, options *metav1.DeleteOptions) (bool, error) {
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

// removeFinalizerUnlessHeld follows a deletion that only marked a revision, because it has other finalizers too.
func (r revisionREST) removeFinalizerUnlessHeld(ctx context.Context, part *core.ReleaseRevision, options *metav1.DeleteOptions) error {
	if held, err := r.isHeld(ctx, part, options); held || err != nil {
		return err
	}
	return ignoreNotFound(edit(ctx, r.Store, part.Name, options.DryRun, func(part *core.ReleaseRevision) error {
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
