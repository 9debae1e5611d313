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

// HookFilter is what the user said of a hook. An empty field matches all.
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

// RunFilter is what the user said of a run. A zero field matches all.
type RunFilter struct {
	HookFilter
	Sync    int64
	Attempt int32
	// ReleaseUID picks among the Releases that have had the name. The default is the latest.
	ReleaseUID string
}

func (f RunFilter) matches(run core.RunReference) bool {
	return f.HookFilter.matches(run.HookReference) && (f.Sync == 0 || f.Sync == run.Sync) && (f.Attempt == 0 || f.Attempt == run.Attempt)
}

// chooseRun returns the latest run that matches, of runs that are in order. All that match must be of one hook.
func chooseRun(runs []knownRun, filter RunFilter) (knownRun, error) {
	var all, matching []core.RunReference
	var latest knownRun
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
		return knownRun{}, ambiguous(hooks)
	case len(all) == 0:
		return knownRun{}, errors.New("no run of any hook was found")
	default:
		var choices strings.Builder
		for _, run := range all {
			fmt.Fprintf(&choices, "\n  %s --sync %d --attempt %d", asArguments(run.HookReference), run.Sync, run.Attempt)
		}
		return knownRun{}, fmt.Errorf("no run fits; there are:%s", &choices)
	}
}

// chooseTarget returns the run that a retry or a skip means.
func chooseTarget(release *core.Release, action core.Action, filter HookFilter) (core.RunReference, error) {
	var all, possible, troubled []core.RunReference
	var refusals []string
	consider := func(ref core.RunReference, inTrouble bool) {
		all = append(all, ref)
		if !filter.matches(ref.HookReference) {
			return
		}
		if err := protocol.CheckHookAction(release, action, ref); err != nil {
			refusals = append(refusals, err.Error())
			return
		}
		possible = append(possible, ref)
		if inTrouble {
			troubled = append(troubled, ref)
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
	case len(possible) == 1:
		return possible[0], nil
	// Whoever names no hook means the one that is in the way, not those that succeeded before it or wait behind it.
	case len(troubled) == 1 && filter.Name == "":
		return troubled[0], nil
	case len(possible) > 1:
		return core.RunReference{}, ambiguous(hooksOf(possible))
	case len(refusals) > 0:
		return core.RunReference{}, fmt.Errorf("nothing to %s: %s", verb, strings.Join(slices.Compact(refusals), "; "))
	case len(all) == 0:
		return core.RunReference{}, fmt.Errorf("there is no %s to %s", filter, verb)
	default:
		return core.RunReference{}, fmt.Errorf("there is no %s to %s; the current sync has:%s", filter, verb, listHooks(hooksOf(all)))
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

func ambiguous(hooks []core.HookReference) error {
	return fmt.Errorf("several hooks fit; name one of:%s", listHooks(hooks))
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
