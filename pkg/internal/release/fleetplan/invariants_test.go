package fleetplan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// This file has the checks that TestRandomHistories makes of each decision, and at the end of each history.

func membersIn(status *core.FleetStatus, stage string) []core.FleetMember {
	return slices.DeleteFunc(slices.Clone(status.Members), func(member core.FleetMember) bool {
		return member.Stage != stage || member.State == core.FleetMemberOrphaned || member.State == core.FleetMemberRemoving
	})
}

// recordFailures notes each failure that the planner reports. It counts until the planner reports a pass on the same Cluster.
func (h *history) recordFailures(next *core.FleetStatus) {
	for _, stage := range next.Stages {
		facts := h.of(stage.Name, stage.Candidate)
		if h.fleet.Spec.Suspend || fleet.PhaseIn(fleet.Candidate(next, stage.Candidate), stage.Name) == core.FleetPhasePassed {
			continue
		}
		for _, member := range membersIn(next, stage.Name) {
			if member.State == core.FleetMemberFailed && !facts.skipped.Has(member.Cluster) {
				facts.failed.Insert(member.Cluster)
			} else if member.State == core.FleetMemberPassed {
				facts.failed.Delete(member.Cluster)
			}
		}
		if stage.Phase == core.FleetPhaseHalted {
			h.counts["halt"]++
		}
	}
}

// checkStages checks each pass and each change of a stage's candidate.
func (h *history) checkStages(next *core.FleetStatus) {
	for i, stage := range next.Stages {
		for j := range next.Candidates {
			candidate := &next.Candidates[j]
			if fleet.PhaseIn(candidate, stage.Name) == core.FleetPhasePassed && fleet.PhaseIn(fleet.Candidate(&h.fleet.Status, candidate.Number), stage.Name) != core.FleetPhasePassed {
				h.checkPass(fleet.Stages(h.fleet)[i], candidate, next)
			}
		}
		switch before := ptr.Deref(fleet.StageStatus(&h.fleet.Status, stage.Name), core.FleetStageStatus{}).Candidate; {
		case stage.Candidate > before:
			h.checkStart(i, before, next)
		case stage.Candidate < before:
			h.counts["rollback"]++
			require.True(h.t, h.of(stage.Name, stage.Candidate).hasPassed, "%s returns to a candidate that has not passed it", stage.Name)
			isForFailure := h.fleet.Spec.Rollout.OnFailure == core.FleetFailureRollback &&
				fleet.PhaseIn(fleet.Candidate(&h.fleet.Status, before), stage.Name) != core.FleetPhasePassed
			require.True(h.t, isForFailure || h.of(stage.Name, before).mayRollBack, "%s goes back by itself", stage.Name)
			delete(h.facts, fmt.Sprint(stage.Name, "/", before))
			h.of(stage.Name, before).isKeptOut = true
		}
	}
}

// checkStart checks the new candidate of the stage with an index. before is the candidate that the stage had.
func (h *history) checkStart(index int, before int64, next *core.FleetStatus) {
	name, number := stageNames[index], next.Stages[index].Candidate
	facts := h.of(name, number)
	for _, earlier := range stageNames[:index] {
		require.True(h.t, h.of(earlier, number).hasPassed, "%s gets candidate %d, which has not passed %s", name, number, earlier)
	}
	require.False(h.t, facts.isKeptOut, "%s gets candidate %d, which was rejected or rolled back", name, number)
	if approval := fleet.ApprovalOf(h.fleet, name); approval != nil {
		require.GreaterOrEqual(h.t, facts.approvers.Len(), int(ptr.Deref(approval.Count, 1)), "%s gets candidate %d without its approvals", name, number)
	}
	if fleet.PhaseIn(fleet.Candidate(next, before), name) == core.FleetPhaseSuperseded && !facts.mayReplaceEarlier {
		for _, member := range membersIn(next, name) {
			require.True(h.t, member.Candidate > before || h.of(name, before).skipped.Has(member.Cluster), "%s gives up candidate %d before its test has ended", name, before)
		}
	}
}

// checkPass compares a pass with the Releases as they really are.
func (h *history) checkPass(stage core.FleetStage, candidate *core.FleetCandidate, next *core.FleetStatus) {
	h.counts["pass of "+stage.Name]++
	facts := h.of(stage.Name, candidate.Number)
	if facts.hasPassed = true; facts.mayPassUntested {
		return
	}
	if stage.Soak.Duration > 0 {
		h.counts["soak"]++
	}
	require.False(h.t, h.badCommits.Has(candidate.Sources[0].Revision), "a bad commit has passed %s", stage.Name)
	var good int
	for _, member := range next.Members {
		release := h.releases[member.Release]
		if member.Stage != stage.Name || h.clusters[member.Cluster].Labels["stage"] == "" || fleet.CandidateOf(h.fleet, release) > candidate.Number {
			continue
		}
		if h.isReadyOn(release, candidate) && !h.readySince[member.Release].Add(stage.Soak.Duration).After(h.now) {
			good++
			facts.failed.Delete(member.Cluster)
		} else if !facts.skipped.Has(member.Cluster) {
			facts.failed.Insert(member.Cluster)
		}
	}
	require.Positive(h.t, good, "candidate %d has passed %s without a member", candidate.Number, stage.Name)
	require.LessOrEqual(h.t, facts.failed.Len(), stage.MaxFailures.IntValue(), "candidate %d has passed %s too early", candidate.Number, stage.Name)
}

func (h *history) isReadyOn(release *core.Release, candidate *core.FleetCandidate) bool {
	if release == nil || isOther(release) || release.Pin != nil || !hasContentOf(release, candidate) || h.syncing.Has(release.Name) {
		return false
	}
	return meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady)
}

func hasContentOf(release *core.Release, candidate *core.FleetCandidate) bool {
	return release.Spec.Source.GitRepository.Ref.Commit == candidate.Sources[0].Revision &&
		(candidate.TemplateGeneration == 1 && release.Labels["template"] == "" || release.Labels["template"] == fmt.Sprint(candidate.TemplateGeneration))
}

func (h *history) checkWrite(before, release *core.Release, status *core.FleetStatus) {
	require.False(h.t, h.fleet.Spec.Suspend, "a suspended Fleet writes a member")
	number, index := fleet.CandidateOf(h.fleet, release), slices.Index(stageNames, release.Labels[core.LabelFleetStage])
	if before != nil && index < slices.Index(stageNames, before.Labels[core.LabelFleetStage]) {
		require.True(h.t, h.mayRemove.Has(string(release.UID)), "%s moves to an earlier stage without an approval", release.Name)
	}
	if number == fleet.CandidateOf(h.fleet, before) {
		return
	}
	stage := fleet.StageStatus(&h.fleet.Status, stageNames[index])
	require.True(h.t, hasContentOf(release, fleet.Candidate(&h.fleet.Status, number)), "%s does not have the content of candidate %d", release.Name, number)
	require.True(h.t, number == stage.Candidate || before == nil && h.of(stage.Name, number).hasPassed, "%s gets a candidate that its stage does not have", release.Name)
	require.True(h.t, number > fleet.CandidateOf(h.fleet, before) || stage.Phase == core.FleetPhaseRolledBack || stage.RolledBackThrough > 0, "%s goes back by itself", release.Name)
	if facts := h.of(stage.Name, number); !facts.hasPassed && !facts.failed.Has(release.Spec.ClusterRef.Name) {
		require.LessOrEqual(h.t, facts.failed.Len(), fleet.Stages(h.fleet)[index].MaxFailures.IntValue(), "%s gets a candidate that has failed too often", release.Name)
	}
	h.syncing.Insert(release.Name)
	if number == stage.Candidate {
		h.checkMaxParallel(release, stage, status)
	}
}

// checkMaxParallel counts the members that are really syncing. It leaves out those that have timed out, and the blocked ones that
// a rollback or a promotion does not wait for.
func (h *history) checkMaxParallel(written *core.Release, stage *core.FleetStageStatus, status *core.FleetStatus) {
	var members, syncing int
	for _, member := range membersIn(status, stage.Name) {
		members++
		isExempt := member.State == core.FleetMemberFailed ||
			member.State == core.FleetMemberBlocked && (stage.Phase == core.FleetPhaseRolledBack || stage.RolledBackThrough > 0 || slices.Contains(stage.SkippedClusters, member.Cluster))
		if isExempt && member.Release == written.Name {
			return
		}
		if !isExempt && h.syncing.Has(member.Release) && fleet.CandidateOf(h.fleet, h.releases[member.Release]) == stage.Candidate {
			syncing++
		}
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(fleet.Stages(h.fleet)[slices.Index(stageNames, stage.Name)].MaxParallel, members, false)
	require.NoError(h.t, err)
	require.LessOrEqual(h.t, syncing, max(limit, 1), "too many members of %s are syncing", stage.Name)
	if syncing == limit && limit < members {
		h.counts["full stage"]++
	}
}

// checkPruning checks a decision to prune a member without an approval.
func (h *history) checkPruning(next *core.FleetStatus) {
	if next.LastPrunedAt.Equal(h.fleet.Status.LastPrunedAt) {
		return
	}
	var orphans []string
	for name, release := range h.releases {
		if !isOther(release) && len(h.clusters[release.Spec.ClusterRef.Name].Labels) == 0 {
			orphans = append(orphans, name)
		}
	}
	require.LessOrEqual(h.t, len(orphans), 1, "one of several orphans is pruned without an approval: %v", orphans)
}

func (h *history) checkDeletion(release *core.Release) {
	h.counts["deletion"]++
	require.False(h.t, isOther(release), "%s is deleted, although it is not a member", release.Name)
	require.True(h.t, h.fleet.Spec.Prune && !h.fleet.Spec.Suspend)
	require.Empty(h.t, h.clusters[release.Spec.ClusterRef.Name].Labels, "%s is deleted while its Cluster is selected", release.Name)
	if uid := string(release.UID); !h.mayRemove.Has(uid) && uid != h.prunedUID {
		// A crash can delay a deletion, so the decision counts, and not the request.
		decidedAt := h.fleet.Status.LastPrunedAt.Time
		require.GreaterOrEqual(h.t, decidedAt.Sub(h.prunedAt), pruneInterval, "several members are deleted without an approval")
		h.prunedAt, h.prunedUID = decidedAt, uid
	}
}

// checkItConverges ends all faults. The next good commit must then reach every member, and the Fleet must become idle.
func (h *history) checkItConverges() {
	h.fleet.Spec.Suspend = false
	h.commit++
	delete(h.releases, "shop-new-0")
	for _, stage := range stageNames {
		h.label(stage+"-last", stage)
	}
	for _, name := range slices.Sorted(maps.Keys(h.clusters)) {
		if h.setReachable(name, true); h.release(name) != nil {
			h.edit(name, func(release *core.Release) { release.Spec.Suspend, release.Pin = false, nil })
		}
	}
	for range 100 {
		if h.settle(); h.ready().Status == metav1.ConditionTrue {
			break
		}
		if h.fleet.Status.MemberChanges != "" {
			h.approveMembers()
		}
		h.finishDeletions()
		h.help()
	}
	require.Equal(h.t, core.ReasonSucceeded, h.ready().Reason, h.ready().Message)
	for name, cluster := range h.clusters {
		if len(cluster.Labels) > 0 {
			require.Equal(h.t, hashOf(h.commit), h.release(name).Spec.Source.GitRepository.Ref.Commit, name)
		}
	}
}

// checkItIsIdle checks that neither time nor a restart makes a finished Fleet write anything.
func (h *history) checkItIsIdle() {
	h.fleet.Spec.Prune = false
	h.finishDeletions()
	h.settle()
	h.storedAt = h.now
	for _, isRestarted := range []bool{false, true} {
		h.now = h.now.Add(24 * time.Hour)
		input := h.input()
		if input.Fresh = false; isRestarted {
			input.Sources, input.StoredAt, input.WatchingSince = nil, time.Time{}, h.now
		}
		decision := Plan(input)
		decision.Status = core.FleetStatus{}
		require.Equal(h.t, Decision{}, decision, "an idle Fleet has something to do")
	}
}

// checkDeletionOfTheFleet deletes the Fleet, with or without its members.
func (h *history) checkDeletionOfTheFleet() {
	h.fleet.DeletionTimestamp = &metav1.Time{Time: h.now}
	keepsMembers := pick(h, true, false)
	if keepsMembers {
		h.fleet.Finalizers = []string{metav1.FinalizerOrphanDependents}
	}
	stageOf := func(release *core.Release) int { return slices.Index(stageNames, release.Labels[core.LabelFleetStage]) }
	for range 200 {
		input := h.input()
		if h.random.IntN(2) == 0 {
			input.Releases, input.Fresh = pick(h, nil, pick(h, h.snapshots...).releases), false
		}
		decision := Plan(input)
		h.store(decision)
		require.Empty(h.t, decision.Write)
		for _, deleted := range decision.Delete {
			require.False(h.t, keepsMembers || isOther(deleted), "%s must be kept", deleted.Name)
			for _, release := range h.releases {
				require.LessOrEqual(h.t, stageOf(release), stageOf(deleted), "%s is deleted before %s", deleted.Name, release.Name)
			}
			h.markDeleted(deleted)
		}
		if decision.RemoveFinalizer {
			require.True(h.t, keepsMembers || len(h.releases) == 1, "the Fleet is deleted before its members")
			return
		}
		for _, name := range slices.Sorted(maps.Keys(h.releases)) {
			if h.random.IntN(2) == 0 {
				h.sync(h.releases[name])
			}
		}
	}
	require.FailNow(h.t, "the Fleet is not deleted")
}
