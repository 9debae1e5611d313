package syncer

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var (
	errOwned = errors.New("belongs to another Release")
	// errNotDroppedYet does not fail the sync. The owner is expected to drop the object in a moment.
	errNotDroppedYet = errors.New("waiting for its owner to sync the same source")
)

// ownerOf returns the marks of an object's owner as the watch sees them. They are blank if it sees no such object.
func (p *pass) ownerOf(ctx context.Context, ref manifest.Ref) apply.Ownership {
	return p.view(ctx, ref).ownerOf(ref)
}

func (v view) ownerOf(ref manifest.Ref) apply.Ownership {
	if v.View != nil {
		if live, found := v.Get(ref.Namespace, ref.Name); found {
			return live.Ownership
		}
	}
	return apply.Ownership{}
}

// checkOwner lets the Release take an object that has no owner, whose owner is gone, or that its owner has dropped.
// It may be called in parallel.
func (p *pass) checkOwner(ctx context.Context, ref manifest.Ref, marks apply.Ownership) error {
	if marks.OwnerUID == "" || marks.OwnerUID == p.release.UID {
		return nil
	}
	if marks.Installation != p.destination.Target.Installation {
		// Whether that Release still exists cannot be seen from here.
		return fmt.Errorf("%s %w, %s of another installation of convoy; to take it over, remove its label %s", ref, errOwned, marks.Owner, core.LabelOwnerUID)
	}
	owner, err := p.cachedRelease(ctx, marks)
	if owner == nil {
		return err
	}
	content, err := p.outlines.current(ctx, owner)
	if err != nil || content.HasDropped(ref) {
		return err
	}
	return fmt.Errorf("%s %w, %s", ref, errOwned, marks.Owner)
}

// cachedRelease returns the Release that the marks name, or nil if it is gone.
func (p *pass) cachedRelease(ctx context.Context, marks apply.Ownership) (*core.Release, error) {
	var release core.Release
	if err := p.GetClient().Get(ctx, marks.Owner, &release, client.UnsafeDisableDeepCopy); err != nil || release.UID != marks.OwnerUID {
		return nil, client.IgnoreNotFound(err)
	}
	return &release, nil
}

// awaitOwners returns a fault for each object whose owner is about to drop it. Without this wait, the Release that an
// object moves to would fail its dry run whenever it is the first to see the commit.
func (p *pass) awaitOwners(ctx context.Context, objects []manifest.Object) (faults []fault) {
	for _, object := range objects {
		marks := p.ownerOf(ctx, object.Ref)
		if !errors.Is(p.checkOwner(ctx, object.Ref, marks), errOwned) {
			continue
		}
		// An error is left for the dry run to report.
		owner, _ := p.cachedRelease(ctx, marks)
		if owner == nil || !p.isAboutToDrop(ctx, owner, object.Ref) {
			return nil
		}
		faults = append(faults, fault{object, fmt.Errorf("%s belongs to Release %s: %w", object.Ref, marks.Owner, errNotDroppedYet)})
	}
	return faults
}

func (p *pass) isAboutToDrop(ctx context.Context, owner *core.Release, ref manifest.Ref) bool {
	if p.now.Sub(p.catchUpSince()) > catchUpTimeout {
		return false
	}
	if protocol.NextSyncDue(owner) {
		next, err := p.outlines.next(ctx, owner)
		return err == nil && !next.Render.Holds(ref)
	}
	return p.progressOf(ctx, owner) == behind
}
