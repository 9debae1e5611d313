package hook

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

type (
	specs  = []core.LifecycleHookSpec
	option = func(*core.LifecycleHookSpec)
	// step is something that a user, the syncer or the target cluster does.
	step  = func(*fakeEnvironment)
	steps = []step
)

// scenario is a test case for the planner. The Release starts in sync 1, with its preSync phase open. The steps in given are
// applied first. Then the Release is reconciled once, and again after each step in then.
type scenario struct {
	preSync, postSync, syncFailed, preDelete specs
	given, then                              steps

	// wantChanges lists everything that the executor did to the cluster, in order.
	wantChanges []string
	// wantRuns lists the entries in the final status, in the format of describeRun.
	wantRuns []string
	// wantMessage contains the messages of all runs and of the verdict. The hash in a workload's name is replaced by HASH.
	wantMessage string
	wantPending []string
	// wantResult is the verdict on the open phase. It is empty if no phase is open, or the Release has no hooks.
	wantResult core.HookResult
}

var nameHash = regexp.MustCompile(`-[a-z2-7]{10}\b`)

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	for name, test := range scenarios {
		t.Run(name, func(t *testing.T) {
			env := test.play(t)

			var runs, messages, pending []string
			var result core.HookResult
			for run := range protocol.Runs(env.release) {
				runs = append(runs, describeRun(env.release, run))
				if run.Message != "" {
					messages = append(messages, nameHash.ReplaceAllString(run.Message, "-HASH"))
				}
			}
			if verdict := protocol.Verdict(env.release); verdict != nil {
				for _, hook := range verdict.Pending {
					pending = append(pending, hook.Name)
				}
				if verdict.Message != "" {
					messages = append(messages, verdict.Message)
				}
				if verdict.Phase != "" && protocol.IsOpen(env.release, verdict.Phase) {
					result = verdict.Result
				}
			}
			assert.Equal(t, test.wantChanges, env.changes, "changes to the cluster")
			assert.Equal(t, test.wantRuns, runs, "runs")
			assert.Equal(t, test.wantMessage, strings.Join(messages, "; "), "messages")
			assert.Equal(t, test.wantPending, pending, "pending hooks")
			assert.Equal(t, test.wantResult, result, "verdict")
			assert.Empty(t, protocol.PendingHookActions(env.release), "every request is handled")
		})
	}
}

func (s scenario) play(t *testing.T) *fakeEnvironment {
	env := newEnvironment(t)
	lifecycle := core.ReleaseLifecycle{PreSync: s.preSync, PostSync: s.postSync, SyncFailed: s.syncFailed, PreDelete: s.preDelete}
	env.release.Lifecycle = *lifecycle.DeepCopy()
	together(s.given...)(env)
	env.reconcile()
	for _, step := range s.then {
		step(env)
		env.reconcile()
	}
	return env
}

// describeRun returns "NAME#ATTEMPT STATE". It adds a note if the run is being stopped, or belongs to an earlier sync.
func describeRun(release *core.Release, run protocol.Run) string {
	description := fmt.Sprintf("%s#%d %s", run.Name, run.Attempt, run.State)
	if run.Stopping != "" {
		description += ", stopping for " + string(run.Stopping)
	}
	if run.Sync != protocol.CurrentSync(release).Number {
		description += fmt.Sprint(", from sync ", run.Sync)
	}
	return description
}

// Hooks, and their options.

func podHook(name string, options ...option) core.LifecycleHookSpec {
	spec := core.LifecycleHookSpec{Name: name, Type: core.HookPod, OnFailure: core.FailureContinue, PodTemplate: &core.LifecycleHookPodTemplate{}}
	spec.PodTemplate.Spec.Containers = []corev1.Container{{Name: "main", Image: "app:1"}}
	for _, option := range options {
		option(&spec)
	}
	return spec
}

// jobHook returns a Job with Kubernetes' default retries, so its Pods have no scheduling gate.
func jobHook(name string, options ...option) core.LifecycleHookSpec {
	spec := podHook(name, options...)
	spec.JobTemplate = &core.LifecycleHookJobTemplate{Metadata: spec.PodTemplate.Metadata}
	spec.JobTemplate.Spec.Template.Spec = spec.PodTemplate.Spec
	spec.Type, spec.PodTemplate = core.HookJob, nil
	return spec
}

func blocking(spec *core.LifecycleHookSpec) { spec.OnFailure = core.FailureFail }

func afterHealthy(spec *core.LifecycleHookSpec) { spec.RunAfter = core.RunAfterHealthy }

func oneMinuteTimeout(spec *core.LifecycleHookSpec) {
	spec.Timeout = &metav1.Duration{Duration: time.Minute}
}

func weight(weight int32) option {
	return func(spec *core.LifecycleHookSpec) { spec.Weight = weight }
}

func onlyIf(expression string) option {
	return func(spec *core.LifecycleHookSpec) { spec.If = expression }
}

func image(image string) option {
	return func(spec *core.LifecycleHookSpec) { spec.PodTemplate.Spec.Containers[0].Image = image }
}

func cleanup(policy core.CleanupPolicy) option {
	return func(spec *core.LifecycleHookSpec) { spec.Cleanup = policy }
}

// together combines steps, so that there is no reconcile between them.
func together(all ...step) step {
	return func(e *fakeEnvironment) {
		for _, step := range all {
			step(e)
		}
	}
}

func elapse(duration time.Duration) step {
	return func(e *fakeEnvironment) { e.now = e.now.Add(duration) }
}

// What the target cluster does.

func (e *fakeEnvironment) runOf(name string) protocol.Run {
	for run := range protocol.Runs(e.release) {
		if run.Name == name {
			return run
		}
	}
	require.FailNow(e.t, "the hook has no run", name)
	return protocol.Run{}
}

func (e *fakeEnvironment) workloadOf(name string) *Workload {
	workload := e.find(e.runOf(name).ResourceUID)
	require.NotNil(e.t, workload, "hook %s has no workload", name)
	return workload
}

func containerStarts(name string) step {
	return func(e *fakeEnvironment) {
		require.False(e.t, e.workloadOf(name).Held, "hook %s has not been started", name)
		e.workloadOf(name).Started = true
	}
}

func succeeds(name string) step {
	return together(containerStarts(name), func(e *fakeEnvironment) { e.workloadOf(name).Result = core.HookSucceeded })
}

func fails(name string) step {
	return together(containerStarts(name), func(e *fakeEnvironment) { e.workloadOf(name).Result = core.HookFailed })
}

// disappears removes a hook's workload, because it has finished terminating or because someone deleted it.
func disappears(name string) step {
	return func(e *fakeEnvironment) { e.remove(e.workloadOf(name).UID) }
}

func failsTemporarily(verb Verb) step {
	return func(e *fakeEnvironment) { e.outcomes[verb] = Outcome{Error: "connection refused"} }
}

func isRejected(verb Verb) step {
	return func(e *fakeEnvironment) { e.outcomes[verb] = Outcome{Error: "forbidden", Permanent: true} }
}

func apiRecovers(e *fakeEnvironment) { clear(e.outcomes) }

func cacheFreezes(e *fakeEnvironment) { e.staleCache = e.snapshot(e.isWatched) }

// What the syncer does.

// moveTo sets the stage of the sync, and opens the phase. With an empty phase, no phase is open.
func moveTo(stage core.SyncStage, phase core.HookPhase) step {
	return func(e *fakeEnvironment) {
		status := &e.release.Status
		status.LastAttempted.Stage, status.HookPhase = stage, nil
		if phase != "" {
			status.HookPhase = &core.OpenPhase{Sync: status.LastAttempted.Number, Phase: phase}
		}
	}
}

var (
	wavesBegin     = moveTo(core.StageApply, "")
	postSyncOpens  = moveTo(core.StagePostSync, core.PhasePostSync)
	syncFinishes   = moveTo(core.StageDone, "")
	preDeleteOpens = together(releaseIsDeleted, moveTo(core.StageDone, core.PhasePreDelete))
)

func becomesHealthy(e *fakeEnvironment) {
	meta.SetStatusCondition(&e.release.Status.Conditions, metav1.Condition{Type: core.ConditionHealthy, Status: metav1.ConditionTrue})
}

func newRenderArrives(e *fakeEnvironment) { e.release.Status.Render.Number++ }

func nextSyncBegins(e *fakeEnvironment) { e.beginSync(protocol.CurrentSync(e.release).Number + 1) }

// What a user does.

func releaseIsDeleted(e *fakeEnvironment) { e.release.DeletionTimestamp = &metav1.Time{Time: e.now} }

func suspend(e *fakeEnvironment) { e.release.Spec.Suspend = true }

func resume(e *fakeEnvironment) { e.release.Spec.Suspend = false }

func manualSyncing(e *fakeEnvironment) { e.release.Spec.SyncPolicy.Automatic = false }

func setPreSync(hooks ...core.LifecycleHookSpec) step {
	return func(e *fakeEnvironment) { e.release.Lifecycle.PreSync = hooks }
}

func addLabel(key string) step {
	return func(e *fakeEnvironment) { metav1.SetMetaDataLabel(&e.release.ObjectMeta, key, "true") }
}

func removeLabels(e *fakeEnvironment) { e.release.Labels = nil }

// request stores a request about an attempt of a preSync hook. Attempt 0 means a hook that has not started.
func request(action core.Action, name string, attempt int32) step {
	return func(e *fakeEnvironment) {
		status := &e.release.Status
		hook := core.HookReference{Phase: core.PhasePreSync, Name: name}
		run := core.RunReference{HookReference: hook, Sync: status.LastAttempted.Number, Attempt: attempt}
		status.Requests = append(status.Requests, core.Request{ID: int64(len(status.Requests) + 1), Action: action, User: "ada", Run: &run})
	}
}

func retry(name string, attempt int32) step { return request(core.ActionRetry, name, attempt) }

func skip(name string, attempt int32) step { return request(core.ActionSkip, name, attempt) }
