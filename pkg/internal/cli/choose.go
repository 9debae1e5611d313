package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// HookFilter selects hooks by the arguments and flags of a command. An empty field matches every hook.
type HookFilter struct {
	Name  string
	Phase core.HookPhase
}

func (f HookFilter) matches(hook core.HookReference) bool {
	return (f.Name == "" || f.Name == hook.Name) && (f.Phase == "" || f.Phase == hook.Phase)
}

func (f HookFilter) String() string {
	described := "hook"
	if f.Phase != "" {
		described = protocol.FieldName(f.Phase) + " hook"
	}
	if f.Name != "" {
		described += fmt.Sprintf(" %q", f.Name)
	}
	return described
}

// RunFilter selects runs by the arguments and flags of a command. A field with the zero value matches every run.
type RunFilter struct {
	HookFilter
	Sync    int64
	Attempt int32
	// ReleaseUID selects one of the Releases that have had the same name. The default is the latest Release.
	ReleaseUID string
}

func (f RunFilter) matches(run core.RunReference) bool {
	return f.HookFilter.matches(run.HookReference) && (f.Sync == 0 || f.Sync == run.Sync) && (f.Attempt == 0 || f.Attempt == run.Attempt)
}

// chooseRun returns the latest run that matches the filter. The runs must be sorted oldest first. It returns an error if the
// matching runs belong to more than one hook.
func chooseRun(runs []runInfo, filter RunFilter) (runInfo, error) {
	var all, matching []core.RunReference
	var latest runInfo
	for _, run := range runs {
		all = append(all, run.Run)
		if filter.matches(run.Run) {
			matching, latest = append(matching, run.Run), run
		}
	}
	switch hooks := hooksOf(matching); {
	case len(hooks) == 1:
		return latest, nil
	case len(hooks) > 1:
		return runInfo{}, ambiguousHookError(hooks)
	case len(all) == 0:
		return runInfo{}, errors.New("no hook runs were found for this Release")
	default:
		var choices strings.Builder
		for _, run := range all {
			fmt.Fprintf(&choices, "\n  %s --sync %d --attempt %d", asArguments(run.HookReference), run.Sync, run.Attempt)
		}
		return runInfo{}, fmt.Errorf("no hook run matches the arguments; select one of these runs:%s", &choices)
	}
}

// chooseTarget returns the run that a retry or a skip applies to.
func chooseTarget(release *core.Release, action core.Action, filter HookFilter) (core.RunReference, error) {
	var all, eligible, failedOrRunning []core.RunReference
	var rejections []string
	consider := func(ref core.RunReference, isFailedOrRunning bool) {
		all = append(all, ref)
		if !filter.matches(ref.HookReference) {
			return
		}
		if err := protocol.CheckHookAction(release, action, ref); err != nil {
			rejections = append(rejections, err.Error())
			return
		}
		eligible = append(eligible, ref)
		if isFailedOrRunning {
			failedOrRunning = append(failedOrRunning, ref)
		}
	}
	for _, run := range protocol.CurrentRuns(release) {
		consider(run.Reference(), run.Failed() || !run.Finished())
	}
	for _, hook := range timeline.PendingHooks(release) {
		if _, found := protocol.FindRun(release, hook); !found && action == core.ActionSkip {
			consider(core.RunReference{HookReference: hook, Sync: protocol.CurrentSync(release).Number}, false)
		}
	}

	verb := strings.ToLower(string(action))
	switch {
	case len(eligible) == 1:
		return eligible[0], nil
	// If the user names no hook, choose the only hook that has failed or is running. Ignore the hooks that succeeded before that
	// hook and the hooks that are waiting for it.
	case len(failedOrRunning) == 1 && filter.Name == "":
		return failedOrRunning[0], nil
	case len(eligible) > 1:
		return core.RunReference{}, ambiguousHookError(hooksOf(eligible))
	case len(rejections) > 0:
		return core.RunReference{}, fmt.Errorf("nothing to %s: %s", verb, strings.Join(slices.Compact(rejections), "; "))
	case len(all) == 0:
		return core.RunReference{}, fmt.Errorf("there is no %s to %s", filter, verb)
	default:
		return core.RunReference{}, fmt.Errorf("there is no %s to %s; the current sync has these hooks:%s", filter, verb, listHooks(hooksOf(all)))
	}
}

func hooksOf(runs []core.RunReference) []core.HookReference {
	var hooks []core.HookReference
	for _, run := range runs {
		if !slices.Contains(hooks, run.HookReference) {
			hooks = append(hooks, run.HookReference)
		}
	}
	return hooks
}

func ambiguousHookError(hooks []core.HookReference) error {
	return fmt.Errorf("more than one hook matches; specify one of these hooks:%s", listHooks(hooks))
}

func listHooks(hooks []core.HookReference) string {
	var list strings.Builder
	for _, hook := range hooks {
		list.WriteString("\n  " + asArguments(hook))
	}
	return list.String()
}

func asArguments(hook core.HookReference) string {
	return terminal.Printable(hook.Name) + " --phase " + protocol.FieldName(hook.Phase)
}
