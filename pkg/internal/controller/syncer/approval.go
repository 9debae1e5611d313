package syncer

import (
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// approvalListSize bounds the bytes of status.awaitingApproval. That is about a thousand objects; any others are listed
// once these have been approved.
const approvalListSize = 128 << 10

// isConfirmed reports whether every object that needs an approval has one. If not, it lists all that would be deleted.
// With confirmAll, every object needs one.
func (s *state) isConfirmed(removals []removal, confirmAll bool) bool {
	approval := deletion.ApprovalOf(s.release)
	var names []string
	var needed, others []core.ObjectDeletion
	for _, object := range removals {
		switch seen := s.live[object.Ref]; {
		case seen.Deleting || approval.Covers(seen.UID):
		case confirmAll || object.needsApproval:
			names, needed = append(names, object.String()), append(needed, s.deletionOf(object))
		default:
			others = append(others, s.deletionOf(object))
		}
	}
	if len(needed) == 0 {
		return true
	}
	s.release.Status.AwaitingApproval = listForApproval(append(needed, others...))
	s.waitFor(core.ReasonWaitingForApproval, fmt.Sprintf(`waiting for "kubectl convoy release approve" to delete %s`, text.List(names)))
	return false
}

func listForApproval(objects []core.ObjectDeletion) *core.ObjectDeletions {
	list, size := &core.ObjectDeletions{Count: int32(len(objects))}, 0
	for _, object := range objects {
		if size += object.Size(); size > approvalListSize {
			break
		}
		list.Objects = append(list.Objects, object)
	}
	return list
}
