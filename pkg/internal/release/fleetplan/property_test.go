package fleetplan

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

var seeds = flag.Int("seeds", 60, "The number of random histories to check. Select one with -run 'TestRandomHistories/seed_N$'.")

var stageNames = []string{"dev", "qa", "prod"}

// history is a world in which random things happen. It keeps its own record of the facts, to check the planner's decisions against.
type history struct {
	*world
	random *rand.Rand

	// snapshots are the earlier states of the namespace. The caches show the ones at seenClusters and seenReleases.
	snapshots                  []snapshot
	seenClusters, seenReleases int
	// missing is a Cluster that the cache does not have, although it exists.
	missing string

	badCommits sets.Set[string]
	// passed, promoted and approved contain STAGE/CANDIDATE.
	passed, promoted, approved sets.Set[string]
	// syncing contains the Releases that have been given a candidate, and have not finished its sync.
	syncing sets.Set[string]
	// readySince is the time since which each Release has been Ready without interruption.
	readySince map[string]time.Time
	// mayRollBack and mayRemove contain the stages and Releases for which a user has made a request.
	mayRollBack, mayRemove sets.Set[string]
	prunedAt               time.Time
	prunedUID              string

	counts map[string]int
}

type snapshot struct {
	clusters []*core.Cluster
	releases []*core.Release
}

func TestRandomHistories(t *testing.T) {
	counts := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(t, uint64(seed), counts)
			for range 400 {
				h.step()
			}
			h.checkItConverges()
		})
	}
	t.Log(counts)
	if counts["histories"] >= 60 {
		for _, event := range []string{"pass of prod", "rollback", "deletion", "full stage", "stale read", "crash"} {
			assert.Greater(t, counts[event], 20, "the histories must contain enough of: %s", event)
		}
	}
}

func newHistory(t *testing.T, seed uint64, counts map[string]int) *history {
	h := &history{
		random: rand.New(rand.NewPCG(seed, 0)), counts: counts, readySince: map[string]time.Time{},
		badCommits: sets.New[string](), passed: sets.New[string](), promoted: sets.New[string](), approved: sets.New[string](),
		syncing: sets.New[string](), mayRollBack: sets.New[string](), mayRemove: sets.New[string](),
	}
	var stages, clusters []string
	for _, name := range stageNames {
		stages = append(stages, stageYAML(name, "soak: "+pick(h, "0s", "0s", "3m"), "maxParallel: "+pick(h, "1", "2", "50%", "100%"),
			"maxFailures: "+pick(h, "0", "0", "1"), "approval: "+pick(h, "null", "null", "{}")))
		for i := range 1 + h.random.IntN(4) {
			clusters = append(clusters, fmt.Sprint(name, "-", i))
		}
	}
	h.world = newWorld(t, stagesYAML(stages...)+", onFailure: "+pick(h, "Halt", "Rollback"), clusters...)
	h.fleet.Spec.Prune = pick(h, true, true, false)
	counts["histories"]++
	return h
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func key(stage string, candidate int64) string { return fmt.Sprint(stage, "/", candidate) }

func (h *history) step() {
	cluster := pick(h, slices.Sorted(maps.Keys(h.clusters))...)
	switch dice := h.random.IntN(200); {
	case dice < 75:
		h.reconcileWithFaults()
	case dice < 150:
		for _, name := range slices.Sorted(maps.Keys(h.releases)) {
			if h.random.IntN(2) == 0 {
				h.sync(h.releases[name])
			}
		}
	case dice < 165:
		h.now = h.now.Add(pick(h, 300*time.Millisecond, 20*time.Second, 2*time.Minute, 6*time.Minute))
	case dice < 171:
		if h.commit++; h.random.IntN(3) == 0 {
			h.badCommits.Insert(hashOf(h.commit))
		}
	case dice < 173:
		h.editTemplate("author", func(template *core.FleetTemplate) {
			template.Metadata.Labels = map[string]string{"template": fmt.Sprint(h.fleet.Generation + 1)}
		})
	case dice < 178:
		h.label(pick(h, cluster, cluster, fmt.Sprint("new-", h.random.IntN(4))), pick(h, "dev", "qa", "prod", "", ""))
	case dice < 180:
		h.setReachable(cluster, pick(h, true, false))
	case dice < 185 && h.release(cluster) != nil:
		h.disturb(cluster)
	case dice < 186:
		h.fleet.Spec.Suspend = pick(h, true, false, false, false)
	case dice < 188:
		h.missing = pick(h, cluster, "", "")
	default:
		h.makeRequest()
	}
	h.takeSnapshot()
}

func (h *history) takeSnapshot() {
	h.snapshots = append(h.snapshots, snapshot{slices.Collect(maps.Values(h.clusters)), slices.Collect(maps.Values(h.releases))})
}

// sync plays the syncer. A bad commit fails on every Cluster.
func (h *history) sync(release *core.Release) {
	switch cluster := release.Spec.ClusterRef.Name; {
	case release.DeletionTimestamp != nil:
		delete(h.releases, release.Name)
	case release.Spec.Suspend || len(h.clusters[cluster].Status.Conditions) > 0:
		return
	case h.badCommits.Has(release.Spec.Source.GitRepository.Ref.Commit):
		h.report(core.ReasonHookFailed, cluster)
	default:
		if !meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady) {
			h.readySince[release.Name] = h.now.Truncate(time.Second)
		}
		h.report(core.ReasonSucceeded, cluster)
	}
	h.syncing.Delete(release.Name)
}

// disturb does what an editor of a member can do, or what can happen to its workloads.
func (h *history) disturb(cluster string) {
	switch h.random.IntN(5) {
	case 0:
		h.edit(cluster, func(release *core.Release) { release.Spec.Suspend = !release.Spec.Suspend })
	case 1:
		h.edit(cluster, func(release *core.Release) { release.Spec.Source.GitRepository.Ref.Commit = hashOf(0) })
	case 2:
		h.markDeleted(h.release(cluster))
	default:
		h.report(pick(h, core.ReasonDegraded, core.ReasonHookFailed), cluster)
	}
	h.syncing.Delete("shop-" + cluster)
}

func (h *history) makeRequest() {
	status := &h.fleet.Status
	if status.MemberChanges != "" && h.random.IntN(2) == 0 {
		if h.post("ada", core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: status.MemberChanges}) == nil {
			for _, member := range status.Members {
				if member.Approval == core.FleetApprovalRequired {
					h.mayRemove.Insert(string(member.UID))
				}
			}
		}
		return
	}
	for _, stage := range status.Stages {
		spec := core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: stage.Name, Candidate: stage.NextCandidate}
		if h.random.IntN(8) == 0 {
			spec.Action = pick(h, core.FleetActionReject, core.FleetActionPromote, core.FleetActionRollback)
			spec.Candidate = pick(h, stage.Candidate, ptr.Deref(fleet.Offered(status, stage.Name), core.FleetCandidate{}).Number)
		}
		if h.post("ada", spec) != nil {
			continue
		}
		switch spec.Action {
		case core.FleetActionApprove:
			h.approved.Insert(key(stage.Name, spec.Candidate))
		case core.FleetActionPromote:
			h.promoted.Insert(key(stage.Name, spec.Candidate))
		case core.FleetActionRollback:
			h.mayRollBack.Insert(key(stage.Name, spec.Candidate))
		}
	}
}

// reconcileWithFaults plays the controller, with caches that lag, and with a crash after any of its writes.
func (h *history) reconcileWithFaults() {
	h.takeSnapshot()
	input, last := h.input(), len(h.snapshots)-1
	h.seenClusters += h.random.IntN(last - h.seenClusters + 1)
	h.seenReleases += h.random.IntN(last - h.seenReleases + 1)
	input.Clusters, input.Releases, input.Fresh = h.snapshots[h.seenClusters].clusters, h.snapshots[h.seenReleases].releases, false
	input.Clusters = slices.DeleteFunc(slices.Clone(input.Clusters), func(cluster *core.Cluster) bool { return cluster.Name == h.missing })
	if h.random.IntN(10) == 0 {
		input.Sources = nil
	}
	decision := Plan(input)
	if decision.NeedsFreshInput {
		decision = Plan(h.input())
	} else if h.seenReleases < last {
		h.counts["stale read"]++
	}
	h.checkStages(&decision.Status)
	h.store(decision)

	writesLeft := len(decision.Write) + len(decision.Delete)
	if h.random.IntN(8) == 0 {
		h.counts["crash"]++
		writesLeft, h.storedAt, h.seenClusters, h.seenReleases = h.random.IntN(writesLeft+1), time.Time{}, last, last
	}
	// The writes are sent at the same time, so any of them may be the ones that arrive.
	h.random.Shuffle(len(decision.Write), func(i, j int) { decision.Write[i], decision.Write[j] = decision.Write[j], decision.Write[i] })
	version := h.version
	for _, release := range decision.Write {
		before := h.releases[release.Name]
		if writesLeft--; writesLeft >= 0 && h.write(release) {
			h.checkWrite(before, h.releases[release.Name], &decision.Status)
		}
	}
	for _, release := range decision.Delete {
		if writesLeft--; writesLeft >= 0 {
			h.checkDeletion(release)
			h.markDeleted(release)
		}
	}
	if h.version != version {
		// The controller never reads a Release that is older than its own write.
		h.takeSnapshot()
		h.seenReleases = len(h.snapshots) - 1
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
			for _, earlier := range stageNames[:i] {
				require.True(h.t, h.passed.Has(key(earlier, stage.Candidate)), "%s gets candidate %d, which has not passed %s", stage.Name, stage.Candidate, earlier)
			}
			require.True(h.t, fleet.ApprovalOf(h.fleet, stage.Name) == nil || h.approved.Has(key(stage.Name, stage.Candidate)), "%s has no approval", stage.Name)
		case stage.Candidate < before:
			h.counts["rollback"]++
			require.True(h.t, h.passed.Has(key(stage.Name, stage.Candidate)), "%s returns to a candidate that has not passed it", stage.Name)
			isForFailure := h.fleet.Spec.Rollout.OnFailure == core.FleetFailureRollback &&
				fleet.PhaseIn(fleet.Candidate(&h.fleet.Status, before), stage.Name) != core.FleetPhasePassed
			require.True(h.t, isForFailure || h.mayRollBack.Has(key(stage.Name, before)), "%s goes back by itself", stage.Name)
		}
	}
}

// checkPass compares a pass with the Releases as they really are.
func (h *history) checkPass(stage core.FleetStage, candidate *core.FleetCandidate, next *core.FleetStatus) {
	h.counts["pass of "+stage.Name]++
	h.passed.Insert(key(stage.Name, candidate.Number))
	if h.promoted.Has(key(stage.Name, candidate.Number)) {
		return
	}
	require.False(h.t, h.badCommits.Has(candidate.Sources[0].Revision), "a bad commit has passed %s", stage.Name)
	var good, bad int
	for _, member := range next.Members {
		release := h.releases[member.Release]
		if member.Stage != stage.Name || h.clusters[member.Cluster].Labels["stage"] == "" || fleet.CandidateOf(h.fleet, release) > candidate.Number {
			continue
		}
		if h.isReadyOn(release, candidate) && !h.readySince[member.Release].Add(stage.Soak.Duration).After(h.now) {
			good++
		} else {
			bad++
		}
	}
	require.Positive(h.t, good, "candidate %d has passed %s without a member", candidate.Number, stage.Name)
	require.LessOrEqual(h.t, bad, stage.MaxFailures.IntValue(), "candidate %d has passed %s too early", candidate.Number, stage.Name)
}

func (h *history) isReadyOn(release *core.Release, candidate *core.FleetCandidate) bool {
	if release == nil || !hasContentOf(release, candidate) || h.syncing.Has(release.Name) {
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
	require.True(h.t, number == stage.Candidate || before == nil && h.passed.Has(key(stage.Name, number)), "%s gets a candidate that its stage does not have", release.Name)
	require.True(h.t, number > fleet.CandidateOf(h.fleet, before) || stage.Phase == core.FleetPhaseRolledBack || stage.RolledBackThrough > 0, "%s goes back by itself", release.Name)
	h.syncing.Insert(release.Name)
	if number == stage.Candidate {
		h.checkMaxParallel(release, stage, status)
	}
}

// checkMaxParallel counts the members that are really syncing. It leaves out those that have timed out, and the blocked ones that
// a rollback or a promotion does not wait for.
func (h *history) checkMaxParallel(written *core.Release, stage *core.FleetStageStatus, status *core.FleetStatus) {
	var members, syncing int
	for _, member := range status.Members {
		if member.Stage != stage.Name || member.State == core.FleetMemberOrphaned || member.State == core.FleetMemberRemoving {
			continue
		}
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

func (h *history) checkDeletion(release *core.Release) {
	h.counts["deletion"]++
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
	for _, stage := range stageNames {
		h.label(stage+"-last", stage)
	}
	for _, name := range slices.Sorted(maps.Keys(h.clusters)) {
		if h.setReachable(name, true); h.release(name) != nil {
			h.edit(name, func(release *core.Release) { release.Spec.Suspend = false })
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
