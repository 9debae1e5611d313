package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

var (
	errOwnedByOther = errors.New("belongs to another Release")
	// errOwnerWillDrop does not fail the sync, because the owner is expected to drop the object in a moment.
	errOwnerWillDrop = errors.New("waiting for its owner to sync the same source")
)

// ownerOf returns the Release that has applied an object, as the watch shows it. The result is zero if the watch shows no such object.
func (r *reconciler) ownerOf(ctx context.Context, ref manifest.Ref) apply.Ownership {
	return r.view(ctx, ref).ownerOf(ref)
}

func (v view) ownerOf(ref manifest.Ref) apply.Ownership {
	if live := v.get(ref); live != nil {
		return live.Ownership
	}
	return apply.Ownership{}
}

// checkOwner returns an error unless the Release may apply an object: the object has no other owner, its owner has been deleted,
// or its owner has dropped it. checkOwner may be called in parallel.
func (r *reconciler) checkOwner(ctx context.Context, ref manifest.Ref, ownership apply.Ownership) error {
	if ownership.OwnerUID == "" || ownership.OwnerUID == r.Release.UID {
		return nil
	}
	if ownership.Installation != r.destination.Target.Installation {
		// This installation cannot find out whether that Release still exists.
		return fmt.Errorf("%s %w, %s of another installation of convoy; to take it over, remove its label %s",
			ref, errOwnedByOther, ownership.Owner, core.LabelOwnerUID)
	}
	owner, err := r.owningRelease(ctx, ownership)
	if owner == nil {
		return err
	}
	content, err := r.outlines.current(ctx, owner)
	if err != nil || content.HasDropped(ref) {
		return err
	}
	return ownedByOtherError(ref, ownership.Owner)
}

func ownedByOtherError(ref manifest.Ref, owner types.NamespacedName) error {
	return fmt.Errorf("%s %w, %s; rename the object, or remove it from one of the two Releases", ref, errOwnedByOther, owner)
}

// sharedCRD describes the owner of a CRD that another Release has applied. If the owner cannot be read, the CRD counts as in use.
func (r *reconciler) sharedCRD(ctx context.Context, ref manifest.Ref, ownership apply.Ownership) *syncplan.SharedCRD {
	// The owner can drop the CRD, or be deleted, without a change of the CRD.
	r.followers.follow(r.key, ownership.Owner)
	shared := &syncplan.SharedCRD{Owner: ownership.Owner, InUse: r.checkOwner(ctx, ref, ownership) != nil}
	if owner, _ := r.owningRelease(ctx, ownership); owner != nil {
		if content, err := r.outlines.current(ctx, owner); err == nil {
			if i := slices.IndexFunc(content.Render.Objects, func(object manifest.Object) bool { return object.Ref == ref }); i >= 0 {
				shared.Digest = content.Render.Objects[i].Digest
			}
		}
	}
	return shared
}

// owningRelease returns the Release that owns an object, or nil if that Release no longer exists. A Release of another shard is
// read from the API server, once in a reconcile.
func (r *reconciler) owningRelease(ctx context.Context, ownership apply.Ownership) (*core.Release, error) {
	if known, found := r.owners.Load(ownership); found {
		return known.(*core.Release), nil
	}
	release := &core.Release{}
	if err := r.GetClient().Get(ctx, ownership.Owner, release, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if release.UID != ownership.OwnerUID {
		release = nil
	}
	if !r.Shard.Owns(ownership.Owner.Namespace) {
		r.owners.Store(ownership, release)
	}
	return release, nil
}

// checkOwnersAboutToDrop returns a failure for each object whose owner is about to drop it, which makes the sync wait.
// Without this wait, the Release that an object moves to would fail its dry run whenever it is the first to see the commit.
func (r *reconciler) checkOwnersAboutToDrop(ctx context.Context, objects []manifest.Object) (failures []syncplan.Failure) {
	for _, object := range objects {
		ownership := r.ownerOf(ctx, object.Ref)
		if object.Shared || !errors.Is(r.checkOwner(ctx, object.Ref, ownership), errOwnedByOther) {
			continue
		}
		// If the owner cannot be read or keeps the object, there is no point in waiting. The dry run reports the error.
		owner, _ := r.owningRelease(ctx, ownership)
		if owner == nil || !r.isAboutToDrop(ctx, owner, object.Ref) {
			return nil
		}
		failures = append(failures, classify(object, fmt.Errorf("%s belongs to Release %s: %w", object.Ref, ownership.Owner, errOwnerWillDrop)))
	}
	return failures
}

func (r *reconciler) isAboutToDrop(ctx context.Context, owner *core.Release, ref manifest.Ref) bool {
	if r.Now.Sub(r.catchUpSince()) > catchUpTimeout {
		return false
	}
	if protocol.NextSyncDue(owner) {
		next, err := r.outlines.next(ctx, owner)
		return err == nil && !next.Render.Contains(ref)
	}
	return r.progressOf(ctx, owner) == behind
}
