package syncplan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Several Releases of one chart share the CRDs in its crds/ directory. The first Release applies such a CRD and owns it. The others
// wait for the CRD like for an object of their own, but neither write nor delete it while the owner still has it.

// SharedCRD is what is known about the owner of a CRD that another Release has applied.
type SharedCRD struct {
	Owner types.NamespacedName
	// InUse is false if the owner has been deleted or has dropped the CRD.
	InUse bool
	// Digest is that of the CRD in the owner's render. It is empty if that render is not known.
	Digest string
}

// withSharedCRDs replaces the observation of each CRD that the Release shares with its owner.
func withSharedCRDs(live map[manifest.Ref]Observation, revisions Revisions) map[manifest.Ref]Observation {
	for _, content := range []*revision.Content{revisions.Content, revisions.Deployed} {
		for _, object := range content.Render.Objects {
			if shared := live[object.Ref].IfShared; object.Shared && shared != nil {
				live[object.Ref] = *shared
			}
		}
	}
	return live
}

// differingSharedCRDs describes the shared CRDs whose owner applies another version than this Release's render contains.
func (p *planner) differingSharedCRDs() (described []string) {
	for _, object := range p.Content.Render.Objects {
		if shared := p.Live[object.Ref].Shared; shared != nil && shared.Digest != "" && shared.Digest != object.Digest {
			described = append(described, fmt.Sprintf("%s is shared with Release %s, which applies another version of it", object.Ref, shared.Owner))
		}
	}
	return described
}
