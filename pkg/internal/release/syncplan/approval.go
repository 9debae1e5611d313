package syncplan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxApprovalListSize limits the bytes of status.awaitingApproval to about a thousand objects. Any other objects are listed
// once these have been approved.
const maxApprovalListSize = 128 << 10

// unapproved returns the removals that need an approval and have none. With confirmAll, every removal needs an approval.
func (p *planner) unapproved(removals []removal, confirmAll bool) []removal {
	return filter(p.notCoveredByApproval(removals), func(object removal) bool { return confirmAll || object.needsApproval })
}

func (p *planner) notCoveredByApproval(removals []removal) []removal {
	approval := deletion.ApprovalOf(p.Release)
	return filter(removals, func(object removal) bool {
		live := p.Live[object.Ref]
		return !live.Terminating && !approval.Covers(live.UID)
	})
}

// waitForApproval lists in the status everything that an approval would delete, beginning with the objects that need it.
func (p *planner) waitForApproval(unapproved, removals []removal) Step {
	var names []string
	needed := sets.New[manifest.Ref]()
	for _, object := range unapproved {
		names = append(names, object.String())
		needed.Insert(object.Ref)
	}
	all := slices.Concat(unapproved, filter(p.notCoveredByApproval(removals), func(object removal) bool { return !needed.Has(object.Ref) }))

	list, size := &core.ObjectDeletions{Count: int32(len(all))}, 0
	for _, object := range all {
		entry := p.deletionOf(object)
		if size += entry.Size(); size > maxApprovalListSize {
			break
		}
		list.Objects = append(list.Objects, entry)
	}
	p.status.AwaitingApproval = list
	return p.waitFor(core.ReasonWaitingForApproval,
		withAdvice("waiting for approval to delete "+text.List(names), "to approve, run: "+protocol.Command(p.Release, "approve")))
}
