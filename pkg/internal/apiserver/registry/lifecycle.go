package registry

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// lifecycleStrategy contains the rules for writes to releases/lifecycle.
var lifecycleStrategy = fieldRules[core.Release]{
	name: "lifecycle",
	copy: func(to, from *core.Release) {
		old := *to
		to.Lifecycle = from.Lifecycle
		updateReconcileAnnotation(to, &old)
	},
	validate:      validation.ValidateLifecycle,
	sizeLimitKind: &releaseKind,
}

// updateReconcileAnnotation sets the reconcile-requested-at annotation to the current time if the lifecycle changed, which makes
// the executor reconcile the Release. No field manager owns the annotation, so a write that omits it keeps the stored value.
// Otherwise applying the same file twice would change the Release.
func updateReconcileAnnotation(release, old *core.Release) {
	timestamp := release.Annotations[core.AnnotationReconcileRequestedAt]
	switch {
	case !equality.Semantic.DeepEqual(release.Lifecycle, old.Lifecycle):
		timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000000000Z07:00")
	case timestamp == "":
		timestamp = old.Annotations[core.AnnotationReconcileRequestedAt]
	}
	if timestamp != "" {
		// The map may be shared with the stored object.
		release.Annotations = maps.Clone(release.Annotations)
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationReconcileRequestedAt, timestamp)
	}
}

// lifecycleTable prints a row for each hook.
var lifecycleTable = table{
	columns: []metav1.TableColumnDefinition{
		{Name: "Phase", Type: "string", Description: "The hook's phase."},
		{Name: "Name", Type: "string", Description: "The hook's name."},
		{Name: "Type", Type: "string", Description: "The kind of the hook's workload."},
		{Name: "Weight", Type: "integer", Description: "Hooks with a lower weight finish first."},
		{Name: "State", Type: "string", Description: "The state of the hook's run in the current sync."},
		{Name: "Age", Type: "string", Description: "The time since the run started."},
	},
	rows: func(obj runtime.Object) [][]any { return hookRows(obj.(*core.Release)) },
}

func hookRows(release *core.Release) [][]any {
	var rows [][]any
	for _, phase := range protocol.RunPhases {
		hooks := protocol.Hooks(&release.Lifecycle, phase)
		for _, hook := range hooks {
			state, age := "<none>", "<none>"
			if run, found := protocol.FindRun(release, core.HookReference{Phase: phase, Name: hook.Name}); found {
				state, age = string(run.State), runAge(run)
			}
			rows = append(rows, []any{string(phase), hook.Name, string(hook.Type), int64(hook.Weight), state, age})
		}
		// Some hooks have a run but are not in the lifecycle: hooks from the render or a policy, and hooks that were removed while running.
		for _, run := range protocol.CurrentRuns(release) {
			if run.Phase == phase && !slices.ContainsFunc(hooks, func(hook core.LifecycleHookSpec) bool { return hook.Name == run.Name }) {
				rows = append(rows, []any{string(phase), run.Name, run.Kind, int64(run.Weight), string(run.State), runAge(run)})
			}
		}
	}
	return rows
}

func runAge(run protocol.Run) string {
	if run.StartedAt == nil {
		return "<none>"
	}
	return metatable.ConvertToHumanReadableDateType(*run.StartedAt)
}
