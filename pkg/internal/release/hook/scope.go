// Package hook decides which hooks of a Release run next, and builds their workloads. It does no I/O: Plan returns actions, and
// the executor carries them out.
//
// A hook is a Job, a Pod or another object that is created in a phase of a sync or a deletion, such as preSync. A run is one
// attempt of a hook, and its workload is the object that is created for it. Each run has an entry in the Release's
// status.lifecycle. The record of a run is its HookRun object. To withdraw a run is to cancel it before its containers start,
// which leaves neither an entry nor a record.
//
// Every run takes the same steps, so that the executor can always tell after a crash whether the hook has run:
//
//  1. The workload is created in a held state, in which it cannot start: a Job is suspended, and a Pod has a scheduling gate.
//  2. The workload's UID is stored in the run's entry.
//  3. The workload is started.
//  4. The result is stored in the run's entry.
//  5. The workload is cleaned up.
//
// In this package, a gated Pod is a Pod with that scheduling gate. This is unrelated to a gate, which is a hook that
// runs before all other hooks of its phase.
package hook

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// Hook is the common form of a hook from the Release's lifecycle, from a policy, or from the render, such as a Helm hook.
type Hook struct {
	core.HookReference
	Source    core.HookSource
	Kind      string
	If        string
	RunAfter  core.RunAfter
	Weight    int32
	Timeout   *metav1.Duration
	OnFailure core.FailureAction
	Gate      bool
	// RunAs is nil for a hook that runs in the target cluster.
	RunAs *core.RunAs

	cleanupAfter         []core.HookState
	deleteBeforeCreation bool
	// Exactly one of spec and rendered is set, depending on Source.
	spec     *core.LifecycleHookSpec
	rendered *manifest.Hook
	// ifError is set by the planner if the hook fails closed, and its "if" expression cannot be evaluated.
	ifError error
}

// Spec returns the hook's definition in a lifecycle. It returns nil for a hook from the render.
func (h *Hook) Spec() *core.LifecycleHookSpec {
	return h.spec
}

// FailsClosed reports whether an error in the hook's "if" expression fails the hook, instead of turning it off.
func (h *Hook) FailsClosed() bool {
	return h.Gate || h.Source == core.HookFromPolicy
}

// rank orders the hooks of a phase before their weights do: the gates of policies, the Release's gates, and then all other hooks.
func (h *Hook) rank() int {
	switch {
	case !h.Gate:
		return 2
	case h.Source == core.HookFromPolicy:
		return 0
	default:
		return 1
	}
}

func hookOf(spec core.LifecycleHookSpec, phase core.HookPhase, source core.HookSource, runAs *core.RunAs) Hook {
	return Hook{
		HookReference: core.HookReference{Phase: phase, Name: spec.Name}, Source: source,
		Kind: string(spec.Type), If: spec.If, RunAfter: spec.RunAfter, Weight: spec.Weight, Timeout: spec.Timeout,
		OnFailure: spec.OnFailure, Gate: spec.Gate, RunAs: runAs, cleanupAfter: cleanupStates[spec.Cleanup],
		deleteBeforeCreation: spec.DeleteBeforeCreation, spec: &spec,
	}
}

// Scope contains the hooks of one sync, and the variables that their "if" expressions and templates can use.
type Scope struct {
	release   *core.Release
	content   *revision.Content
	sync      core.SyncSummary
	variables map[string]any
}

// NewScope returns the scope of the sync that has the given content. While the Release is being deleted, pass the content of the
// sync that was last applied.
func NewScope(release *core.Release, cluster *core.Cluster, content *revision.Content) *Scope {
	sync := protocol.CurrentSync(release)
	if content.Number > sync.Number {
		sync = content.Summary()
	}
	clusterVariables := orEmpty(maps.Clone(cluster.Spec.Metadata))
	clusterVariables["name"] = cluster.Name
	syncVariables := map[string]any{
		"number":           sync.Number,
		"renderRef":        sync.RenderRef,
		"kind":             string(cmp.Or(sync.Kind, core.SyncInstall)),
		"revision":         sync.Revision,
		"previousRevision": content.PreviousRevision,
		"images":           orEmpty(content.Render.Images),
		"changed":          append([]string{}, content.Changed...),
	}
	if protocol.IsOpen(release, core.PhaseSyncFailed) && release.Status.LastAttempted.Failure != nil {
		failure := release.Status.LastAttempted.Failure
		syncVariables["failure"] = map[string]string{"stage": string(failure.Stage), "message": failure.Message}
	}
	return &Scope{release: release, content: content, sync: sync, variables: map[string]any{
		"cluster": clusterVariables,
		"sync":    syncVariables,
		"release": map[string]any{
			"name": release.Name, "namespace": release.Namespace,
			"labels": orEmpty(release.Labels), "annotations": orEmpty(release.Annotations),
		},
	}}
}

func orEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}

var cleanupStates = map[core.CleanupPolicy][]core.HookState{
	core.CleanupOnSuccess:    {core.HookSucceeded},
	core.CleanupOnCompletion: {core.HookSucceeded, core.HookFailed},
}

// Hooks returns the hooks of a phase in the order in which they start. It does not evaluate their "if" expressions.
func (s *Scope) Hooks(phase core.HookPhase) []Hook {
	if phase == core.PhaseTest {
		return s.tests()
	}
	var hooks []Hook
	// The rendered hooks come last, so that a hook with onFailure: Fail precedes the rendered hooks with the same weight.
	for _, ofPolicy := range protocol.PolicyHooks(s.release, s.sync, phase) {
		hooks = append(hooks, hookOf(ofPolicy.LifecycleHookSpec, phase, core.HookFromPolicy, ofPolicy.RunAs))
	}
	ofPolicies := hooks
	for _, spec := range protocol.HooksOf(s.release, s.sync, phase) {
		hooks = append(hooks, hookOf(spec, phase, core.HookFromLifecycle, nil))
	}
	helm := helmSettings(s.release)
	for i, rendered := range s.content.Render.Hooks {
		if rendered.RunsIn(phase, s.content.Kind) && protocol.RunsChartHooks(s.release, s.sync, phase) {
			hook := Hook{
				HookReference: core.HookReference{Phase: phase, Name: rendered.HookName}, Source: core.HookFromChart,
				Kind: rendered.Kind, Weight: rendered.Weight, Timeout: helm.HookTimeout, OnFailure: core.FailureFail,
				cleanupAfter: rendered.CleanupAfter, rendered: &s.content.Render.Hooks[i],
			}
			// A rendered object of the kind Policy must not take the place of a policy's hook.
			if slices.ContainsFunc(ofPolicies, func(other Hook) bool { return other.Name == hook.Name }) {
				hook.Name = "chart/" + hook.Name
			}
			// The health deadline does not apply to a Workflow, because a timeout would interrupt its work.
			if hook.isAwaited() && !rendered.Is(manifest.Workflow) {
				hook.Timeout = cmp.Or(hook.Timeout, s.release.Spec.HealthAssessment.Deadline)
			}
			// Argo CD runs PostSync hooks only when the objects are healthy. By default Helm does not wait, and some charts
			// cannot become healthy until their hooks have run.
			if phase == core.PhasePostSync && (!rendered.Serial || rendered.AwaitsHealth || helm.WaitBeforePostHooks) {
				hook.RunAfter = core.RunAfterHealthy
			}
			hooks = append(hooks, hook)
		}
	}
	slices.SortStableFunc(hooks, func(a, b Hook) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Weight, b.Weight)) })
	return hooks
}

// EvaluateIf evaluates the hook's "if" expression. It returns true for a hook that has none.
func (s *Scope) EvaluateIf(hook Hook) (bool, error) {
	if hook.If == "" {
		return true, nil
	}
	return expr.Bool(hook.If, s.variables)
}

// Check compiles the "if" expression and the templates of every hook, and returns the errors. The API server does
// not compile them.
func Check(hooks *core.ReleaseLifecycle) field.ErrorList {
	var errs field.ErrorList
	for _, phase := range protocol.Phases {
		for i, spec := range protocol.Hooks(hooks, phase) {
			at := field.NewPath("lifecycle", protocol.FieldName(phase)).Index(i)
			if spec.If != "" {
				if err := expr.CheckBool(spec.If, "cluster", "release", "sync"); err != nil {
					errs = append(errs, field.Invalid(at.Child("if"), spec.If, err.Error()))
				}
			}
			if spec.JobTemplate != nil {
				errs = append(errs, expr.CheckAll(spec.JobTemplate, at.Child("jobTemplate"))...)
			}
			if spec.PodTemplate != nil {
				errs = append(errs, expr.CheckAll(spec.PodTemplate, at.Child("podTemplate"))...)
			}
		}
	}
	return errs
}
