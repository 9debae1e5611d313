package syncplan

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// TestMain seeds the property test. Flags on the command line are parsed later, and override these values.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// TestEveryHistoryKeepsTheInvariantsAndEnds runs random histories of edits, commits, drift, failures and crashes.
// The invariants are in invariants_test.go.
func TestEveryHistoryKeepsTheInvariantsAndEnds(t *testing.T) {
	if testing.Short() {
		t.Skip("the model runs in one goroutine, so the race detector would only slow it down")
	}
	verbs := map[Verb]int{}
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t, verbs)
		for range rapid.SampledFrom([]int{0, 2, 8, 8}).Draw(t, "hooks") {
			m.change(m.editHooks)
		}
		for range rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "hooks of the policy") {
			m.editPolicy()
		}
		if rapid.Bool().Draw(t, "upgrade") {
			m.install()
		}
		for range rapid.IntRange(10, 60).Draw(t, "rounds") {
			if m.chance("user acts", 3) {
				m.user()
			}
			if m.chance("platform team acts", 3) {
				m.platformTeam()
			}
			m.round()
		}
		m.checkItEnds()
		m.checkDeletionsWereRecorded()
		m.checkNotificationsHaveEnded()
	})
	t.Log(verbs)
	for _, verb := range []Verb{Apply, Delete, CheckDeletions, Repair, StoreRollback, RefreshNextSync, RemoveFinalizer, "approved", "passed a gate", "RolledBack", "Recovered", "CommitStatus"} {
		assert.Positive(t, verbs[verb], "no history has the step %s", verb)
	}
}

func newModel(t *rapid.T, verbs map[Verb]int) *model {
	release := newRelease()
	release.Labels = map[string]string{"run": "true"}
	release.Spec.FailurePolicy.Rollback, release.Spec.HealthAssessment.Deadline = drawRollback(t), &metav1.Duration{Duration: 8 * time.Second}
	return &model{
		fakeWorld: newFakeWorld(), t: t, versions: []*core.Release{release}, watched: map[string]fakeObject{}, verbs: verbs, approvers: map[approval][]string{},
		passedPhases: map[core.OpenPhase]bool{}, applied: sets.New[syncObject](), wasHealthy: sets.New[syncObject](), deleted: sets.New[types.UID](),
	}
}

// install lets the first sync succeed, so that there is a render to roll back to, and then pushes another commit.
func (m *model) install() {
	for m.calm = true; m.latest().Status.LastHealthy == nil && m.now.Sub(epoch) < time.Minute; {
		m.round()
		m.approveAll()
	}
	m.calm, m.commit = false, rapid.IntRange(1, len(commits)-1).Draw(m.t, "second commit")
}

func (m *model) round() {
	for _, actor := range []func(){m.runSyncer, m.runExecutor, m.kubelet} {
		if !m.isGone && !m.chance("late", 4) {
			actor()
		}
	}
	m.now = m.now.Add(time.Second)
}

// checkItEnds stops the failures, and has the user fix a broken commit and do what the conditions ask for.
// The Release must then become Ready and in sync, or be deleted.
func (m *model) checkItEnds() {
	m.calm = true
	m.setWindow(true)
	m.dependencyWait = nil
	m.editSpec(func(release *core.Release) { release.Spec.Suspend = false })
	if strings.Contains(m.render(m.latest()).Ref, brokenDigest) {
		m.commit = 0
	}
	for range 150 {
		m.round()
		if m.isGone {
			m.checkObjects(manifest.Render{})
			return
		}
		m.approveAll()
		release := m.latest()
		ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
		isManual := !release.Spec.SyncPolicy.Automatic && protocol.Reached(release, core.StageDone) && release.DeletionTimestamp == nil
		switch {
		case isReadyAndInSync(release):
			if m.round(); isReadyAndInSync(m.latest()) {
				m.checkItStaysSettled()
				return
			}
		case ready.Reason == core.ReasonHookFailed:
			for _, run := range protocol.Summarize(release).Blocking {
				m.act(core.ActionSkip, run.Reference())
			}
		case ready.Reason == core.ReasonRolledBack && strings.Contains(release.Status.LastAttempted.RollbackCause, modelPolicy) && len(release.Status.Policies) > 0:
			// A broken postSync hook of the policy would have every sync rolled back.
			m.deletePolicy(modelPolicy)
		case ready.Reason == core.ReasonWaitingForSync || ready.Reason == core.ReasonRolledBack,
			isManual && meta.IsStatusConditionFalse(release.Status.Conditions, core.ConditionInSync):
			m.request(core.Request{Action: core.ActionSync})
		case ready.Reason == core.ReasonApplyFailed || ready.Reason == core.ReasonDryRunFailed || ready.Reason == core.ReasonPruneFailed:
			m.now = m.now.Add(time.Minute)
		}
	}
	dump, _ := json.Marshal(m.latest())
	m.t.Fatalf("the history has no end: %s", dump)
}

func (m *model) approveAll() {
	for _, run := range protocol.OpenApprovals(m.latest()) {
		m.decide(core.ActionApprove, run, "ada")
		m.decide(core.ActionApprove, run, "bob")
	}
}

func isReadyAndInSync(release *core.Release) bool {
	return meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady) && meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionInSync)
}

func (m *model) checkItStaysSettled() {
	settled := len(m.versions)
	m.round()
	m.round()
	if len(m.versions) > settled+1 || m.workloads.find(func(run *modelRun) bool { return !run.gone && run.Result == "" }) != nil {
		m.t.Fatalf("a Ready Release is still being written, or has left a workload behind")
	}
	m.checkObjects(m.render(m.latest()))
}
