package hook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// retryInterval is the delay before a failed action is tried again. It is also how often the executor reads an
// object that no watch covers.
const retryInterval = time.Second

// Input contains everything that Plan reads.
type Input struct {
	Now     time.Time
	Release *core.Release
	Cluster *core.Cluster
	Content *revision.Content
	// Unavailable, if set, says why Cluster or Content is empty. In that case no "if" expression is evaluated, and
	// no run can start.
	Unavailable string
	// Workloads are the Jobs and Pods of the Release's hooks. They come from watches, so they may be stale.
	Workloads []*Workload
	// TerminatingPVCs are the PVCs that have a deletion timestamp.
	TerminatingPVCs sets.Set[types.NamespacedName]
	// Outcomes are the results of the actions that this reconcile has already carried out.
	Outcomes map[Step]Outcome
	// IfCache is optional.
	IfCache *IfCache
}

// NeedsManifests reports whether Input.Content must contain the complete manifests of the ReleaseRevision, to create a rendered
// hook or the dependencies of a preSync hook. Otherwise its outline is enough. After the sync is done, the manifests are needed
// only for a retry, the replacement of a withdrawn run, a test or a deletion, because the dependencies of a hook that is added later
// have already been applied.
func NeedsManifests(release *core.Release) bool {
	isChartHookAtWork := func(run protocol.Run) bool {
		return run.Source == core.HookFromChart && (!run.Finished() || run.RetryRequested())
	}
	return !protocol.Reached(release, core.StageDone) || release.DeletionTimestamp != nil || protocol.TestsAreRunning(release) ||
		len(protocol.PendingHookActions(release)) > 0 || slices.ContainsFunc(protocol.CurrentRuns(release), isChartHookAtWork) ||
		len(release.Status.RetiredRuns) > 0
}

// Decision is the result of Plan: the status to store, and the actions to carry out.
type Decision struct {
	Status  core.ReleaseStatus
	Actions []Action
	// RequeueAt is when to reconcile again even if nothing changes. The zero time means that no requeue is needed.
	RequeueAt time.Time
}

// Plan decides what the executor does next for a Release. Plan has no side effects on the Release or the cluster, and is called
// again after its actions have been carried out.
func Plan(input Input) Decision {
	if until := waitForReservationUntil(input.Release); input.Now.Before(until) {
		return Decision{Status: input.Release.Status, RequeueAt: until}
	}
	p := newPlanner(input)
	p.resolvePendingDeletions()
	p.handleRequests()
	for _, run := range p.runs() {
		p.copyHookSettings(run)
		if !run.Finished() {
			p.reconcileRun(run)
		}
	}
	if len(p.canceledWithdrawals) > 0 {
		return p.storeCancellations()
	}
	for _, run := range p.runs() {
		if run.Finished() {
			p.finalizeRun(run)
		}
	}
	for _, phase := range protocol.RunPhases {
		p.startDueHooks(phase)
	}
	p.collectGarbage()
	return Decision{Status: p.buildStatus(), Actions: p.actions, RequeueAt: p.requeueAt}
}

type planner struct {
	Input
	scope *Scope
	sync  core.SyncSummary
	// hooks contains the hooks of each phase in the order in which they start. defined indexes the same hooks by phase and name.
	hooks   map[core.HookPhase][]Hook
	defined map[core.HookReference]*Hook
	// disabled contains the hooks whose "if" expression is false, or has an error and does not fail closed.
	disabled sets.Set[core.HookReference]

	// The remaining fields are the decision that is being built.
	entries   map[core.HookReference]protocol.Run
	retired   []core.RunReference
	pending   []core.HookReference
	deletions core.HookDeletions
	tests     *core.TestStatus
	actions   []Action
	requeueAt time.Time
	// warnings say why a hook does not run, if the hook has no entry that could say it.
	warnings []string
	// canceledWithdrawals contains the hooks whose runs have started during their withdrawal.
	canceledWithdrawals []core.HookReference
	// withdrawnLate contains the hooks whose latest attempt was withdrawn after the sync had left their phase.
	withdrawnLate []core.HookReference
}

func newPlanner(input Input) *planner {
	p := &planner{
		Input: input, scope: NewScope(input.Release, input.Cluster, input.Content), sync: protocol.CurrentSync(input.Release),
		hooks: map[core.HookPhase][]Hook{}, defined: map[core.HookReference]*Hook{}, disabled: sets.New[core.HookReference](),
		entries: map[core.HookReference]protocol.Run{}, tests: testsOfCurrentSync(input.Release),
	}
	for run := range protocol.Runs(input.Release) {
		p.entries[run.Hook()] = protocol.Run{Phase: run.Phase, LifecycleHookStatus: run.DeepCopy()}
	}
	p.retired = slices.DeleteFunc(slices.Clone(input.Release.Status.RetiredRuns), func(run core.RunReference) bool { return run.Sync != p.sync.Number })
	p.withdrawnLate = p.storedLateWithdrawals()
	evaluator := &ifEvaluator{scope: p.scope, cache: cmp.Or(input.IfCache, &IfCache{})}
	for _, phase := range protocol.RunPhases {
		p.hooks[phase] = p.scope.Hooks(phase)
	}
	// The hooks of policies come first, so that the Release's own expressions cannot use up the cost limit that they share.
	for _, ofPolicy := range []bool{true, false} {
		for _, phase := range protocol.RunPhases {
			for i := range p.hooks[phase] {
				if hook := &p.hooks[phase][i]; (hook.Source == core.HookFromPolicy) == ofPolicy {
					p.addHook(hook, evaluator)
				}
			}
		}
	}
	return p
}

func (p *planner) addHook(hook *Hook, evaluator *ifEvaluator) {
	p.defined[hook.HookReference] = hook
	if !p.isActivePhase(hook.Phase) || p.Unavailable != "" {
		return
	}
	switch enabled, err := evaluator.evaluate(hook.If); {
	case err != nil && hook.FailsClosed():
		hook.ifError = fmt.Errorf(`its "if" expression has an error: %w`, err)
	case err != nil:
		p.warnings = append(p.warnings, protocol.Describe(hook.HookReference)+brokenIfWarning+err.Error())
		p.disabled.Insert(hook.HookReference)
	case !enabled:
		p.disabled.Insert(hook.HookReference)
	}
}

// isActivePhase reports whether hooks of the phase can still run in the current sync. preSync and postSync are active from the
// first sync until the Release is deleted. Any other phase is active only while it is open.
func (p *planner) isActivePhase(phase core.HookPhase) bool {
	if phase == core.PhasePreSync || phase == core.PhasePostSync {
		return p.sync.Number > 0 && p.Release.DeletionTimestamp == nil
	}
	return p.isOpen(phase)
}

// isOpen reports whether the syncer has opened a phase or, for the phase Test, whether a user has.
func (p *planner) isOpen(phase core.HookPhase) bool {
	return protocol.IsOpen(p.Release, phase) || phase == core.PhaseTest && p.testsAreRunning()
}

// enabledHook returns the hook, or nil if the hook is not defined or its "if" expression disables it.
func (p *planner) enabledHook(ref core.HookReference) *Hook {
	if p.disabled.Has(ref) {
		return nil
	}
	return p.defined[ref]
}

// runs returns the entries in the order in which the status lists them.
func (p *planner) runs() []protocol.Run {
	runs := make([]protocol.Run, 0, len(p.entries))
	for _, run := range p.entries {
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b protocol.Run) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return runs
}

// copyHookSettings copies the hook's current weight, timeout, cleanup policy and onFailure to its run, so that an
// edit applies at once.
func (p *planner) copyHookSettings(run protocol.Run) {
	hook := p.defined[run.Hook()]
	if hook == nil || run.Sync != p.sync.Number {
		// A deletion has the hooks of the last applied render, but it also waits for the running hooks of a later render.
		if run.Source == core.HookFromChart && !run.Finished() {
			run.Timeout = cmp.Or(helmSettings(p.Release).HookTimeout, run.Timeout)
		}
		return
	}
	run.Weight, run.Timeout, run.CleanupAfter = hook.Weight, hook.Timeout, hook.cleanupAfter
	if run.FollowUpAction = ""; run.Failed() {
		run.FollowUpAction = hook.OnFailure
	}
}

// retire removes a run's entry from the status. The attempt number is remembered until the sync ends, so that the hook's next run
// gets a new number, and therefore a new workload name.
func (p *planner) retire(run protocol.Run) {
	delete(p.entries, run.Hook())
	if run.Sync != p.sync.Number {
		return
	}
	p.retired = append(slices.DeleteFunc(p.retired, func(old core.RunReference) bool { return old.HookReference == run.Hook() }), run.Reference())
	if !run.Finished() && p.syncIsPast(run.Phase) {
		p.withdrawnLate = append(p.withdrawnLate, run.Hook())
	}
}

// requestAction returns the action's outcome and true if this reconcile has already carried out the action. Otherwise it adds the
// action to the decision and returns false, and the outcome is available to the next call of Plan.
func (p *planner) requestAction(action Action) (outcome Outcome, done bool) {
	outcome, done = p.Outcomes[action.Step]
	if !done && !slices.ContainsFunc(p.actions, func(requested Action) bool { return requested.Step == action.Step }) {
		p.actions = append(p.actions, action)
	}
	// A failed Record action has its own backoff, in completeRecord.
	if outcome.Error != "" && !outcome.Permanent && action.Verb != Record {
		p.scheduleRequeue(p.Now.Add(retryInterval))
	}
	return outcome, done
}

// scheduleRequeue asks for another reconcile no later than the given time.
func (p *planner) scheduleRequeue(when time.Time) {
	if p.requeueAt.IsZero() || when.Before(p.requeueAt) {
		p.requeueAt = when
	}
}

// now returns the current time truncated to seconds, which is the precision of a stored timestamp.
func (p *planner) now() *metav1.Time {
	return &metav1.Time{Time: p.Now.Truncate(time.Second)}
}

// buildStatus returns the Release's status with new values in the fields that the executor owns.
func (p *planner) buildStatus() core.ReleaseStatus {
	status := p.Release.Status
	status.Lifecycle = core.LifecycleStatus{}
	for _, run := range p.runs() {
		run.Message = text.Truncate(run.Message)
		entries := protocol.Entries(&status.Lifecycle, run.Phase)
		*entries = append(*entries, *run.LifecycleHookStatus)
	}
	status.RetiredRuns, status.HookDeletions = p.retired, p.deletionsStatus()
	status.HookVerdict, status.Tests = p.verdict(), p.testStatus()
	status.LastHandledReconcileAt = cmp.Or(p.Release.Annotations[core.AnnotationReconcileRequestedAt], status.LastHandledReconcileAt)
	for _, request := range protocol.PendingHookActions(p.Release) {
		status.LastHandledHookAction = request.ID
	}
	return status
}

// actionOn returns an action on a run's workload.
func actionOn(verb Verb, run protocol.Run) Action {
	return Action{Step: Step{Verb: verb, Ref: run.Workload(), UID: run.ResourceUID}, RunAs: run.Account()}
}

// action returns an action on the object.
func (w *Workload) action(verb Verb) Action {
	return Action{Step: Step{Verb: verb, Ref: w.Ref, UID: w.UID}, RunAs: w.RunAs}
}
