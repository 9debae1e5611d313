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

// lifecycleStrategy governs releases/lifecycle.
var lifecycleStrategy = fieldRules[core.Release]{
	name: "lifecycle",
	copy: func(to, from *core.Release) {
		old := *to
		to.Lifecycle = from.Lifecycle
		stampReconcile(to, &old)
	},
	validate:  validation.ValidateLifecycle,
	limitedAs: &releaseKind,
}

// stampReconcile wakes the executor if the lifecycle changed. Nobody owns the stamp, so a write that omits it keeps it:
// applying the same file twice must change nothing.
func stampReconcile(release, old *core.Release) {
	stamp := release.Annotations[core.AnnotationReconcileRequestedAt]
	switch {
	case !equality.Semantic.DeepEqual(release.Lifecycle, old.Lifecycle):
		stamp = time.Now().UTC().Format("2006-01-02T15:04:05.000000000Z07:00")
	case stamp == "":
		stamp = old.Annotations[core.AnnotationReconcileRequestedAt]
	}
	if stamp != "" {
		// The map may be the stored object's.
		release.Annotations = maps.Clone(release.Annotations)
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationReconcileRequestedAt, stamp)
	}
}

// lifecycleTable prints a row for each hook.
var lifecycleTable = table{
	columns: []metav1.TableColumnDefinition{
		{Name: "Phase", Type: "string", Description: "The hook's phase."},
		{Name: "Name", Type: "string", Description: "The hook's name."},
		{Name: "Type", Type: "string", Description: "The kind of its workload."},
		{Name: "Weight", Type: "integer", Description: "Lower weights finish first."},
		{Name: "State", Type: "string", Description: "How its run in the current sync stands."},
		{Name: "Age", Type: "string", Description: "The time since that run began."},
	},
	rows: func(obj runtime.Object) [][]any { return hookRows(obj.(*core.Release)) },
}

func hookRows(release *core.Release) [][]any {
	var rows [][]any
	for _, phase := range protocol.Phases {
		hooks := protocol.Hooks(&release.Lifecycle, phase)
		for _, hook := range hooks {
			state, age := "<none>", "<none>"
			if run, found := protocol.FindRun(release, core.HookReference{Phase: phase, Name: hook.Name}); found {
				state, age = string(run.State), runAge(run)
			}
			rows = append(rows, []any{string(phase), hook.Name, string(hook.Type), int64(hook.Weight), state, age})
		}
		// Hooks in the render, and removed ones that are still running, are known by their runs alone.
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
