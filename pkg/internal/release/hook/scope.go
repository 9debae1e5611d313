// Package hook decides which hooks run next, and builds their workloads. It does no I/O.
//
// A run goes through fixed steps, so that a crash between any two leaves no doubt about it: its workload is created
// inert, the workload's UID is stored, the workload is started, its result is stored, and only then is it cleaned up.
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

// Hook is a hook of the lifecycle or of the render, in one form.
type Hook struct {
	core.HookReference
	Source    core.HookSource
	Kind      string
	If        string
	RunAfter  core.RunAfter
	Weight    int32
	Timeout   *metav1.Duration
	OnFailure core.FailureAction

	cleanupAfter  []core.HookState
	deleteEarlier bool
	// One of these is set.
	spec     *core.LifecycleHookSpec
	rendered *manifest.Hook
}

// Scope is all that the hooks of one sync can see.
type Scope struct {
	release   *core.Release
	content   *revision.Content
	sync      core.SyncSummary
	variables map[string]any
}

// NewScope returns the scope of the sync that has this content. In a deletion, the content is that of the deployed sync.
func NewScope(release *core.Release, cluster *core.Cluster, content *revision.Content) *Scope {
	sync := protocol.CurrentSync(release)
	if content.Number > sync.Number {
		sync = content.Summary()
	}
	ofCluster := orEmpty(maps.Clone(cluster.Spec.Metadata))
	ofCluster["name"] = cluster.Name
	ofSync := map[string]any{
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
		ofSync["failure"] = map[string]string{"stage": string(failure.Stage), "message": failure.Message}
	}
	return &Scope{release: release, content: content, sync: sync, variables: map[string]any{
		"cluster": ofCluster,
		"sync":    ofSync,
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

// Hooks returns the hooks of a phase in the order in which they start, whatever their if says.
func (s *Scope) Hooks(phase core.HookPhase) []Hook {
	var hooks []Hook
	for i, rendered := range s.content.Render.Hooks {
		if rendered.RunsIn(phase, s.content.Kind) && protocol.RunsChartHooks(s.release, s.sync, phase) {
			hook := Hook{
				HookReference: core.HookReference{Phase: phase, Name: rendered.HookName}, Source: core.HookFromChart,
				Kind: rendered.Kind, Weight: rendered.Weight, OnFailure: core.FailureFail,
				cleanupAfter: rendered.CleanupAfter, rendered: &s.content.Render.Hooks[i],
			}
			// Argo CD waits for health. Helm does not, and some charts cannot become healthy before their hooks have run.
			if phase == core.PhasePostSync && (!rendered.Serial || rendered.AwaitsHealth) {
				hook.RunAfter = core.RunAfterHealthy
			}
			hooks = append(hooks, hook)
		}
	}
	specs := protocol.HooksOf(s.release, s.sync, phase)
	for i, spec := range specs {
		hooks = append(hooks, Hook{
			HookReference: core.HookReference{Phase: phase, Name: spec.Name}, Source: core.HookFromLifecycle,
			Kind: string(spec.Type), If: spec.If, RunAfter: spec.RunAfter, Weight: spec.Weight, Timeout: spec.Timeout,
			OnFailure: spec.OnFailure, cleanupAfter: cleanupStates[spec.Cleanup], deleteEarlier: spec.DeleteBeforeCreation,
			spec: &specs[i],
		})
	}
	slices.SortStableFunc(hooks, func(a, b Hook) int { return cmp.Compare(a.Weight, b.Weight) })
	return hooks
}

// Wanted evaluates the hook's if.
func (s *Scope) Wanted(hook Hook) (bool, error) {
	if hook.If == "" {
		return true, nil
	}
	return expr.Bool(hook.If, s.variables)
}

// Check compiles each if and each template, which admission does not.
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
