package offline

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

// Diff compares the objects and the rendered hooks of two renders. An object that is no longer rendered counts as deleted,
// whether or not the Release prunes.
func Diff(before, after *Output) (*core.DiffResult, error) {
	result := &core.DiffResult{Warnings: after.Content.Warnings}
	// The same inputs can give other random values, but convoy would not render them again.
	if before.Content.Inputs == after.Content.Inputs {
		return result, nil
	}
	result.Incomplete = before.Content.Incomplete || after.Content.Incomplete
	if before.Content.Incomplete && !after.Content.Incomplete {
		result.Warnings = slices.Concat(before.Content.Warnings, after.Content.Warnings)
	}
	if before.Content.Render.Ref == after.Content.Render.Ref {
		return result, nil
	}
	everything := core.PrunePolicy{Orphaned: true, AllowEmpty: true, IncludeCRDs: true, IncludeNamespaces: true}
	var err error
	result.NewRender = true
	masker := diff.NewMasker(revision.DecryptedIn(before.Content, after.Content))
	result.Objects, err = view.CompareRenders(withHooks(before.Content), withHooks(after.Content), everything, masker)
	return result, err
}

func withHooks(content *revision.Content) []manifest.Object {
	return slices.Concat(content.Objects(), view.HooksAsObjects(content))
}
