package notification

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// fleetWrite changes a Fleet for one write of its status.
type fleetWrite func(*core.Fleet)

// newFleet returns a Fleet with the stages dev and prod, and a candidate that has reached neither.
func newFleet() *core.Fleet {
	obj := &core.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "f1", Labels: map[string]string{"tier": "1"}}}
	obj.Spec.Rollout.Stages = []core.FleetStage{{Name: "dev"}, {Name: "prod", Approval: &core.ApprovalSpec{Groups: []string{"sre"}}}}
	obj.Status.Stages = []core.FleetStageStatus{{Name: "dev", Members: 2}, {Name: "prod", Members: 2}}
	obj.Status.Candidates = []core.FleetCandidate{{Number: 1, Sources: []core.FleetSource{{Kind: KindGit, Name: "repo", Revision: "a1"}}}}
	return obj
}

func written(obj *core.Fleet, taken int64, writes ...fleetWrite) *core.Fleet {
	for _, write := range writes {
		next := obj.DeepCopy()
		write(next)
		// The spec has changed before the write of the status.
		obj.Spec = next.Spec
		next.Status.Outbox = RecordFleet(obj, next.Status, taken, start)
		obj = next
	}
	return obj
}

func candidateIs(stage string, phase core.FleetPhase, message string) fleetWrite {
	return func(obj *core.Fleet) {
		records := &obj.Status.Candidates[0].Stages
		*records = slices.DeleteFunc(*records, func(record core.FleetCandidateStage) bool { return record.Name == stage })
		*records = append(*records, core.FleetCandidateStage{Name: stage, Phase: phase, Message: message})
	}
}

func devIs(phase core.FleetPhase, passed, failed int32) fleetWrite {
	return func(obj *core.Fleet) {
		obj.Status.Stages[0] = core.FleetStageStatus{Name: "dev", Phase: phase, Message: "add a Cluster", Members: 2, Passed: passed, Failed: failed}
		obj.Status.Members = []core.FleetMember{{Cluster: "dev-a", Stage: "dev", State: core.FleetMemberFailed, Message: "timed out"}}[:failed]
	}
}

func fleetCondition(conditionType string, status metav1.ConditionStatus, reason string) fleetWrite {
	return func(obj *core.Fleet) {
		meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: "why"})
	}
}

func notReadyBecause(reason string) fleetWrite {
	return fleetCondition(core.ConditionReady, metav1.ConditionFalse, reason)
}

func removalsWait(releases ...string) fleetWrite {
	return func(obj *core.Fleet) {
		obj.Status.Members, obj.Status.MemberChanges = nil, strings.Join(releases, "")
		for _, name := range releases {
			obj.Status.Members = append(obj.Status.Members, core.FleetMember{Release: name, State: core.FleetMemberOrphaned, Approval: core.FleetApprovalRequired})
		}
	}
}

var (
	sourceFails = fleetCondition(core.ConditionSourcesResolved, metav1.ConditionFalse, core.ReasonSourceNotReady)
	sourceWorks = fleetCondition(core.ConditionSourcesResolved, metav1.ConditionTrue, core.ReasonSucceeded)
)

func fleetMessages(obj *core.Fleet) (messages []Message) {
	outbox, _ := decodeOutbox(obj.Status.Outbox)
	for _, item := range outbox.Items {
		messages = append(messages, item.Message)
	}
	return messages
}

func TestWhatIsSaidAboutAFleet(t *testing.T) {
	const status = "kubectl convoy fleet status web -n shop"
	for _, test := range []struct {
		write                   fleetWrite
		event                   string
		outcome                 Outcome
		summary, cause, command string
	}{
		{candidateIs("prod", core.FleetPhaseWaitingForApproval, ""), "FleetApprovalRequested", Pending, "candidate 1 is waiting for approval for stage prod",
			"the stage needs 1 approval from " + fleet.DescribeApprovers(newFleet().Spec.Rollout.Stages[1].Approval),
			"kubectl convoy fleet approve web --stage prod --candidate 1 -n shop"},
		{removalsWait("web-a", "web-b"), "FleetApprovalRequested", Pending, "members are waiting for approval to be removed or moved",
			"waiting for an approval to delete web-a; delete web-b", "kubectl convoy fleet approve web --members --changes web-aweb-b -n shop"},
		{candidateIs("prod", core.FleetPhaseRejected, "by ada"), "FleetRejected", Failure, "candidate 1 was rejected for stage prod", "by ada", status},
		{candidateIs("dev", core.FleetPhasePassed, ""), "FleetStagePassed", Success, "candidate 1 has passed stage dev", "", status},
		{candidateIs("dev", core.FleetPhaseHalted, "100%s"), "FleetHalted", Failure, "candidate 1 is halted in stage dev", "100%s", status},
		{candidateIs("dev", core.FleetPhaseRolledBack, "by ada"), "FleetRolledBack", Failure, "candidate 1 was rolled back in stage dev", "by ada", status},
		{sourceFails, "FleetFailed", Failure, "a source cannot be polled", "why", status},
		{notReadyBecause(core.ReasonUnassignedCluster), "FleetFailed", Failure, "the selectors need a fix", "why", status},
		{notReadyBecause(core.ReasonTooManyClusters), "FleetFailed", Failure, "the selectors need a fix", "why", status},
		{notReadyBecause(core.ReasonChartChanged), "FleetFailed", Failure, "a candidate's chart has changed", "why", status},
		{devIs(core.FleetPhaseEmpty, 0, 0), "FleetFailed", Failure, "stage dev has no member", "add a Cluster", status},
		{devIs(core.FleetPhasePassed, 1, 1), "FleetFailed", Failure, "members of stage dev have failed", "dev-a: timed out", status},
	} {
		t.Run(test.summary, func(t *testing.T) {
			// The second write changes nothing.
			messages := fleetMessages(written(newFleet(), 0, test.write, test.write))
			require.Len(t, messages, 1)
			m := messages[0]
			assert.Equal(t, []any{test.event, test.outcome, test.summary, test.cause, test.command}, []any{m.Event, m.Outcome, m.Summary, m.Cause, m.Command})
		})
	}
}

func TestWhichChangesOfAFleetAreAnnounced(t *testing.T) {
	const failed, recovered, asks = "FleetFailed", "FleetRecovered", "FleetApprovalRequested"
	suspend := func(obj *core.Fleet) { obj.Spec.Suspend = true; notReadyBecause(core.ReasonSuspended)(obj) }
	resume := func(obj *core.Fleet) { obj.Spec.Suspend = false; notReadyBecause(core.ReasonUnassignedCluster)(obj) }
	degraded, healthy, updating := devIs(core.FleetPhasePassed, 1, 1), devIs(core.FleetPhasePassed, 2, 0), devIs(core.FleetPhaseProgressing, 0, 0)
	changed, progressing := notReadyBecause(core.ReasonChartChanged), notReadyBecause(core.ReasonProgressing)
	for name, test := range map[string]struct {
		writes []fleetWrite
		want   []string
	}{
		"progress":                       {[]fleetWrite{candidateIs("dev", core.FleetPhaseProgressing, ""), candidateIs("dev", core.FleetPhaseSoaking, ""), progressing}, nil},
		"the last stage":                 {[]fleetWrite{candidateIs("prod", core.FleetPhasePassed, "")}, []string{"FleetStagePassed", "FleetCompleted"}},
		"the waiting members change":     {[]fleetWrite{removalsWait("a", "b"), removalsWait("a", "b", "c"), removalsWait()}, []string{asks, asks}},
		"two outages":                    {[]fleetWrite{sourceFails, sourceWorks, sourceFails}, []string{failed, recovered, failed}},
		"one of two problems ends":       {[]fleetWrite{sourceFails, degraded, sourceWorks}, []string{failed, failed}},
		"both problems end":              {[]fleetWrite{sourceFails, degraded, sourceWorks, healthy}, []string{failed, failed, recovered}},
		"a new candidate is no recovery": {[]fleetWrite{degraded, updating, degraded}, []string{failed}},
		"a suspension is no recovery":    {[]fleetWrite{resume, suspend, resume}, []string{failed}},
		"a poll hides a changed chart":   {[]fleetWrite{changed, progressing, changed, notReadyBecause(core.ReasonSoaking)}, []string{failed, recovered}},
		"a halt is not also an error":    {[]fleetWrite{devIs(core.FleetPhaseHalted, 1, 1), notReadyBecause(core.ReasonHalted)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, eventsOf(fleetMessages(written(newFleet(), 0, test.writes...))))
		})
	}
}

func TestANewOutboxOfAFleetAnnouncesNoOldState(t *testing.T) {
	obj := newFleet()
	sourceFails(obj)
	candidateIs("dev", core.FleetPhaseHalted, "")(obj)
	assert.Equal(t, []string{"FleetRecovered"}, eventsOf(fleetMessages(written(obj, 0, sourceFails, sourceWorks))))
}

func TestAQueueTakesEachNotificationAboutAFleetOnce(t *testing.T) {
	queue, notifier := newQueue(), notifierWith(t, "a", `fleetSelector: {}, if: 'fleet.labels.tier == "1" && stage != "prod"'`)
	obj := written(newFleet(), 0, candidateIs("dev", core.FleetPhasePassed, ""), candidateIs("prod", core.FleetPhaseHalted, ""))
	for range 2 {
		queue.TakeFleet(obj, []Notifier{notifier}, urlIs("https://git.example"), start)
	}
	obj = written(obj, queue.Taken, sourceFails)
	assert.Equal(t, []string{"FleetFailed"}, eventsOf(fleetMessages(obj)), "the write removes the items that were taken")
	queue.TakeFleet(obj, []Notifier{notifier}, urlIs(""), start)

	messages := queued(t, queue, notifier)
	require.Equal(t, []string{"FleetStagePassed", "FleetFailed"}, eventsOf(messages))
	assert.NotEqual(t, messages[0].ID, messages[1].ID)
	assert.Equal(t, Object{Namespace: "shop", Name: "web", UID: "f1", Labels: obj.Labels}, messages[0].Fleet)
	assert.Equal(t, []Source{{Kind: KindGit, Name: "repo", URL: "https://git.example", Revision: "a1"}}, messages[0].Sources)
}

func TestAFullOutboxOfAFleetCountsWhatItDrops(t *testing.T) {
	const outages = 200
	obj := written(newFleet(), 0, slices.Repeat([]fleetWrite{sourceFails, sourceWorks}, outages)...)
	assert.Less(t, len(obj.Status.Outbox), maxOutboxSize+1000)
	queue, notifier := newQueue(), notifierWith(t, "a", "fleetSelector: {}")
	queue.TakeFleet(obj, []Notifier{notifier}, urlIs(""), start.Add(time.Minute))
	assert.Equal(t, 2*outages, len(queue.Entries)+int(queue.DroppedFor(notifier.Party()).Count))
}

func TestANotifierSelectsFleetsOnlyIfItAsksForThem(t *testing.T) {
	obj := newFleet()
	for spec, want := range map[string]string{
		``:                             "Release true, Fleet false",
		`events: [ApprovalRequested]`:  "Release true, Fleet false",
		`fleetSelector: {}`:            "Release true, Fleet true",
		`events: [FleetHalted]`:        "Release false, Fleet true",
		`events: [FleetHalted, Ready]`: "Release true, Fleet true",

		`fleetSelector: {}, events: [Ready]`:                               "Release true, Fleet false",
		`fleetSelector: {matchLabels: {tier: "2"}}, events: [FleetHalted]`: "Release false, Fleet false",
		`fleetSelector: {}, releaseSelector: {matchLabels: {tier: "2"}}`:   "Release false, Fleet true",
		`fleetSelector: {}, events: [FleetHalted], gitea: {}`:              "Release true, Fleet false",
	} {
		notifier := notifierWith(t, "a", spec)
		assert.Equal(t, want, fmt.Sprintf("Release %t, Fleet %t", notifier.Selects(&core.Release{ObjectMeta: obj.ObjectMeta}, nil), notifier.Selects(obj, nil)), spec)
	}
	obj.Namespace = "blog"
	assert.False(t, notifierWith(t, "a", "fleetSelector: {}").Selects(obj, nil))
}
