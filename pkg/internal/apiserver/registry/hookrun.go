package registry

import (
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var hookRunKind = kind[core.HookRun]{
	resource: core.SchemeGroupVersion.WithResource("hookruns"),
	list:     &core.HookRunList{},
	desired:  func(run *core.HookRun) any { return run.Spec },
	validate: validation.ValidateHookRun,
	columns: []column[core.HookRun]{
		{name: "Release", description: "The Release that the hook belongs to.", cell: func(run *core.HookRun) string { return run.Spec.ReleaseName }},
		{name: "Phase", description: "The hook's phase.", cell: func(run *core.HookRun) string { return string(run.Spec.Run.Phase) }},
		{name: "Hook", description: "The hook's name.", cell: func(run *core.HookRun) string { return run.Spec.Run.Name }},
		{name: "Sync", description: "The number of the sync.", cell: func(run *core.HookRun) string { return fmt.Sprint(run.Spec.Run.Sync) }},
		{name: "Attempt", description: "The number of this attempt of the hook within the sync.", cell: func(run *core.HookRun) string { return fmt.Sprint(run.Spec.Run.Attempt) }},
		{name: "State", description: "How the run ended.", cell: func(run *core.HookRun) string { return string(run.Spec.State) }},
		{name: "Exit", description: "The exit code.", cell: func(run *core.HookRun) string { return numberCell(run.Spec.ExitCode) }},
		{name: "Pods", description: "How many Pods started.", wide: true, cell: func(run *core.HookRun) string { return numberCell(run.Spec.Pods) }},
		{name: "Message", description: "Why the run failed.", wide: true, cell: func(run *core.HookRun) string { return run.Spec.Message }},
	},
}

func numberCell(number *int32) string {
	if number == nil {
		return "<none>"
	}
	return fmt.Sprint(*number)
}
