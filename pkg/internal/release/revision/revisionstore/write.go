package revisionstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

// cleanupTimeout limits the time for deleting the parts that a failed Put has written.
const cleanupTimeout = 20 * time.Second

// IsStoreFull reports whether an error of Put means that the store has no room for the revision. Its message says what to do.
func IsStoreFull(err error) bool {
	return storeerror.IsFull(err)
}

// Put stores the content of a Release's next sync, and replaces any revision with the same number. If it fails, it deletes the parts
// that it wrote. The API server deletes those that are left because the process died.
func (s *Store) Put(ctx context.Context, release *core.Release, content *revision.Content, isCurrent func() error) error {
	parts, err := revision.Encode(release, content)
	if err != nil {
		return err
	}
	if len(parts) == 1 {
		if err := s.create(ctx, parts[0]); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	// If the cached Release is out of date, the revision with this number may belong to a sync that has already begun.
	if err := isCurrent(); err != nil {
		return err
	}
	if err := s.Delete(ctx, release, content.Number); err != nil {
		return err
	}
	// An earlier Put may have left parts without a head. They have the same names, and use the space that this revision needs.
	if err := s.deleteParts(ctx, parts[1:]); err != nil {
		return err
	}
	for i, part := range slices.Backward(parts) {
		if err := s.create(ctx, part); apierrors.IsAlreadyExists(err) {
			// Another process is writing this revision, so the parts may belong to that process and must not be deleted.
			return apierrors.NewConflict(core.Resource("releaserevisions"), part.Name, err)
		} else if err != nil {
			// The part that failed may have been stored too: etcd applies the write that exceeds its quota.
			s.abandon(ctx, parts[i:])
			return err
		}
	}
	return s.confirm(ctx, parts)
}

func (s *Store) create(ctx context.Context, part *core.ReleaseRevision) error {
	if err := s.client.Create(ctx, part.DeepCopy()); err != nil {
		return fmt.Errorf("storing the render of sync %d: %w", part.Spec.Number, err)
	}
	return nil
}

// confirm checks that no part was deleted before the head was written. The API server protects only parts that have a head.
func (s *Store) confirm(ctx context.Context, parts []*core.ReleaseRevision) error {
	for _, part := range parts[1:] {
		found := &metav1.PartialObjectMetadata{}
		found.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("ReleaseRevision"))
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(part), found); err != nil {
			s.abandon(ctx, parts)
			if apierrors.IsNotFound(err) {
				return apierrors.NewConflict(core.Resource("releaserevisions"), part.Name, errors.New("the part was deleted before the whole revision was stored"))
			}
			return fmt.Errorf("checking ReleaseRevision %s: %w", part.Name, err)
		}
	}
	return nil
}

// abandon deletes the parts of a Put that has failed, even if the context has ended. It deletes the head first, so that
// the API server cleans up any parts that remain. An error is only logged, because the caller acts on the error that made Put fail.
func (s *Store) abandon(ctx context.Context, parts []*core.ReleaseRevision) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := s.deleteParts(ctx, parts); err != nil {
		log.FromContext(ctx).Error(err, "Cannot delete the parts of a revision that could not be stored")
	}
}

// Delete removes a revision, if it exists. The head is deleted last, because it says how many parts there are.
func (s *Store) Delete(ctx context.Context, release *core.Release, number int64) error {
	head := &core.ReleaseRevision{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: revision.Name(release, number, 0)}, head); err != nil {
		return client.IgnoreNotFound(err)
	}
	for i := head.Spec.Parts - 1; i >= 0; i-- {
		if err := s.deletePart(ctx, release.Namespace, revision.Name(release, number, i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) deleteParts(ctx context.Context, parts []*core.ReleaseRevision) error {
	for _, part := range parts {
		if err := s.deletePart(ctx, part.Namespace, part.Name); err != nil {
			return err
		}
	}
	return nil
}

// deletePart makes no write other than the deletion, so that it also works while the store is full.
func (s *Store) deletePart(ctx context.Context, namespace, name string) error {
	part := &core.ReleaseRevision{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	err := s.client.Delete(ctx, part, client.GracePeriodSeconds(0))
	if apierrors.IsConflict(err) {
		// During an upgrade, an older API server rejects the deletion of a revision that has the finalizer.
		withoutFinalizer := client.RawPatch(types.StrategicMergePatchType,
			fmt.Appendf(nil, `{"metadata":{"$deleteFromPrimitiveList/finalizers":[%q]}}`, core.Finalizer))
		if err = s.client.Patch(ctx, part.DeepCopy(), withoutFinalizer); err == nil {
			err = s.client.Delete(ctx, part)
		}
	}
	return client.IgnoreNotFound(err)
}
