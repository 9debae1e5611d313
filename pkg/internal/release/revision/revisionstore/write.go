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

// cleanupTimeout bounds the deletion of what a failed Put has written.
const cleanupTimeout = 20 * time.Second

// IsStoreFull reports whether an error of Put means that the store has no room for the revision. Its message says what to do.
func IsStoreFull(err error) bool {
	return storeerror.IsFull(err)
}

// Put stores the content of a Release's next sync, in place of any stored under its number. If it fails, it deletes the parts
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
	// A stale Release could make the revision of a sync in progress look like that of the next.
	if err := isCurrent(); err != nil {
		return err
	}
	if err := s.Delete(ctx, release, content.Number); err != nil {
		return err
	}
	// What an earlier Put left without a head has the same names, and takes the room that this one needs.
	if err := s.deleteParts(ctx, parts[1:]); err != nil {
		return err
	}
	for i, part := range slices.Backward(parts) {
		if err := s.create(ctx, part); apierrors.IsAlreadyExists(err) {
			// Another process is writing this revision, so the parts may be its own by now.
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

// confirm checks that no part was deleted before the head was written. Only the head protects them.
func (s *Store) confirm(ctx context.Context, parts []*core.ReleaseRevision) error {
	for _, part := range parts[1:] {
		found := &metav1.PartialObjectMetadata{}
		found.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("ReleaseRevision"))
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(part), found); err != nil {
			s.abandon(ctx, parts)
			if apierrors.IsNotFound(err) {
				return apierrors.NewConflict(core.Resource("releaserevisions"), part.Name, errors.New("it was deleted before its revision was whole"))
			}
			return fmt.Errorf("checking ReleaseRevision %s: %w", part.Name, err)
		}
	}
	return nil
}

// abandon deletes the parts of a Put that has failed, also if that was because its context ended. The head goes first, so that
// whatever stays has no head. Its own failure is only logged, because the caller acts on the error that made Put fail.
func (s *Store) abandon(ctx context.Context, parts []*core.ReleaseRevision) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := s.deleteParts(ctx, parts); err != nil {
		log.FromContext(ctx).Error(err, "Cannot delete the parts of a revision that could not be stored")
	}
}

// Delete removes a revision, if it is there. The head goes last, as it says how many parts there are.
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

// deletePart needs no write but the deletion itself, so that it works while the store is full.
func (s *Store) deletePart(ctx context.Context, namespace, name string) error {
	part := &core.ReleaseRevision{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	err := s.client.Delete(ctx, part, client.GracePeriodSeconds(0))
	if apierrors.IsConflict(err) {
		// During an upgrade, an older API server refuses any revision that has the finalizer.
		withoutFinalizer := client.RawPatch(types.StrategicMergePatchType,
			fmt.Appendf(nil, `{"metadata":{"$deleteFromPrimitiveList/finalizers":[%q]}}`, core.Finalizer))
		if err = s.client.Patch(ctx, part.DeepCopy(), withoutFinalizer); err == nil {
			err = s.client.Delete(ctx, part)
		}
	}
	return client.IgnoreNotFound(err)
}
