package differ

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// comparedObjects returns the objects of a sync without its Sync hooks.
func comparedObjects(content *revision.Content) []manifest.Object {
	return syncplan.ObjectsToDryRun(content, nil)
}

func (c *comparison) isForeign(ownership apply.Ownership) bool {
	return ownership.OwnerUID != "" && ownership.OwnerUID != c.release.UID
}

func (c *comparison) applier(next *revision.Content) apply.Applier {
	return apply.Applier{
		Target: c.destination.Target, Release: c.release, Sync: next.Number, Options: c.release.Spec.SyncPolicy.Options,
		Autoscalers:             apply.AutoscalersIn(next.Render.Objects),
		BelongsToAnotherRelease: func(_ context.Context, _ manifest.Ref, ownership apply.Ownership) bool { return c.isForeign(ownership) },
	}
}

// compareWithCluster returns how a sync of next would change the objects. It sends only reads and dry runs, and one at a time, so
// that a burst of diffs leaves the cluster's capacity to the syncs.
func (c *comparison) compareWithCluster(ctx context.Context, next *revision.Content, objects []manifest.Object) (diffs []core.ObjectDiff, err error) {
	applier := c.applier(next)
	for _, object := range objects {
		found, err := applier.Preview(ctx, object)
		switch {
		case err != nil && (found.Live == nil || target.IsUnreachable(err)):
			return nil, err
		case found.Live != nil && c.isForeign(apply.OwnershipOf(found.Live)):
			if object.Shared {
				continue
			}
			c.warnOfOwner(object, found.Live)
		case err != nil:
			c.warn("the cluster rejected the dry run of %v", err)
		case found.Raced:
			c.warn("%s kept changing while it was compared, so its diff may show changes that others have made", object.Ref)
		}
		if found.Applied == nil {
			// This cannot fail, because the body was encoded from an object.
			found.Applied, _ = object.Decode()
		}
		if change, differs := c.masker.Objects(found.Live, found.Applied); differs {
			diffs = append(diffs, change)
		}
	}
	return diffs, nil
}

func (c *comparison) warnOfOwner(object manifest.Object, live *unstructured.Unstructured) {
	c.warn("%s belongs to Release %s; the sync fails unless that Release drops the object", object.Ref, apply.OwnershipOf(live).Owner)
}

// firstObjects returns the objects of a Release that does not exist yet. It shows no field of a live object, and sends no dry run,
// whose error could quote one. An earlier Release may have left decrypted values there, and only that Release knew what to mask.
func (c *comparison) firstObjects(ctx context.Context, objects []manifest.Object) (diffs []core.ObjectDiff, err error) {
	var existing []string
	for _, object := range objects {
		live, err := apply.Get(ctx, c.destination.Target, object.Ref)
		if err != nil {
			return nil, err
		}
		// This cannot fail, because the body was encoded from an object.
		body, _ := object.Decode()
		change, _ := c.masker.Objects(nil, body)
		if live != nil {
			if c.isForeign(apply.OwnershipOf(live)) {
				if object.Shared {
					continue
				}
				c.warnOfOwner(object, live)
			}
			change.Change, existing = core.ChangeUpdate, append(existing, object.String())
		}
		diffs = append(diffs, change)
	}
	if len(existing) > 0 {
		c.warn("Release %s does not exist yet, so these objects are shown as rendered, and not compared with the ones that are already in the cluster: %s",
			c.release.Name, text.List(existing))
	}
	return diffs, nil
}

// deletions returns the live objects that a sync of next would prune.
func (c *comparison) deletions(ctx context.Context, next *revision.Content) (diffs []core.ObjectDiff, err error) {
	orphans := next.Orphans()
	if len(orphans) == 0 || !c.release.Spec.SyncPolicy.Prune.Orphaned {
		return nil, nil
	}
	input := syncplan.Input{Release: c.release, Revisions: syncplan.Revisions{Content: next}, Live: map[manifest.Ref]syncplan.Observation{}}
	bodies := map[manifest.Ref]*unstructured.Unstructured{}
	// The rendered objects are needed too, because they can keep a Namespace or a CRD from being pruned.
	for _, object := range next.Inventory(true) {
		live, err := apply.Get(ctx, c.destination.Target, object.Ref)
		if err != nil {
			return nil, err
		}
		if live == nil || apply.OwnershipOf(live).OwnerUID != c.release.UID {
			continue
		}
		resource, err := c.destination.Target.CRDName(object.GroupVersionKind())
		if err != nil {
			return nil, err
		}
		input.Live[object.Ref] = syncplan.Observation{Found: true, UID: live.GetUID(), Resource: resource, Annotations: deletion.AnnotationsOf(live)}
		if slices.Contains(orphans, object) {
			bodies[object.Ref] = live
		}
	}
	for _, object := range syncplan.WouldPrune(input, nil) {
		if change, differs := c.masker.Objects(bodies[object.Ref], nil); differs {
			diffs = append(diffs, change)
		}
	}
	return diffs, nil
}
