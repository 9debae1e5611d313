package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
)

// readyFleet returns a Fleet whose candidate 1, with the commit aaaaaaa1, has passed the stages staging and production.
func readyFleet() *core.Fleet {
	obj := &core.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "shop", Generation: 1}}
	obj.Status.ObservedGeneration = 1
	obj.Status.Conditions = []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionTrue}}
	for _, name := range []string{"staging", "production"} {
		obj.Spec.Rollout.Stages = append(obj.Spec.Rollout.Stages, core.FleetStage{Name: name})
		obj.Status.Stages = append(obj.Status.Stages, core.FleetStageStatus{Name: name, Phase: core.FleetPhasePassed, Candidate: 1, Members: 1, Passed: 1})
		obj.Status.Members = append(obj.Status.Members, core.FleetMember{Cluster: name, Release: "shop-" + name, Stage: name, Candidate: 1, State: core.FleetMemberPassed})
	}
	return withCandidate(obj, "aaaaaaa1", core.FleetPhasePassed, core.FleetPhasePassed)
}

// withCandidate adds a candidate that has the given phases in the first stages.
func withCandidate(obj *core.Fleet, commit string, phases ...core.FleetPhase) *core.Fleet {
	candidate := core.FleetCandidate{Number: int64(len(obj.Status.Candidates) + 1), TemplateGeneration: 1, Sources: []core.FleetSource{{Kind: "GitRepository", Revision: commit}}}
	for i, phase := range phases {
		stage := &obj.Status.Stages[i]
		candidate.Stages = append(candidate.Stages, core.FleetCandidateStage{Name: stage.Name, Phase: phase})
		if phase != core.FleetPhaseWaitingForApproval && phase != core.FleetPhaseRejected && phase != core.FleetPhaseRolledBack {
			stage.Candidate, stage.Phase = candidate.Number, phase
		}
	}
	obj.Status.Candidates = append(obj.Status.Candidates, candidate)
	return obj
}

func outcomeOfWait(state waitState) string {
	switch {
	case state.failure != nil:
		return "fails"
	case state.waitingFor != "":
		return "waits"
	}
	return "succeeds"
}

func TestAnOutdatedReadyConditionOfAFleetDoesNotCount(t *testing.T) {
	require.Equal(t, "succeeds", outcomeOfWait(checkFleetReadiness(readyFleet())))
	for name, change := range map[string]func(*core.Fleet){
		"an edit":    func(obj *core.Fleet) { obj.Generation++ },
		"a request":  func(obj *core.Fleet) { obj.Status.Requests = []core.FleetRequestStatus{{ID: 1}} },
		"a poll":     func(obj *core.Fleet) { obj.Annotations = map[string]string{core.AnnotationReconcileRequestedAt: "now"} },
		"a deletion": func(obj *core.Fleet) { obj.DeletionTimestamp = &metav1.Time{} },
	} {
		obj := readyFleet()
		change(obj)
		assert.Equal(t, "waits", outcomeOfWait(checkFleetReadiness(obj)), name)
	}
}

func TestAWaitForARevisionFollowsOnlyThatCandidate(t *testing.T) {
	const passed = core.FleetPhasePassed
	with := func(phases ...core.FleetPhase) *core.Fleet { return withCandidate(readyFleet(), "bbbbbbb2", phases...) }
	for name, test := range map[string]struct {
		fleet       *core.Fleet
		stage, want string
	}{
		"the commit has not been found":      {readyFleet(), "", "waits"},
		"it is soaking":                      {with(core.FleetPhaseSoaking), "staging", "waits"},
		"it has passed the stage":            {with(passed, core.FleetPhaseHalted), "staging", "succeeds"},
		"it needs an approval":               {with(passed, core.FleetPhaseWaitingForApproval), "", "waits"},
		"it has passed all stages":           {with(passed, passed), "", "succeeds"},
		"it is halted in an earlier stage":   {with(core.FleetPhaseHalted), "production", "fails"},
		"it was rejected":                    {with(passed, core.FleetPhaseRejected), "", "fails"},
		"it was rolled back":                 {with(passed, core.FleetPhaseRolledBack), "", "fails"},
		"a stage is empty":                   {with(core.FleetPhaseEmpty), "", "fails"},
		"a newer candidate has passed":       {withCandidate(with(passed), "ccccccc3", passed, passed), "", "fails"},
		"a newer candidate fails in staging": {withCandidate(with(passed, passed), "ccccccc3", core.FleetPhaseHalted), "", "succeeds"},
	} {
		goal := &fleetGoal{stage: test.stage, revision: "bbbbbbb"}
		assert.Equal(t, test.want, outcomeOfWait(goal.check(test.fleet)), name)
	}
}

func TestTheDefaultCandidateOfAPromotion(t *testing.T) {
	const passed = core.FleetPhasePassed
	for name, test := range map[string]struct {
		second, third core.FleetPhase
		want          int64
	}{
		"the one that is soaking":           {core.FleetPhaseSoaking, "", 2},
		"the one that is halted":            {core.FleetPhaseHalted, core.FleetPhaseWaitingForApproval, 2},
		"the rejected fix for a halted one": {core.FleetPhaseHalted, core.FleetPhaseRejected, 3},
		"the one that was rolled back":      {passed, core.FleetPhaseRolledBack, 3},
	} {
		phases := []core.FleetPhase{passed, test.third}
		if test.third == "" {
			phases = phases[:1]
		}
		obj := withCandidate(withCandidate(readyFleet(), "b", passed, test.second), "c", phases...)
		assert.Equal(t, test.want, CandidateToPromote(obj, &obj.Status.Stages[1]), name)
	}
}

func TestOneFailedMemberFailsTheDiffOfAFleet(t *testing.T) {
	changed := memberDiff{Release: "shop-a", Result: &core.DiffResult{Objects: []core.ObjectDiff{{Diff: "+\x1b[2Jnew\n"}}}}
	same, broken := memberDiff{Release: "shop-b", Result: &core.DiffResult{}}, memberDiff{Release: "shop-c", Result: &core.DiffResult{Failure: "unreachable"}}
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	c := &Client{IOStreams: streams}
	for _, format := range []terminal.Format{terminal.FormatDiff, terminal.FormatJSON} {
		differs, err := c.reportFleetDiff(readyFleet(), []memberDiff{same}, format)
		require.NoError(t, err)
		assert.False(t, differs)
		differs, err = c.reportFleetDiff(readyFleet(), []memberDiff{changed, same}, format)
		require.NoError(t, err)
		assert.True(t, differs)

		out.Reset()
		_, err = c.reportFleetDiff(readyFleet(), []memberDiff{broken, changed}, format)
		require.ErrorContains(t, err, `"shop-c": unreachable`)
		assert.Contains(t, out.String(), "new")
		assert.NotContains(t, out.String(), "\x1b")
	}
}

func TestTheStatusOfAFleetEscapesItsMessages(t *testing.T) {
	obj := readyFleet()
	obj.Status.Members[0].Message = "\x1b[2J"
	obj.Status.Stages[0].Phase, obj.Status.Stages[0].Message = core.FleetPhaseHalted, "a\nfleet/shop is fine"
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	require.NoError(t, (&Client{IOStreams: streams}).writeFleet(obj))
	assert.Contains(t, out.String(), `\x1b[2J`)
	assert.Contains(t, out.String(), `a\nfleet/shop is fine`)
}

func TestAPromotionSaysWhereTheCandidateGoes(t *testing.T) {
	halted := func(change func(*core.Fleet)) *core.Fleet {
		obj := withCandidate(readyFleet(), "b", core.FleetPhaseHalted)
		obj.Status.Stages[0].Passed, obj.Status.Members[0].State = 0, core.FleetMemberFailed
		change(obj)
		return obj
	}
	const passes = "Candidate 2 passes stage staging at once, with 0 of 1 members Ready on it."
	for want, obj := range map[string]*core.Fleet{
		passes + " It then goes to stage production, which needs no approval.": halted(func(*core.Fleet) {}),
		passes + " It then waits for an approval for stage production.":        halted(func(obj *core.Fleet) { obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{} }),
		passes: halted(func(obj *core.Fleet) { obj.Spec.Rollout.Stages = obj.Spec.Rollout.Stages[:1] }),
		"": halted(func(obj *core.Fleet) {
			obj.Status.Members = append(obj.Status.Members, core.FleetMember{Cluster: "other", Stage: "staging", State: core.FleetMemberPending})
		}),
	} {
		assert.Equal(t, want, DescribePromotionOutcome(obj, core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: "staging", Candidate: 2}))
	}
}

func TestAPromotionInTheWrongStageNamesTheRightOne(t *testing.T) {
	obj := withCandidate(readyFleet(), "b", core.FleetPhaseSoaking)
	require.NoError(t, checkPromotionHasTarget(obj, &obj.Status.Stages[0]))
	require.ErrorContains(t, checkPromotionHasTarget(obj, &obj.Status.Stages[1]), `has not passed stage "staging"`)
}

func TestAnApproverSeesThatTheCandidateIsFailingNow(t *testing.T) {
	obj := withCandidate(readyFleet(), "b", core.FleetPhasePassed, core.FleetPhaseWaitingForApproval)
	describe := func() []string {
		return DescribeDelivery(obj, "production", &obj.Status.Candidates[0], &obj.Status.Candidates[1])
	}
	const line = "  Failing now on Cluster staging of stage staging: crash loop"
	member := &obj.Status.Members[0]
	member.State, member.Message, member.Candidate = core.FleetMemberFailed, "crash loop", 2
	assert.Contains(t, describe(), line)
	member.Candidate = 3
	assert.NotContains(t, describe(), line)
}

func TestAnApproverSeesTheHooksThatAnEarlierStageHasNotRun(t *testing.T) {
	obj := withCandidate(readyFleet(), "b", core.FleetPhasePassed, core.FleetPhaseWaitingForApproval)
	obj.Status.Candidates[1].Stages[0].UntestedHooks = []string{"preSync/migrate"}
	assert.Contains(t, DescribeDelivery(obj, "production", &obj.Status.Candidates[0], &obj.Status.Candidates[1]),
		"  Not tested in stage staging: no member there has run this version of the hook preSync/migrate")
}

func TestASourceIsComparedWithThatOfTheCurrentCandidate(t *testing.T) {
	git := func(name, ref, revision string) core.FleetSource {
		return core.FleetSource{Kind: "GitRepository", Name: name, Ref: ref, Revision: revision}
	}
	chart := func(digest string) core.FleetSource {
		return core.FleetSource{Kind: "OCIRegistry", Name: "charts", Artifact: "shop", Revision: "1.0.0", Digest: digest}
	}
	current := &core.FleetCandidate{Sources: []core.FleetSource{git("app", "main", "a"), git("values", "main", "b"), git("values", "next", "c"), chart("x")}}
	for want, source := range map[string]core.FleetSource{
		"GitRepository app: a":                                                 git("app", "main", "a"),
		"GitRepository app: d (was a)":                                         git("app", "release", "d"),
		"GitRepository values: d (was c)":                                      git("values", "next", "d"),
		"GitRepository other: a (new)":                                         git("other", "main", "a"),
		"OCIRegistry charts/shop: 1.0.0 (the same version with other content)": chart("y"),
	} {
		assert.Equal(t, want, describeSource(source, current))
	}
}

func TestWaitingChangesOfMembersAreShownOnceWhateverElseIsWrong(t *testing.T) {
	const command = "approve shop --members --changes digest"
	for reason, message := range map[string]string{core.ReasonHalted: "stage staging: halted", core.ReasonWaitingForApproval: "run: " + command} {
		obj := readyFleet()
		obj.Status.Conditions[0] = metav1.Condition{Type: core.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
		obj.Status.MemberChanges, obj.Status.Members[1].MoveTo, obj.Status.Members[1].Approval = "digest", "staging", core.FleetApprovalRequired
		streams, _, out, _ := genericiooptions.NewTestIOStreams()
		require.NoError(t, (&Client{IOStreams: streams}).writeFleet(obj))
		assert.Equal(t, 1, strings.Count(out.String(), command), out.String())
		assert.Contains(t, out.String(), "its move to stage staging needs an approval\n")

		out.Reset()
		timeline.NewProgress(out).Show(timeline.FleetState(obj))
		assert.Equal(t, 1, strings.Count(out.String(), command), out.String())
	}
}

func TestADeletedFleetSuggestsNothingForItsStages(t *testing.T) {
	obj := readyFleet()
	obj.DeletionTimestamp, obj.Status.Conditions[0].Message = &metav1.Time{}, "waiting for shop-production"
	obj.Status.Stages[0].Phase, obj.Status.Stages[0].Message = core.FleetPhaseHalted, "push a fix"
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	require.NoError(t, (&Client{IOStreams: streams}).writeFleet(obj))
	timeline.NewProgress(out).Show(timeline.FleetState(obj))
	assert.Contains(t, out.String(), "fleet/shop is being deleted: waiting for shop-production")
	assert.NotContains(t, out.String(), "push a fix")
}
