package revision

import (
	"slices"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const defaultKeepHistory = 10

// Basis is what the content of the next sync is derived from, apart from its render.
type Basis struct {
	// Current and Successful are the content of the Release's current and last successful sync, or empty.
	Current, Successful *Content
	// Deployed is the content that drift is repaired to, or empty.
	Deployed *Content
	// IsRollback is true if the render comes from an earlier sync that the Release is rolled back to.
	IsRollback bool
	// IsGone reports whether an object is known to have been deleted, or to no longer belong to the Release.
	IsGone func(manifest.Ref) bool
}

// Successor returns the content of the Release's next sync.
func Successor(release *core.Release, rendered Rendered, basis Basis) *Content {
	current := protocol.CurrentSync(release)
	next := &Content{
		Rendered:  rendered,
		Number:    current.Number + 1,
		Changed:   changed(basis.Successful.Render.Objects, rendered.Render.Objects),
		Inherited: inherited(release, basis),
	}
	next.DecryptedEarlier = decryptedEarlier(release, basis.Current, next)
	if release.Status.LastSuccessful != nil {
		next.Kind, next.PreviousRevision = core.SyncUpgrade, release.Status.LastSuccessful.Revision
	} else if current.Number > 0 {
		next.Kind = current.Kind
	}
	if basis.IsRollback && release.Status.LastSuccessful != nil {
		next.Kind = core.SyncRollback
	}
	if current.Number > 0 {
		kept := slices.DeleteFunc(slices.Clone(basis.Current.History), func(past Past) bool { return IsExpired(release, past.Number) })
		sync := release.Status.LastAttempted.DeepCopy()
		sync.Waves, sync.Unchangeable, sync.Deleted = nil, nil, deletion.OfCurrentSync(&release.Status)
		sync.BecameHealthy = protocol.BecameHealthy(release, sync.Number)
		kept = append(kept, Past{Number: current.Number, Inputs: basis.Current.Inputs, Sync: sync})
		next.History = kept
	}
	return next
}

// IsExpired reports whether the Release's retention policy allows an earlier revision to be deleted.
func IsExpired(release *core.Release, number int64) bool {
	keep := int64(ptr.Deref(release.Spec.RetentionPolicy.KeepHistory, defaultKeepHistory))
	// releases/preview still serves the render that was rolled back.
	if render := release.Status.Render; render != nil && render.RolledBack && keep == 1 {
		keep++
	}
	return keep > 0 && number <= protocol.CurrentSync(release).Number-keep && !IsNeeded(release, number)
}

// IsNeeded reports whether a Release needs the revision of a sync to go on, to prune or to roll back.
func IsNeeded(release *core.Release, number int64) bool {
	return slices.Contains([]int64{
		protocol.CurrentSync(release).Number, protocol.DeployedSync(release).Number,
		ptr.Deref(release.Status.LastSuccessful, core.SyncSummary{}).Number, ptr.Deref(release.Status.LastHealthy, core.SyncSummary{}).Number,
	}, number)
}

// inherited returns the objects that the next sync inherits. An object leaves the inventory only a full sync after it was last
// rendered. By then the watches show the object even if the response to its apply was lost.
func inherited(release *core.Release, basis Basis) []manifest.Placed {
	current := *basis.Current
	current.Inherited = slices.DeleteFunc(slices.Clone(current.Inherited), func(object manifest.Placed) bool {
		// A repair can still create a deployed object again.
		return basis.IsGone(object.Ref) && !basis.Deployed.Render.Contains(object.Ref)
	})
	return current.Inventory(protocol.Reached(release, core.StageGates))
}

// changed returns Kind/name of each object that was added, changed or removed.
func changed(before, after []manifest.Object) []string {
	digests := map[manifest.ID]string{}
	for _, object := range before {
		digests[object.ID()] = object.Digest
	}
	var names []string
	for _, object := range after {
		if digests[object.ID()] != object.Digest {
			names = append(names, object.Kind+"/"+object.Name)
		}
		delete(digests, object.ID())
	}
	for id := range digests {
		names = append(names, id.Kind+"/"+id.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
