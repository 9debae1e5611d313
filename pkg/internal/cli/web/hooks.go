package web

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/overview"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// hooksView is everything that decides whether a sync may begin and go on.
type hooksView struct {
	IsLoading bool
	Title     string
	Hooks     []plannedHook
	Policies  []policyRow
	Windows   []windowRow
	// Closure is nil if the windows allow a sync now.
	Closure *window.Closure
	Opens   *metav1.Time
	// WindowsAreKnown is false if a policy could not be read.
	WindowsAreKnown bool
	Dependencies    []dependencyRow
	WaveStrategy    *core.WaveStrategy
}

type plannedHook struct {
	hookplan.PlannedHook
	PhaseName string
}

type policyRow struct {
	Name, Adds string
	Problem    *problem
}

type windowRow struct {
	core.SyncWindow
	// Policy is empty for a window of the Release itself.
	Policy string
}

type dependencyRow struct {
	Namespace, Name string
	Badge           badge
	Cause           string
}

func hooksTab(r *request, release *core.Release) (any, error) {
	if r.isFirstVersion() {
		return hooksView{IsLoading: true}, nil
	}
	result := hooksView{WindowsAreKnown: true, WaveStrategy: release.Spec.SyncPolicy.WaveStrategy}
	title, planned := r.client.PlanHooks(r.ctx, release)
	result.Title = title
	for _, hook := range planned {
		result.Hooks = append(result.Hooks, plannedHook{hook, protocol.FieldName(hook.Phase)})
	}

	var lists []window.List
	if own := release.Spec.SyncPolicy.Windows; own != nil {
		lists = append(lists, window.List{Windows: *own})
	}
	for _, name := range release.Status.Policies {
		policy, err := r.client.Policies.Get(r.ctx, name, metav1.GetOptions{})
		row := policyRow{Name: name, Problem: problemOf(err)}
		if err == nil {
			hooks := 0
			for _, phase := range protocol.Phases {
				hooks += len(protocol.Hooks(&policy.Spec.Lifecycle, phase))
			}
			row.Adds = fmt.Sprintf("Adds %s and %s.", text.Count(hooks, "hook"), text.Count(len(policy.Spec.Windows), "window"))
			lists = append(lists, window.List{Policy: name, Windows: policy.Spec.Windows})
		}
		result.Policies, result.WindowsAreKnown = append(result.Policies, row), result.WindowsAreKnown && err == nil
	}
	for _, list := range lists {
		for _, each := range list.Windows {
			result.Windows = append(result.Windows, windowRow{each, list.Policy})
		}
	}
	if result.Closure = window.Check(lists, time.Now()); result.Closure != nil && !result.Closure.Opens.IsZero() {
		result.Opens = &metav1.Time{Time: result.Closure.Opens}
	}
	result.Dependencies = r.dependenciesOf(release)
	return result, nil
}

func (r *request) dependenciesOf(release *core.Release) (rows []dependencyRow) {
	for _, key := range dependency.Keys(release) {
		row := dependencyRow{Namespace: key.Namespace, Name: key.Name, Badge: badgeOf("Unknown")}
		if other, err := r.client.Convoy.Releases(key.Namespace).Get(r.ctx, key.Name, metav1.GetOptions{}); err != nil {
			row.Cause = problemOf(err).Detail
		} else {
			entry := overview.EntryOf(other)
			row.Badge, row.Cause = releaseBadge(entry), entry.Cause
		}
		rows = append(rows, row)
	}
	return rows
}
