// Package dependency decides whether the next sync of a Release has to wait for other Releases.
package dependency

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxVisited limits the Releases that one check looks at to explain a wait.
const maxVisited = 200

// Releases gives access to the other Releases. The answers may be out of date.
type Releases interface {
	// Get returns nil if the Release does not exist.
	Get(key types.NamespacedName) *core.Release
	// OfCluster returns the Releases that use the same Cluster as a Release.
	OfCluster(release *core.Release) []*core.Release
	// RevisionProblem says how the other Release is at another revision of a shared source than the waiting Release, as a text
	// that follows the other's name. It is empty if there is no such source. Otherwise the Release that is behind is made to poll.
	RevisionProblem(other *core.Release) string
}

// Wait says why a sync has to wait.
type Wait struct {
	Reason, Message string
	// Timeout is how long the wait may last before it counts as failed. 0 means no limit.
	Timeout time.Duration
}

// edge leads from a Release to one that it waits for.
type edge struct {
	to types.NamespacedName
	// wave is the strategy that has caused the edge. It is nil for an entry of spec.dependsOn.
	wave *core.WaveStrategy
}

// Keys returns the Releases in spec.dependsOn.
func Keys(release *core.Release) (keys []types.NamespacedName) {
	for _, dependency := range release.Spec.DependsOn {
		keys = append(keys, types.NamespacedName{Namespace: cmp.Or(dependency.Namespace, release.Namespace), Name: dependency.Name})
	}
	return keys
}

func keyOf(release *core.Release) types.NamespacedName {
	return types.NamespacedName{Namespace: release.Namespace, Name: release.Name}
}

func edgesOf(release *core.Release, releases Releases) (edges []edge) {
	for _, key := range Keys(release) {
		edges = append(edges, edge{to: key})
	}
	wave := release.Spec.SyncPolicy.WaveStrategy
	if wave == nil {
		return edges
	}
	waveOf := func(other *core.Release) int32 {
		return ptr.Deref(other.Spec.SyncPolicy.WaveStrategy, core.WaveStrategy{}).Wave
	}
	lower := slices.DeleteFunc(releases.OfCluster(release), func(other *core.Release) bool {
		return waveOf(other) >= wave.Wave || other.DeletionTimestamp != nil || other.Name == release.Name
	})
	slices.SortFunc(lower, func(a, b *core.Release) int {
		return cmp.Or(cmp.Compare(waveOf(a), waveOf(b)), cmp.Compare(a.Name, b.Name))
	})
	for _, other := range lower {
		edges = append(edges, edge{keyOf(other), wave})
	}
	return edges
}

// Check returns nil if the next sync of a Release does not have to wait for another Release.
func Check(release *core.Release, releases Releases) *Wait {
	problemOf := func(edge edge) string {
		other := releases.Get(edge.to)
		if other == nil {
			return edge.problem(nil)
		}
		// A Release that has a problem is asked too, because the commit that it has not seen may be the fix.
		return cmp.Or(edge.problem(other), releases.RevisionProblem(other))
	}
	edges := edgesOf(release, releases)
	for _, first := range edges {
		if problem := problemOf(first); problem != "" {
			return explain(release, releases, first, first.to, problem)
		}
	}
	// A dependency that has nothing to sync stays Ready, whatever a commit has done to its own dependencies.
	visited := sets.New(keyOf(release))
	for _, first := range edges {
		if first.wave != nil {
			continue
		}
		for _, key := range indirectKeys(first.to, releases, visited) {
			if problem := problemOf(edge{to: key}); problem != "" {
				return explain(release, releases, first, key, problem)
			}
		}
	}
	return nil
}

// indirectKeys returns the Releases that can be reached from one Release through spec.dependsOn, nearest first. It leaves out
// those in visited, and adds the others to it.
func indirectKeys(from types.NamespacedName, releases Releases, visited sets.Set[types.NamespacedName]) []types.NamespacedName {
	queue := []types.NamespacedName{from}
	for i := 0; i < len(queue); i++ {
		release := releases.Get(queue[i])
		if release == nil {
			continue
		}
		for _, key := range Keys(release) {
			if !visited.Has(key) {
				visited.Insert(key)
				queue = append(queue, key)
			}
		}
	}
	return queue[1:]
}

// HoldsUpDeletion reports whether the deletion of a Release has to wait for another Release, which may be nil. The Releases of a
// cycle do not wait for each other if they are all being deleted.
func HoldsUpDeletion(other, deleted *core.Release, releases Releases) bool {
	if other == nil || !slices.Contains(Keys(other), keyOf(deleted)) {
		return false
	}
	return other.DeletionTimestamp == nil || !slices.Contains(indirectKeys(keyOf(deleted), releases, sets.New(keyOf(deleted))), keyOf(other))
}

// problem says why the Release at the end of an edge is not done. The text follows the name of that Release.
func (e edge) problem(other *core.Release) string {
	conditionType := core.ConditionReady
	if e.wave != nil && cmp.Or(e.wave.Strategy, core.WaitForApplied) == core.WaitForApplied {
		conditionType = core.ConditionApplied
	}
	switch {
	case other == nil && e.wave != nil:
		return ""
	case other == nil:
		return "does not exist"
	case other.DeletionTimestamp != nil:
		return "is being deleted"
	}
	condition := meta.FindStatusCondition(other.Status.Conditions, conditionType)
	switch {
	case condition == nil || condition.ObservedGeneration != other.Generation:
		return "is not " + conditionType
	case condition.Status != metav1.ConditionTrue && slices.Contains(passingReasons, condition.Reason):
		return "is not " + conditionType
	case condition.Status != metav1.ConditionTrue:
		return fmt.Sprintf("is not %s (%s)", conditionType, condition.Reason)
	case protocol.PendingSyncRequest(other) != nil:
		return "has a pending request to sync"
	default:
		return ""
	}
}

// passingReasons are left out of a message. Otherwise each step of a healthy sync would cause a write for every waiting Release.
var passingReasons = []string{core.ReasonProgressing, core.ReasonWaitingForHook, core.ReasonWaitingForWave, core.ReasonWaitingForDependency}

// explain describes the wait for a blocker that the first edge leads to, directly or not. It follows the blocker's unfinished
// dependencies, to find a cycle or the Release that holds up the chain.
// It does not look past another namespace, because the permission to get one Release says nothing about its dependencies.
func explain(release *core.Release, releases Releases, first edge, blocker types.NamespacedName, problem string) *Wait {
	name := func(key types.NamespacedName) string {
		return strings.TrimPrefix(key.String(), release.Namespace+"/")
	}
	if cycle := findCycle(release, releases, blocker); cycle != nil {
		names := []string{release.Name}
		if blocker != first.to {
			names = append(names, "...")
		}
		for _, key := range cycle {
			names = append(names, name(key))
		}
		return &Wait{Reason: core.ReasonDependencyCycle, Message: fmt.Sprintf(
			"these Releases wait for each other: %s; remove one of the dependencies", strings.Join(names, " -> "))}
	}

	wait := &Wait{Reason: core.ReasonWaitingForDependency, Message: "waiting for Release " + name(first.to)}
	if first.wave != nil {
		wait.Message += " of a lower wave"
		wait.Timeout = ptr.Deref(first.wave.Timeout, metav1.Duration{}).Duration
	}
	if blocker != first.to && (first.to.Namespace != release.Namespace || blocker.Namespace != release.Namespace) {
		wait.Message += ", which is held up by one of its own dependencies"
		return wait
	}
	last, visited := blocker, sets.New(first.to, blocker)
	for visited.Len() < maxVisited && last.Namespace == release.Namespace {
		next, nextProblem := firstUnfinished(releases.Get(last), releases)
		if nextProblem == "" || visited.Has(next) {
			break
		}
		last, problem = next, nextProblem
		visited.Insert(next)
	}
	if last != first.to {
		wait.Message += ", which is held up by Release " + name(last)
	}
	wait.Message += ", which " + problem
	return wait
}

// firstUnfinished returns the first Release that another Release is waiting for, if its status says that it is waiting.
func firstUnfinished(waiting *core.Release, releases Releases) (types.NamespacedName, string) {
	if waiting != nil && IsHeld(waiting) {
		for _, edge := range edgesOf(waiting, releases) {
			if problem := edge.problem(releases.Get(edge.to)); problem != "" {
				return edge.to, problem
			}
		}
	}
	return types.NamespacedName{}, ""
}

// IsHeld reports whether the next sync of a Release is waiting for another Release.
func IsHeld(release *core.Release) bool {
	hold := ptr.Deref(release.Status.Render, core.RenderStatus{}).HeldBy
	return hold != nil && slices.Contains([]string{core.ReasonWaitingForDependency, core.ReasonDependencyCycle, core.ReasonDependencyTimeout}, hold.Reason)
}

// findCycle returns the Releases on a path from start back to the Release, or nil. There is no cycle unless start is waiting,
// because otherwise it can still finish.
func findCycle(release *core.Release, releases Releases, start types.NamespacedName) []types.NamespacedName {
	visited := sets.New[types.NamespacedName]()
	var pathFrom func(key types.NamespacedName) []types.NamespacedName
	pathFrom = func(key types.NamespacedName) []types.NamespacedName {
		if key == keyOf(release) {
			return []types.NamespacedName{key}
		}
		if visited.Has(key) || visited.Len() >= maxVisited {
			return nil
		}
		visited.Insert(key)
		other := releases.Get(key)
		if other == nil || key == start && !IsHeld(other) {
			return nil
		}
		for _, edge := range edgesOf(other, releases) {
			if edge.wave != nil && !IsHeld(other) {
				continue
			}
			if rest := pathFrom(edge.to); rest != nil {
				return append([]types.NamespacedName{key}, rest...)
			}
		}
		return nil
	}
	return pathFrom(start)
}
