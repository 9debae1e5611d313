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

// Rendered is a render and what it was made from.
type Rendered struct {
	Render   manifest.Render `json:"render"`
	Revision string          `json:"revision"`
	Inputs   string          `json:"inputs"`
	// Kind is that of the sync. ForInstall stays true if a later sync delivers a render that was made for an install.
	Kind       core.SyncKind `json:"kind"`
	ForInstall bool          `json:"forInstall,omitempty"`
	Warnings   []string      `json:"warnings,omitempty"`
	// Whole is what the inputs produced, if Render is a mix of that and an earlier render: a sync of chosen resources.
	Whole *manifest.Render `json:"whole,omitempty"`
}

// Content is all that is fixed about a sync. It is stored, so its JSON may only gain fields. Readers must not change it.
type Content struct {
	Rendered
	Number int64 `json:"number"`
	// PreviousRevision and Changed compare the sync with the last that succeeded.
	PreviousRevision string   `json:"previousRevision,omitempty"`
	Changed          []string `json:"changed,omitempty"`
	// Inherited are the objects that earlier syncs may have left on the cluster. With the render's, they are the inventory.
	Inherited []manifest.Placed `json:"inherited,omitempty"`
	// History lists the earlier revisions that may still be stored, oldest first.
	History []Past `json:"history,omitempty"`
}

// Past is an earlier revision.
type Past struct {
	Number int64  `json:"number"`
	Inputs string `json:"inputs"`
	// Sync is how the sync stood when the next began, without its waves. Older revisions lack it.
	Sync *core.SyncStatus `json:"sync,omitempty"`
}

// WasApplied is false if the sync is known not to have ended its waves.
func (p Past) WasApplied() bool {
	return p.Sync == nil || p.Sync.AppliedAt != nil || p.Sync.FinishedAt != nil
}

// Objects returns the objects of the sync in order, under the names that they have in it.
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

// Orphans returns the inherited objects that the render no longer holds.
func (c *Content) Orphans() []manifest.Placed {
	rendered := sets.New[manifest.ID]()
	for _, object := range c.Objects() {
		rendered.Insert(object.ID())
	}
	return slices.DeleteFunc(slices.Clone(c.Inherited), func(object manifest.Placed) bool { return rendered.Has(object.ID()) })
}

// HasDropped reports whether an earlier sync applied an object, and this sync no longer holds it. That the content does not
// mention the object is not enough, since a later sync may have applied it.
func (c *Content) HasDropped(ref manifest.Ref) bool {
	return !c.Render.Holds(ref) &&
		slices.ContainsFunc(c.Inherited, func(object manifest.Placed) bool { return object.Name == ref.Name && object.ID() == ref.ID() })
}

// Inventory returns all that may be on the cluster. A render that never passed its dry run adds nothing.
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

// Summary returns what the Release's status says of the sync.
func (c *Content) Summary() core.SyncSummary {
	summary := core.SyncSummary{Number: c.Number, RenderRef: c.Render.Ref, Revision: c.Revision, Kind: c.Kind}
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
	outline.Whole = nil
	outline.Render.Objects = slices.Clone(c.Render.Objects)
	for i := range outline.Render.Objects {
		outline.Render.Objects[i].Body = manifest.Body{}
	}
	outline.Render.Hooks = slices.Clone(c.Render.Hooks)
	for i := range outline.Render.Hooks {
		outline.Render.Hooks[i].Body = manifest.Body{}
	}
	return &outline
}
