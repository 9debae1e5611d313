package syncplan

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// updateComparison is the task that keeps the comparison which releases/diff serves up to date. The syncer has to store that
// comparison, because convoy's API server cannot reach the target cluster.
func (p *planner) updateComparison() Step {
	if p.last.Verb == StoreComparison {
		p.status.Objects.Comparison = p.Outcome.Comparison
		return done
	}
	// If the status write met a conflict after the last comparison was stored, only this process knows that the comparison exists.
	if id := p.comparisonID(); id != p.status.Objects.Comparison || p.LastComparison != "" && p.LastComparison != id {
		return Step{Verb: StoreComparison, Comparison: id}
	}
	return done
}

// comparisonID is empty unless the Release is out of sync and will stay so until a user acts, because only then is a user
// likely to ask for a diff. The ID changes with everything that is known to change that diff. Its first half is a digest of
// which fields differ, and its second half of their values.
func (p *planner) comparisonID() string {
	drift, state := p.status.Objects.Drift, stateOfNextSync(p.Release)
	isWaiting := state == nextHeld || protocol.SyncAwaitsApproval(p.Release)
	if p.unavailable() != "" || !isWaiting && (state != nextCurrent || drift.Count == 0) {
		return ""
	}
	stays := isWaiting || !p.selfHeals() || drift.Failure != ""
	var fields, values []any
	for _, object := range p.Content.Objects() {
		if check := p.DriftChecks[object.ID()]; check.Drifted {
			fields, values, stays = append(fields, object.Ref, check.Fields), append(values, check.Differences), stays || p.needsSyncToRepair(object)
		}
	}
	if !stays {
		return ""
	}
	if sync := p.status.LastAttempted; sync != nil && !protocol.Reached(p.Release, core.StagePostSync) {
		fields = append(fields, sync.Stage, sync.Applied)
	}
	number, renderRef := protocol.RenderToCompare(p.Release)
	return naming.Hash(renderRef, number, p.Release.Generation, fields) + naming.Hash(values)
}

// DifferOnlyInValues reports whether two comparisons are about the same fields, and have found different values.
func DifferOnlyInValues(id, other string) bool {
	return id != "" && id != other && len(id) == len(other) && id[:len(id)/2] == other[:len(id)/2]
}
