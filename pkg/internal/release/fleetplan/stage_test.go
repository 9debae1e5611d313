package fleetplan

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

var devAndProd = stagesYAML(stageYAML("dev"), stageYAML("prod"))

func TestACandidatePassesOneStageAfterTheOther(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "prod-a")
	w.settle()
	w.wantMembers("dev-a:1:Progressing prod-a:0:Pending")
	require.Nil(t, w.release("prod-a"))

	// Production gets the commit and the template that dev has run, and not the newer ones.
	w.editTemplate("author", func(template *core.FleetTemplate) { template.Spec.TargetNamespace = "edited" })
	w.push()
	w.pass("dev-a")
	w.wantMembers("dev-a:2:Progressing prod-a:1:Progressing")
	assert.Equal(t, hashOf(1), w.release("prod-a").Spec.Source.GitRepository.Ref.Commit)
	assert.Equal(t, "prod-a", w.release("prod-a").Spec.TargetNamespace)

	w.changes = nil
	w.pass("prod-a")
	assert.Equal(t, []fleet.ChangeType{fleet.StagePassed, fleet.CandidateCompleted}, w.changes)
	w.pass("dev-a")
	w.pass("prod-a")
	assert.Equal(t, core.ReasonSucceeded, w.ready().Reason)
	assert.True(t, w.settle().RequeueAt.IsZero(), "an idle Fleet needs no timer")
}

func TestWithoutStagesAllMembersGoAtOnce(t *testing.T) {
	w := newWorld(t, "", "dev-a", "prod-a")
	w.settle()
	w.wantStages("all:1:Progressing")
	w.wantMembers("dev-a:1:Progressing prod-a:1:Progressing")
}

func TestASoakBeginsAgainAfterAMemberWasNotReady(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev", "soak: 30m"), stageYAML("prod")), "dev-a", "prod-a").install()
	w.push()
	w.pass("dev-a")
	assert.Equal(t, w.now.Add(30*time.Minute), w.settle().RequeueAt)

	// The controller does not see this interruption.
	w.now = w.now.Add(20 * time.Minute)
	w.report(core.ReasonProgressing, "dev-a")
	w.report(core.ReasonSucceeded, "dev-a")
	w.wait(29 * time.Minute)
	w.wantStages("dev:2:Soaking prod:1:Passed")
	w.wait(time.Minute)
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestASoakDoesNotEndOnTheHealthFromBeforeARestart(t *testing.T) {
	for reason, want := range map[string]string{core.ReasonSucceeded: "dev:2:Passed prod:2:Progressing", core.ReasonDegraded: "dev:2:Progressing prod:1:Passed"} {
		w := newWorld(t, stagesYAML(stageYAML("dev", "soak: 30m"), stageYAML("prod")), "dev-a", "prod-a").install()
		w.push()
		w.pass("dev-a")
		restartedAt := w.now.Add(time.Hour)
		w.editInput = func(input *Input) { input.WatchingSince = restartedAt }
		w.now = restartedAt
		assert.Equal(t, restartedAt.Add(healthCheckDelay), w.settle().RequeueAt)
		w.report(reason, "dev-a")
		w.wait(healthCheckDelay)
		w.wantStages(want)
	}
}

func TestABusyRepositoryDoesNotStarveTheLastStage(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev", "soak: 30m"), stageYAML("prod")), "dev-a", "prod-a").install()
	for range 5 {
		w.push()
		w.pass("dev-a", "prod-a")
		w.wait(10 * time.Minute)
	}
	w.wantStages("dev:4:Soaking prod:2:Passed")
	assert.Nil(t, fleet.Candidate(&w.fleet.Status, 3), "a candidate that was replaced before it started is not kept")
}

func TestMaxParallel(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("prod", "maxParallel: 50%")), "prod-a", "prod-b", "prod-c", "prod-d", "prod-e").install()
	w.report(core.ReasonDegraded, "prod-e")
	w.push()
	w.wantMembers("prod-a:2:Progressing prod-b:1:Pending prod-c:1:Pending prod-d:1:Pending prod-e:2:Progressing")
	w.pass("prod-a")
	w.wantMembers("prod-a:2:Passed prod-b:2:Progressing prod-c:1:Pending prod-d:1:Pending prod-e:2:Progressing")
}

func TestAHaltLastsUntilTheFailedMemberPasses(t *testing.T) {
	for name, tamper := range map[string]func(*world){
		"the member is suspended": func(w *world) { w.edit("dev-a", func(release *core.Release) { release.Spec.Suspend = true }) },
		"the member is edited to deploy the earlier commit": func(w *world) {
			w.edit("dev-a", func(release *core.Release) { release.Spec.Source.GitRepository.Ref.Commit = hashOf(1) })
			w.report(core.ReasonSucceeded, "dev-a")
		},
		"the member is deleted":              func(w *world) { delete(w.releases, "shop-dev-a") },
		"the Cluster leaves the Fleet":       func(w *world) { w.label("dev-a", "") },
		"the Cluster moves to a later stage": func(w *world) { w.label("dev-a", "prod") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, stagesYAML(stageYAML("dev", "maxParallel: 2"), stageYAML("prod")), "dev-a", "dev-b", "dev-c", "prod-a").install()
			w.push()
			w.fail("dev-a")
			w.pass("dev-b")
			assert.True(t, meta.IsStatusConditionTrue(w.fleet.Status.Conditions, core.ConditionStalled))
			tamper(w)
			w.wait(time.Minute)
			w.wantStages("dev:2:Halted prod:1:Passed")
			assert.Equal(t, int64(1), fleet.CandidateOf(w.fleet, w.release("dev-c")))
		})
	}
}

func TestAnOutdatedCacheDoesNotLiftAHalt(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev", "maxParallel: 1")), "dev-a", "dev-b").install()
	w.push()
	w.report(core.ReasonSucceeded, "dev-a")
	cached := w.input().Releases
	w.fail("dev-a")
	w.editInput = func(input *Input) { input.Releases, input.Fresh = cached, false }
	assert.Equal(t, Decision{NeedsFreshInput: true}, w.reconcile())
}

func TestTheWaysOutOfAHalt(t *testing.T) {
	for name, test := range map[string]struct {
		act  func(*world)
		want string
	}{
		"the member recovers": {func(w *world) { w.pass("dev-a") }, "dev:2:Passed prod:2:Progressing"},
		"a fix is pushed":     {(*world).push, "dev:3:Progressing prod:1:Passed"},
		"a promotion":         {func(w *world) { require.NoError(w.t, w.request("bo", core.FleetActionPromote, "dev", 2)) }, "dev:2:Passed prod:2:Progressing"},
		"a rollback":          {func(w *world) { require.NoError(w.t, w.request("bo", core.FleetActionRollback, "dev", 2)) }, "dev:1:RolledBack prod:1:Passed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, devAndProd, "dev-a", "prod-a").install()
			w.push()
			w.fail("dev-a")
			assert.Equal(t, []fleet.ChangeType{fleet.StageStarted, fleet.CandidateHalted}, w.changes)
			test.act(w)
			w.wantStages(test.want)
		})
	}
}

func TestMaxFailuresStillNeedsOneMemberToPass(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev", "maxFailures: 2"), stageYAML("prod")), "dev-a", "dev-b", "prod-a").install()
	w.push()
	w.fail("dev-a", "dev-b")
	w.wantStages("dev:2:Halted prod:1:Passed")
	w.pass("dev-b")
	w.wantStages("dev:2:Passed prod:2:Progressing")
	w.pass("prod-a")
	assert.Equal(t, core.ReasonDegraded, w.ready().Reason)
}

func TestAPromotionSkipsOnlyTheMembersThatHaveFailed(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev", "maxParallel: 1", "soak: 1h"), stageYAML("prod")), "dev-a", "dev-b", "prod-a").install()
	w.push()
	require.ErrorContains(t, w.request("bo", core.FleetActionPromote, "dev", 2), "nothing to skip")
	require.ErrorContains(t, w.request("bo", core.FleetActionPromote, "prod", 2), "has not passed the stages before")
	w.fail("dev-a")
	require.NoError(t, w.request("bo", core.FleetActionPromote, "dev", 2))
	w.wantMembers("dev-a:2:Failed dev-b:2:Progressing prod-a:1:Passed")
	w.pass("dev-b")
	w.wantStages("dev:2:Soaking prod:1:Passed")
	require.NoError(t, w.request("bo", core.FleetActionPromote, "dev", 2))
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestAPromotionReplacesACandidateThatNeverFinishes(t *testing.T) {
	for approval, want := range map[string]string{"null": "dev:2:Progressing prod:0:Pending", "{}": "dev:1:Progressing prod:0:Pending"} {
		w := newWorld(t, stagesYAML(stageYAML("dev", "approval: "+approval), stageYAML("prod")), "dev-a", "prod-a")
		w.settle()
		_ = w.request("ada", core.FleetActionApprove, "dev", 1)
		w.report(core.ReasonWaitingForDependency, "dev-a")
		w.push()
		w.wait(time.Hour)
		require.ErrorContains(t, w.request("bo", core.FleetActionRollback, "dev", 1), "no earlier candidate")
		assert.Contains(t, w.ready().Message, "promote shop --stage dev --candidate 2")

		require.NoError(t, w.request("bo", core.FleetActionPromote, "dev", 2))
		w.wantStages(want)
		_ = w.request("ada", core.FleetActionApprove, "dev", 2)
		w.wantStages("dev:2:Progressing prod:0:Pending")
		assert.Equal(t, core.FleetPhaseSuperseded, fleet.PhaseIn(fleet.Candidate(&w.fleet.Status, 1), "dev"))
	}
}

func TestOnFailureRollback(t *testing.T) {
	w := newWorld(t, devAndProd+", onFailure: Rollback", "dev-a", "prod-a", "prod-b", "prod-c").install()
	w.push()
	w.pass("dev-a")
	w.setReachable("prod-c", false)
	w.report(core.ReasonSucceeded, "prod-b")
	w.fail("prod-a")
	w.wantStages("dev:2:Passed prod:1:RolledBack")
	w.wantMembers("dev-a:2:Passed prod-a:1:Progressing prod-b:1:Progressing prod-c:1:Blocked")
	assert.Contains(t, w.changes, fleet.CandidateRolledBack)

	w.setReachable("prod-c", true)
	w.pass("prod-a", "prod-b", "prod-c")
	w.wait(time.Hour)
	w.wantStages("dev:2:Passed prod:1:RolledBack")
	require.NoError(t, w.request("bo", core.FleetActionPromote, "prod", 2))
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestARequestedRollbackHoldsBackTheCandidatesThatExist(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "prod-a").install()
	require.ErrorContains(t, w.request("bo", core.FleetActionRollback, "prod", 1), "no earlier candidate")
	w.push()
	w.install().push()
	require.NoError(t, w.request("bo", core.FleetActionRollback, "prod", 2))
	w.pass("dev-a", "prod-a")
	w.wantStages("dev:3:Passed prod:1:RolledBack")
	w.push()
	w.pass("dev-a")
	w.wantStages("dev:4:Passed prod:4:Progressing")
}

func TestApprovals(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev"), stageYAML("prod", "approval: {count: 2}")), "dev-a", "prod-a").install()
	w.editTemplate("eve", func(template *core.FleetTemplate) { template.Spec.TargetNamespace = "edited" })
	w.editTemplate("bo", func(template *core.FleetTemplate) { template.Metadata.Labels = map[string]string{"a": "b"} })
	w.settle()
	approve := func(user string, candidate int64) error {
		return w.request(user, core.FleetActionApprove, "prod", candidate)
	}
	require.ErrorContains(t, approve("ada", 2), "not waiting for an approval")
	w.pass("dev-a")
	assert.Equal(t, core.ReasonWaitingForApproval, w.ready().Reason)
	require.ErrorContains(t, approve("bo", 2), "has written the template")
	require.ErrorContains(t, approve("eve", 2), "has written the template")
	require.ErrorContains(t, w.request("ada", core.FleetActionPromote, "prod", 2), "does not skip an approval")
	require.NoError(t, approve("ada", 2))
	require.ErrorContains(t, approve("ada", 2), "already approved")

	w.push()
	w.pass("dev-a")
	require.ErrorContains(t, approve("cy", 2), "waiting for an approval of candidate 3")
	require.NoError(t, approve("cy", 3))
	require.NoError(t, w.request("ada", core.FleetActionReject, "prod", 3))
	assert.Equal(t, core.ReasonRejected, w.ready().Reason)

	require.NoError(t, w.request("ada", core.FleetActionPromote, "prod", 3))
	require.NoError(t, approve("ada", 3))
	w.wantStages("dev:3:Passed prod:1:Passed")
	// A newer candidate passes dev in the same reconcile that handles the last approval.
	w.push()
	w.report(core.ReasonSucceeded, "dev-a")
	require.NoError(t, approve("cy", 3))
	w.wantStages("dev:4:Passed prod:3:Progressing")
}

func TestAnEditOfAnApprovalAsksAgain(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("prod", "approval: {count: 3}")), "prod-a")
	w.settle()
	require.NoError(t, w.request("ada", core.FleetActionApprove, "prod", 1))
	require.NoError(t, w.post("bo", core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: "prod", Candidate: 1}))

	old := *w.fleet
	w.fleet.Spec = *old.Spec.DeepCopy()
	w.fleet.Spec.Rollout.Stages[0].Approval = &core.ApprovalSpec{Users: []string{"cy"}}
	fleet.DiscardOutdatedApprovals(w.fleet, &old)
	assert.Equal(t, []string{"ada"}, old.Status.Candidates[0].Stages[0].ApprovedBy, "the stored Fleet must not be modified")
	w.settle()
	w.wantStages("prod:0:Pending")
	assert.Contains(t, w.fleet.Status.Requests[1].Failure, "approve the candidate again")

	require.NoError(t, w.request("cy", core.FleetActionApprove, "prod", 1))
	w.wantStages("prod:1:Progressing")
}

func TestAnEmptyStagePassesNothing(t *testing.T) {
	w := newWorld(t, devAndProd, "prod-a")
	w.wait(time.Hour)
	w.push()
	w.wantStages("dev:2:Empty prod:0:Pending")
	assert.Equal(t, core.ReasonEmptyStage, w.ready().Reason)
	require.NoError(t, w.request("bo", core.FleetActionPromote, "dev", 2))
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestAStageThatIsAddedIsNotSkipped(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "prod-a").install()
	w.push()
	w.fleet.Spec.Rollout = newWorld(t, stagesYAML(stageYAML("dev"), stageYAML("qa"), stageYAML("prod"))).fleet.Spec.Rollout
	w.label("qa-a", "qa")
	w.pass("dev-a")
	w.wantStages("dev:2:Passed qa:2:Progressing prod:1:Passed")
}

func TestASourceErrorOrASuspensionStartsNothing(t *testing.T) {
	w := newWorld(t, devAndProd, "dev-a", "prod-a").install()
	w.editInput = func(input *Input) { input.Sources, input.SourceErr = nil, errors.New("timeout") }
	w.push()
	w.wantMembers("dev-a:1:Passed prod-a:1:Passed")
	assert.Equal(t, core.ReasonSourceNotReady, w.ready().Reason)

	w.editInput = nil
	w.settle()
	w.fleet.Spec.Suspend = true
	w.pass("dev-a")
	w.wantStages("dev:2:Progressing prod:1:Passed")
	w.fleet.Spec.Suspend = false
	w.settle()
	w.wantStages("dev:2:Passed prod:2:Progressing")
}

func TestAChartThatWasPushedAgainGoesNoFurther(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev"), stageYAML("prod", "approval: {}")), "dev-a", "prod-a").install()
	w.push()
	w.pass("dev-a")
	// The world has only a GitRepository, so the candidate is given a chart as a second source.
	chart := core.FleetSource{Kind: fleet.HelmRegistry, Name: "charts", Revision: "1.0.0", Digest: "tested"}
	candidate := fleet.Latest(&w.fleet.Status)
	candidate.Sources = append(candidate.Sources, chart)
	w.editInput = func(input *Input) {
		input.Sources, input.ChartDigests = append(input.Sources, chart), map[core.FleetSource]string{chart: "other"}
	}
	require.NoError(t, w.request("ada", core.FleetActionApprove, "prod", 2))
	w.wantStages("dev:2:Passed prod:1:Passed")
	assert.Equal(t, core.ReasonChartChanged, w.ready().Reason)

	// After a restart, the controller has not read the index yet.
	w.editInput = func(input *Input) { input.Sources = nil }
	w.settle()
	w.wantStages("dev:2:Passed prod:1:Passed")
	assert.Equal(t, core.ReasonProgressing, w.ready().Reason)
}

func TestTheStatusIsWrittenRarelyAndStaysSmall(t *testing.T) {
	var clusters []string
	for i := range 200 {
		clusters = append(clusters, fmt.Sprintf("prod-%03d", i))
	}
	w := newWorld(t, stagesYAML(stageYAML("prod", "maxParallel: 25%")), clusters...)
	w.reconcile()
	for _, cluster := range clusters {
		w.now = w.now.Add(250 * time.Millisecond)
		w.report(core.ReasonSucceeded, cluster)
		w.reconcile()
	}
	assert.Equal(t, core.ReasonSucceeded, w.ready().Reason)
	assert.LessOrEqual(t, w.stores, 12)

	clusters = nil
	for i := range fleet.MaxClusters {
		clusters = append(clusters, fmt.Sprintf("prod-%0200d", i))
	}
	w = newWorld(t, stagesYAML(stageYAML("prod")), clusters...)
	for _, cluster := range clusters {
		w.setReachable(cluster, false)
	}
	w.settle()
	w.wait(time.Hour)
	w.wantStages("prod:1:Halted")
	assert.Less(t, w.fleet.Status.Size()+fleet.MaxSize, 1200<<10)

	w.label("prod-last", "prod")
	w.settle()
	assert.Equal(t, core.ReasonTooManyClusters, w.ready().Reason)
}

func TestOnlyRecentAndNeededCandidatesAreKept(t *testing.T) {
	w := newWorld(t, stagesYAML(stageYAML("dev"), stageYAML("prod", "approval: {}")), "dev-a", "prod-a").install()
	w.push()
	w.install()
	for range 30 {
		w.push()
		w.pass("dev-a")
	}
	assert.Len(t, w.fleet.Status.Candidates, historyLength+2)
	require.NoError(t, w.request("bo", core.FleetActionRollback, "prod", 2))
	assert.Equal(t, hashOf(1), w.release("prod-a").Spec.Source.GitRepository.Ref.Commit)
}
