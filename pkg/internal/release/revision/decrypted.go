package revision

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// DecryptedIn returns the decrypted values that the objects of the syncs contain, and those that the live objects may still contain.
// None of them may be shown. A content may be nil.
func DecryptedIn(contents ...*Content) []string {
	var values []string
	for _, content := range contents {
		if content != nil {
			values = slices.Concat(values, content.Render.Decrypted, content.DecryptedEarlier)
		}
	}
	return values
}

// decryptedEarlier returns the values of earlier syncs that may be in the cluster when the next sync begins. A value that has
// certainly been replaced is dropped, so that a secret leaves the store together with the old revisions.
func decryptedEarlier(release *core.Release, current, next *Content) []string {
	values := sets.New(current.Render.Decrypted...)
	if len(current.DecryptedEarlier) > 0 {
		hasOrphans := slices.ContainsFunc(next.Inherited, func(object manifest.Placed) bool { return !current.Render.Contains(object.Ref) })
		if hasOrphans || !protocol.Reached(release, core.StagePrune) || len(release.Spec.IgnoreDifferences) > 0 {
			values.Insert(current.DecryptedEarlier...)
		}
	}
	return slices.Sorted(maps.Keys(values.Delete(next.Render.Decrypted...)))
}
