// Package revision defines the content of a sync, and how that content is encoded in ReleaseRevisions.
package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Rendered is a render, with the revision and the digest of the inputs that it was made from.
type Rendered struct {
	Render   manifest.Render `json:"render"`
	Revision string          `json:"revision"`
	Inputs   string          `json:"inputs"`
	// Sources is empty in the revisions that older versions of convoy have stored.
	Sources []core.SourceRevision `json:"sources,omitempty"`
	// Kind is the kind of the sync. ForInstall stays true if a later sync applies a render that was made for an install.
	Kind       core.SyncKind `json:"kind"`
	ForInstall bool          `json:"forInstall,omitempty"`
	Warnings   []string      `json:"warnings,omitempty"`
	// Notes contains the rendered NOTES.txt of each chart. Notes may contain passwords, so no status and no view may show them.
	Notes []string `json:"notes,omitempty"`
	// Reads is empty in the revisions that older versions of convoy have stored.
	Reads ClusterReads `json:"reads,omitzero"`
	// Whole is set for a sync of selected resources. It is the full render of the inputs, and Render mixes it with an earlier render.
	Whole *manifest.Render `json:"whole,omitempty"`
	// Incomplete is set for a restricted or an offline render that did without one of its inputs. Such a render is never stored.
	Incomplete bool `json:"-"`
}

// ForAnotherSync returns a stored render so that a rollback or a pin can apply it again.
func (r Rendered) ForAnotherSync() *Rendered {
	if r.Whole != nil {
		// The render is a mix of two renders, so no inputs produce it.
		r.Whole, r.Inputs = nil, ""
	}
	return &r
}

// Content is everything that is fixed about a sync when it begins. It is stored, so fields may be added to its JSON but not
// renamed or removed. Readers must not change it.
type Content struct {
	Rendered
	Number int64 `json:"number"`
	// PreviousRevision and Changed compare the sync with the last successful sync.
	PreviousRevision string   `json:"previousRevision,omitempty"`
	Changed          []string `json:"changed,omitempty"`
	// Inherited are the objects that earlier syncs may have left on the cluster. Together with the render's objects, they are the inventory.
	Inherited []manifest.Placed `json:"inherited,omitempty"`
	// History lists the earlier revisions that may still be stored, oldest first.
	History []Past `json:"history,omitempty"`
	// DecryptedEarlier contains the decrypted values of earlier syncs that may still be in the cluster, and are not in the render.
	DecryptedEarlier []string `json:"decryptedEarlier,omitempty"`
}

// Past is an earlier revision.
type Past struct {
	Number int64  `json:"number"`
	Inputs string `json:"inputs"`
	// Sync is the status of the sync when the next sync began, without its waves. Revisions that older versions stored do not have it.
	Sync *core.SyncStatus `json:"sync,omitempty"`
}

// WasApplied reports whether the sync applied all its waves. It also reports true if that was not recorded.
func (p Past) WasApplied() bool {
	return p.Sync == nil || p.Sync.AppliedAt != nil || p.Sync.FinishedAt != nil
}

// Objects returns the objects of the sync in order, with a name for this sync given to each Sync hook that uses generateName.
func (c *Content) Objects() []manifest.Object {
	generated := func(object manifest.Object) bool { return object.PerSync != nil && object.PerSync.Generated }
	if !slices.ContainsFunc(c.Render.Objects, generated) {
		return c.Render.Objects
	}
	objects := slices.Clone(c.Render.Objects)
	for i, object := range objects {
		if generated(object) {
			objects[i].Name = naming.Name(object.Name[:len(object.Name)-len(object.Digest)], naming.Hash(object.Digest, c.Number))
		}
	}
	return objects
}

// Orphans returns the inherited objects that the render no longer contains.
func (c *Content) Orphans() []manifest.Placed {
	rendered := sets.New[manifest.ID]()
	for _, object := range c.Objects() {
		rendered.Insert(object.ID())
	}
	return slices.DeleteFunc(slices.Clone(c.Inherited), func(object manifest.Placed) bool { return rendered.Has(object.ID()) })
}

// HasDropped reports whether an earlier sync applied an object, and this sync no longer contains it. It is not enough that
// the content does not mention the object, because a later sync may have applied it.
func (c *Content) HasDropped(ref manifest.Ref) bool {
	return !c.Render.Contains(ref) &&
		slices.ContainsFunc(c.Inherited, func(object manifest.Placed) bool { return object.Name == ref.Name && object.ID() == ref.ID() })
}

// Inventory returns every object of the Release that may be on the cluster. A render that has not passed its dry run adds no objects.
func (c *Content) Inventory(passedDryRun bool) []manifest.Placed {
	if !passedDryRun {
		return c.Inherited
	}
	inventory := c.Orphans()
	for _, object := range c.Objects() {
		inventory = append(inventory, object.Placed)
	}
	return inventory
}

// Summary returns the sync's summary for the Release's status.
func (c *Content) Summary() core.SyncSummary {
	summary := core.SyncSummary{Number: c.Number, RenderRef: c.Render.Ref, Revision: c.Revision, Kind: c.Kind, Sources: slices.Clone(c.Sources)}
	for _, phase := range protocol.Phases {
		if slices.ContainsFunc(c.Render.Hooks, func(hook manifest.Hook) bool { return hook.RunsIn(phase, c.Kind) }) {
			summary.ChartHookPhases = append(summary.ChartHookPhases, phase)
		}
	}
	return summary
}

// Outline returns the content without the bodies of its objects, which are large and may be Secrets.
func (c *Content) Outline() *Content {
	outline := *c
	outline.Whole, outline.Notes = nil, nil
	outline.Render.Objects = slices.Clone(c.Render.Objects)
	for i := range outline.Render.Objects {
		outline.Render.Objects[i].Body = manifest.Body{}
	}
	outline.Render.Hooks, outline.Render.Tests = withoutBodies(c.Render.Hooks), withoutBodies(c.Render.Tests)
	return &outline
}

func withoutBodies(hooks []manifest.Hook) []manifest.Hook {
	hooks = slices.Clone(hooks)
	for i := range hooks {
		hooks[i].Body = manifest.Body{}
	}
	return hooks
}
