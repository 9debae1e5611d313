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
	// facts has an entry for each STAGE/CANDIDATE.
	facts map[string]*facts
	// syncing contains the Releases that have been given a candidate, and have not finished its sync.
	syncing sets.Set[string]
	// readySince is the time since which each Release has been Ready without interruption.
	readySince map[string]time.Time
	// mayRemove contains the UIDs of the Releases whose removal or move a user has approved.
	mayRemove sets.Set[string]
	prunedAt  time.Time
	prunedUID string

	counts map[string]int
}

// facts is what has happened to one candidate in one stage.
type facts struct {
	hasPassed bool
	// isKeptOut is true from a rejection or a rollback until a promotion.
	isKeptOut bool
	// These are true if a user has made a request for it.
	mayPassUntested, mayReplaceEarlier, mayRollBack bool
	approvers                                       sets.Set[string]
	// failed and skipped contain Clusters.
	failed, skipped sets.Set[string]
}

func (h *history) of(stage string, candidate int64) *facts {
	key := fmt.Sprint(stage, "/", candidate)
	if h.facts[key] == nil {
		h.facts[key] = &facts{approvers: sets.New[string](), failed: sets.New[string](), skipped: sets.New[string]()}
	}
	return h.facts[key]
}

// otherRelease is the label of the Releases that do not belong to the Fleet.
const otherRelease = "other"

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
			h.checkItIsIdle()
			h.checkDeletionOfTheFleet()
		})
	}
	t.Log(counts)
	if counts["histories"] >= 60 {
		for _, event := range []string{"pass of prod", "rollback", "deletion", "full stage", "stale read", "crash", "halt", "soak"} {
			assert.Greater(t, counts[event], 20, "the histories must contain enough of: %s", event)
		}
	}
}

func newHistory(t *testing.T, seed uint64, counts map[string]int) *history {
	h := &history{
		random: rand.New(rand.NewPCG(seed, 0)), counts: counts, readySince: map[string]time.Time{},
		badCommits: sets.New[string](), facts: map[string]*facts{}, syncing: sets.New[string](), mayRemove: sets.New[string](),
	}
	var stages, clusters []string
	for _, name := range stageNames {
		stages = append(stages, stageYAML(name, "soak: "+pick(h, "0s", "0s", "3m"), "maxParallel: "+pick(h, "1", "2", "50%", "100%"),
			"maxFailures: "+pick(h, "0", "0", "1"), "approval: "+pick(h, "null", "null", "null", "{}", "{count: 2}")))
		for i := range 1 + h.random.IntN(4) {
			clusters = append(clusters, fmt.Sprint(name, "-", i))
		}
	}
	h.world = newWorld(t, stagesYAML(stages...)+", onFailure: "+pick(h, "Halt", "Rollback"), clusters...)
	h.fleet.Spec.Prune = pick(h, true, true, false)
	// One Release has the name that a new Cluster's member needs. The other has been handed over, but its Cluster is not selected.
	for cluster, labels := range map[string]map[string]string{"new-0": {otherRelease: ""}, "elsewhere": {otherRelease: "", core.LabelFleet: "shop"}} {
		h.releases["shop-"+cluster] = &core.Release{
			ObjectMeta: metav1.ObjectMeta{Name: "shop-" + cluster, ResourceVersion: "0", Labels: labels}, Spec: core.ReleaseSpec{ClusterRef: core.Reference{Name: cluster}},
		}
	}
	counts["histories"]++
	return h
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func isOther(release *core.Release) bool {
	return release != nil && metav1.HasLabel(release.ObjectMeta, otherRelease)
}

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
	case dice < 153:
		h.flap()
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
	case dice < 185 && h.release(cluster) != nil && !isOther(h.release(cluster)):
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
	case isOther(release):
		return
	case release.DeletionTimestamp != nil:
		delete(h.releases, release.Name)
	case release.Spec.Suspend || len(h.clusters[cluster].Status.Conditions) > 0:
		return
	case release.Pin == nil && h.badCommits.Has(release.Spec.Source.GitRepository.Ref.Commit):
		h.report(core.ReasonHookFailed, cluster)
	default:
		if !meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady) {
			h.readySince[release.Name] = h.now.Truncate(time.Second)
		}
		h.report(core.ReasonSucceeded, cluster)
	}
	h.syncing.Delete(release.Name)
}

// flap makes the members of a soaking stage unhealthy for a moment, between two reconciles.
func (h *history) flap() {
	h.now = h.now.Add(2 * time.Minute)
	for _, member := range h.fleet.Status.Members {
		stage, release := fleet.StageStatus(&h.fleet.Status, member.Stage), h.releases[member.Release]
		if stage != nil && stage.Phase == core.FleetPhaseSoaking && release != nil && !isOther(release) {
			h.report(core.ReasonDegraded, member.Cluster)
			h.sync(h.releases[member.Release])
		}
	}
	h.now = h.now.Add(2 * time.Minute)
}

// disturb does what an editor of a member can do, or what can happen to its workloads.
func (h *history) disturb(cluster string) {
	switch h.random.IntN(6) {
	case 0:
		h.edit(cluster, func(release *core.Release) { release.Spec.Suspend = !release.Spec.Suspend })
	case 1:
		h.edit(cluster, func(release *core.Release) { release.Spec.Source.GitRepository.Ref.Commit = hashOf(0) })
	case 2:
		h.markDeleted(h.release(cluster))
	case 3:
		h.edit(cluster, func(release *core.Release) { release.Pin = pick(h, &core.Pin{}, &core.Pin{}, nil) })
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
	// A user decides on the status that has every earlier request in it.
	isUpToDate := int(status.LastHandledRequest) == len(status.Requests)
	for _, stage := range status.Stages {
		spec := core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: stage.Name, Candidate: stage.NextCandidate}
		if isUpToDate && h.random.IntN(5) == 0 {
			spec.Action = pick(h, core.FleetActionReject, core.FleetActionPromote, core.FleetActionPromote, core.FleetActionRollback)
			spec.Candidate = pick(h, stage.Candidate, ptr.Deref(fleet.Offered(status, stage.Name), core.FleetCandidate{}).Number)
		}
		for _, user := range pick(h, []string{"ada"}, []string{"ada", "bo"}, []string{"ada", "bo"}) {
			if h.post(user, spec) == nil {
				h.recordRequest(user, spec, stage)
			}
			if spec.Action != core.FleetActionApprove {
				break
			}
		}
	}
}

// recordRequest notes what a user has allowed with a request.
func (h *history) recordRequest(user string, spec core.FleetRequestSpec, stage core.FleetStageStatus) {
	switch facts := h.of(stage.Name, spec.Candidate); {
	case spec.Action == core.FleetActionApprove:
		facts.approvers.Insert(user)
		facts.mayReplaceEarlier = true
	case spec.Action == core.FleetActionReject:
		facts.isKeptOut = true
	case spec.Action == core.FleetActionRollback:
		facts.mayRollBack = true
	case spec.Candidate != stage.Candidate:
		facts.isKeptOut, facts.mayReplaceEarlier = false, true
		facts.approvers.Clear()
	case stage.Phase == core.FleetPhaseSoaking || stage.Phase == core.FleetPhaseEmpty:
		facts.mayPassUntested = true
	default:
		facts.skipped.Insert(stage.FailedClusters...)
		facts.failed.Clear()
		facts.mayPassUntested = true
		for _, member := range membersIn(&h.fleet.Status, stage.Name) {
			if member.State == core.FleetMemberFailed || member.State == core.FleetMemberBlocked {
				facts.skipped.Insert(member.Cluster)
			} else if !facts.skipped.Has(member.Cluster) && member.State != core.FleetMemberAhead {
				facts.mayPassUntested = false
			}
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
	h.recordFailures(&decision.Status)
	h.checkStages(&decision.Status)
	h.checkPruning(&decision.Status)
	h.checkSuggestions(decision.Status)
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
		require.False(h.t, isOther(before), "%s is written, although it is not a member", release.Name)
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
