package hook

import (
	"cmp"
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

// retryPause spaces the tries of an action that failed, and the looks at what no watch reports.
const retryPause = time.Second

// Input is all that a plan is made from.
type Input struct {
	Now     time.Time
	Release *core.Release
	Cluster *core.Cluster
	Content *revision.Content
	// Unavailable says why Cluster or Content is a mere blank. No if is evaluated then, and no run can start.
	Unavailable string
	// Workloads are the Release's Jobs and Pods, as far as the watches know.
	Workloads []*Workload
	// DeletedClaims are claims that are being deleted.
	DeletedClaims sets.Set[types.NamespacedName]
	// Outcomes are those of the actions of this pass so far.
	Outcomes map[Step]Outcome
	// Ifs may be nil.
	Ifs *IfCache
}

// Decision is the next status, and what to do.
type Decision struct {
	Status  core.ReleaseStatus
	Actions []Action
	// NextLook is when to plan again although nothing has changed, or the zero time.
	NextLook time.Time
}

// Plan decides the executor's next move for a Release.
func Plan(input Input) Decision {
	p := newPlanner(input)
	p.settleDeletions()
	p.takeRequests()
	for _, run := range p.runs() {
		p.refresh(run)
		if !run.Finished() {
			p.follow(run)
		}
	}
	for _, run := range p.runs() {
		if run.Finished() {
			p.settle(run)
		}
	}
	for _, phase := range protocol.Phases {
		p.launch(phase)
	}
	p.tidy()
	return Decision{Status: p.conclude(), Actions: p.actions, NextLook: p.nextLook}
}

type planner struct {
	Input
	scope *Scope
	sync  core.SyncSummary
	// hooks holds the hooks of each phase in order, and defined the same by name.
	hooks   map[core.HookPhase][]Hook
	defined map[core.HookReference]*Hook
	// unwanted are the hooks whose if is false or broken; broken says why of the latter.
	unwanted sets.Set[core.HookReference]
	broken   []string

	entries   map[core.HookReference]protocol.Run
	retired   []core.RunReference
	pending   []core.HookReference
	deletions core.HookDeletions
	actions   []Action
	nextLook  time.Time
}

func newPlanner(input Input) *planner {
	p := &planner{
		Input: input, scope: NewScope(input.Release, input.Cluster, input.Content), sync: protocol.CurrentSync(input.Release),
		hooks: map[core.HookPhase][]Hook{}, defined: map[core.HookReference]*Hook{}, unwanted: sets.New[core.HookReference](),
		entries: map[core.HookReference]protocol.Run{},
	}
	for run := range protocol.Runs(input.Release) {
		p.entries[run.Hook()] = protocol.Run{Phase: run.Phase, LifecycleHookStatus: run.DeepCopy()}
	}
	p.retired = slices.DeleteFunc(slices.Clone(input.Release.Status.RetiredRuns), func(run core.RunReference) bool { return run.Sync != p.sync.Number })
	ifs := &ifEvaluator{scope: p.scope, cache: cmp.Or(input.Ifs, &IfCache{})}
	for _, phase := range protocol.Phases {
		p.hooks[phase] = p.scope.Hooks(phase)
		for i := range p.hooks[phase] {
			p.define(&p.hooks[phase][i], ifs)
		}
	}
	return p
}

func (p *planner) define(hook *Hook, ifs *ifEvaluator) {
	p.defined[hook.HookReference] = hook
	if !p.isAhead(hook.Phase) || p.Unavailable != "" {
		return
	}
	wanted, err := ifs.evaluate(hook.If)
	if err != nil {
		p.broken = append(p.broken, "the if of "+protocol.Describe(hook.HookReference)+" is broken, so it does not run: "+err.Error())
	}
	if !wanted || err != nil {
		p.unwanted.Insert(hook.HookReference)
	}
}

// isAhead is true of a phase in which hooks of this sync may yet run.
func (p *planner) isAhead(phase core.HookPhase) bool {
	if phase == core.PhasePreSync || phase == core.PhasePostSync {
		return p.sync.Number > 0 && p.Release.DeletionTimestamp == nil
	}
	return protocol.IsOpen(p.Release, phase)
}

// wanted returns a hook if it is defined and its if allows it, and else nil.
func (p *planner) wanted(ref core.HookReference) *Hook {
	if p.unwanted.Has(ref) {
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

// refresh gives a run the settings that its hook has now.
func (p *planner) refresh(run protocol.Run) {
	hook := p.defined[run.Hook()]
	if hook == nil || run.Sync != p.sync.Number {
		return
	}
	run.Weight, run.Timeout, run.CleanupAfter = hook.Weight, hook.Timeout, hook.cleanupAfter
	if run.FollowUpAction = ""; run.Failed() {
		run.FollowUpAction = hook.OnFailure
	}
}

// retire drops an entry, and remembers its attempt for as long as the sync lasts.
func (p *planner) retire(run protocol.Run) {
	delete(p.entries, run.Hook())
	if run.Sync == p.sync.Number {
		p.retired = append(slices.DeleteFunc(p.retired, func(old core.RunReference) bool { return old.HookReference == run.Hook() }), run.Reference())
	}
}

// try returns the outcome of an action if this pass has carried it out, and else asks for it.
func (p *planner) try(action Action) (outcome Outcome, done bool) {
	outcome, done = p.Outcomes[action.Step]
	if !done && !slices.ContainsFunc(p.actions, func(asked Action) bool { return asked.Step == action.Step }) {
		p.actions = append(p.actions, action)
	}
	// A record has a back-off of its own.
	if outcome.Problem != "" && !outcome.Refused && action.Verb != Record {
		p.lookAt(p.Now.Add(retryPause))
	}
	return outcome, done
}

func (p *planner) lookAt(when time.Time) {
	if p.nextLook.IsZero() || when.Before(p.nextLook) {
		p.nextLook = when
	}
}

// now is the time as a status stores it.
func (p *planner) now() *metav1.Time {
	return &metav1.Time{Time: p.Now.Truncate(time.Second)}
}

// conclude writes the executor's fields of the status.
func (p *planner) conclude() core.ReleaseStatus {
	status := p.Release.Status
	status.Lifecycle = core.LifecycleStatus{}
	for _, run := range p.runs() {
		run.Message = text.Clip(run.Message)
		entries := protocol.Entries(&status.Lifecycle, run.Phase)
		*entries = append(*entries, *run.LifecycleHookStatus)
	}
	status.RetiredRuns, status.HookDeletions = p.retired, p.deletionsStatus()
	status.HookVerdict = p.verdict()
	status.LastHandledReconcileAt = cmp.Or(p.Release.Annotations[core.AnnotationReconcileRequestedAt], status.LastHandledReconcileAt)
	for _, request := range protocol.PendingHookActions(p.Release) {
		status.LastHandledHookAction = request.ID
	}
	return status
}

// on returns an action on a run's workload.
func on(verb Verb, run protocol.Run) Action {
	return Action{Step: Step{Verb: verb, Ref: run.Workload(), UID: run.ResourceUID}}
}
