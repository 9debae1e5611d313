package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// A command that relabels many Clusters changes one after the other, so at first there is only one orphan.
const (
	// pruneDelay is how long a single orphan is kept, to see whether others follow.
	pruneDelay = 10 * time.Second
	// pruneInterval is the shortest time between two removals without an approval. It catches a script that is slower.
	pruneInterval = 5 * time.Minute
)

// maxListed limits the members in the status. Further orphans are neither listed nor pruned until there is room.
const maxListed = fleet.MaxClusters + 200

// planOrphans decides what happens to the Releases whose Clusters are no longer selected.
func (p *planner) planOrphans() {
	p.orphans = p.orphans[:min(len(p.orphans), maxListed-len(p.members))]
	for _, m := range p.orphans {
		// A stored entry may be about an earlier Release with the same name, or about a move.
		if m.stored.UID != m.release.UID || m.stored.MoveTo != "" {
			m.stored = core.FleetMember{}
		}
		m.State, m.UID, m.Since = core.FleetMemberOrphaned, m.release.UID, cmp.Or(m.stored.Since, p.nextSecond())
		switch {
		case m.release.DeletionTimestamp != nil:
			m.State = core.FleetMemberRemoving
		case !p.fleet.Spec.Prune:
			m.Message = "the Fleet no longer selects the Cluster; select it again, delete the Release, or set spec.prune"
		case fleet.IsRestored(p.fleet):
			// The Cluster may have been selected again after the snapshot, so no decision from the snapshot counts.
			m.Approval = core.FleetApprovalRequired
		case p.fleet.Spec.Suspend:
			m.Approval = m.stored.Approval
		case m.stored.State == core.FleetMemberRemoving || m.stored.Approval == core.FleetApprovalGranted:
			p.remove(m)
		case len(p.orphans) > 1 || m.stored.Approval == core.FleetApprovalRequired:
			// The last orphan keeps waiting while someone selects the Clusters again, one after the other.
			m.Approval = core.FleetApprovalRequired
		case p.hasPassed(m.Since.Add(pruneDelay)) && (p.status.LastPrunedAt == nil || p.hasPassed(p.status.LastPrunedAt.Add(pruneInterval))):
			p.status.LastPrunedAt = p.nextSecond()
			p.remove(m)
		default:
			m.Message = "the Release is about to be pruned"
		}
	}
}

func (p *planner) remove(m *member) {
	m.State, p.isIrreversible = core.FleetMemberRemoving, true
	p.decision.Delete = append(p.decision.Delete, m.release)
}

// digestOfChanges identifies the changes that wait for an approval. It returns "" if there are none.
func digestOfChanges(members []core.FleetMember) string {
	var parts []any
	for _, entry := range members {
		if entry.Approval == core.FleetApprovalRequired {
			parts = append(parts, entry.UID, entry.MoveTo)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return naming.Hash(parts...)
}

// planDeletion deletes the members of a deleted Fleet, the last stage first.
func (p *planner) planDeletion() {
	fleet.HandleRequests(p.fleet)
	if fleet.IsRestored(p.fleet) {
		p.setReady(readiness{core.ReasonSuspended, "the Fleet was restored from a snapshot, so its deletion waits until spec.suspend is false", false})
		return
	}
	owned := slices.DeleteFunc(slices.Clone(p.Releases), func(release *core.Release) bool { return !fleet.Owns(p.fleet, release) })
	if protocol.IsOrphaning(p.fleet) || len(owned) == 0 {
		*p.status, p.decision.RemoveFinalizer, p.isIrreversible = p.Fleet.Status, true, len(owned) == 0
		return
	}
	// A member whose stage no longer exists goes before all others.
	position := func(release *core.Release) int {
		if i := fleet.StageIndex(p.fleet, release.Labels[core.LabelFleetStage]); i >= 0 {
			return i
		}
		return fleet.MaxStages
	}
	slices.SortFunc(owned, func(a, b *core.Release) int {
		return cmp.Or(cmp.Compare(position(b), position(a)), cmp.Compare(a.Name, b.Name))
	})
	var names []string
	for _, release := range owned {
		m := &member{FleetMember: p.entryOf(release), release: release}
		switch m.State = core.FleetMemberRemoving; {
		case release.DeletionTimestamp != nil:
		case position(release) == position(owned[0]):
			p.remove(m)
		default:
			m.State = core.FleetMemberPending
		}
		if m.State == core.FleetMemberRemoving {
			names = append(names, release.Name)
		}
		if len(p.members) < maxListed {
			p.members = append(p.members, m)
		}
	}
	slices.SortFunc(p.members, func(a, b *member) int { return cmp.Compare(a.Cluster, b.Cluster) })
	p.listMembers()
	p.setReady(readiness{core.ReasonDeleting, fmt.Sprintf("waiting for these Releases to be deleted: %s; to see why one remains, run: kubectl convoy release status NAME -n %s",
		text.List(names), p.fleet.Namespace), false})
}
