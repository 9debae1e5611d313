package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// recoveryGrace is how long an object that was unhealthy before a sync may stay degraded after the sync has applied it. For
// example, a Deployment keeps its condition ProgressDeadlineExceeded until the Pods of the failed version are gone.
const recoveryGrace = 15 * time.Second

// readyWait waits until a Release is Ready at one particular sync.
type readyWait struct {
	sync *requestedSync
	// inherited contains the objects that were unhealthy before the sync applied anything.
	inherited sets.Set[manifest.ID]
	// degradedSince is the time since which an inherited object has been degraded although the sync has applied it.
	degradedSince time.Time
	// hasRelapsed is true if the sync was healthy at some time, but not when it was last seen.
	hasRelapsed bool
	stable      stableWait
}

func newReadyWait(sync *requestedSync, readTree func() *core.TreeResult) *readyWait {
	sync.waitsForRetries = true
	return &readyWait{sync: sync, inherited: sets.New[manifest.ID](), stable: stableWait{readTree: readTree}}
}

// awaitReady prints the progress of a sync until the Release is Ready at that sync.
func (c *Client) awaitReady(ctx context.Context, release *core.Release, requested *requestedSync, progress *timeline.Progress, timeout time.Duration) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	ready := newReadyWait(requested, c.treeReader(ctx, release.Name))
	var printed string
	err := c.waitForRelease(ctx, release, 0, func(latest *core.Release) waitState {
		release = latest
		state := ready.check(release, time.Now())
		requested.showProgress(progress, release)
		switch {
		case state.waitingFor == "" && state.failure == nil && ctx.Err() != nil:
			return waitingFor("the check of the Pods")
		case strings.HasPrefix(state.waitingFor, stablePods) && state.waitingFor != printed:
			printed = state.waitingFor
			c.printLine("Waiting for %s", printed)
		}
		return state
	})
	switch condition := conditionOf(release, core.ConditionReady); {
	case err != nil:
		return err
	case protocol.CurrentSync(release).Number != requested.number:
		c.warn("sync %d became healthy, and sync %d has replaced it since", requested.number, protocol.CurrentSync(release).Number)
	case condition.Status != metav1.ConditionTrue:
		c.warn("sync %d is done and healthy, but the Release is not Ready because of another render: %s", requested.number, condition.Message)
	default:
		c.printLine("release/%s is Ready at sync %d", release.Name, requested.number)
	}
	return nil
}

// treeReader returns a value for stableWait.readTree. It warns only once.
func (c *Client) treeReader(ctx context.Context, name string) func() *core.TreeResult {
	var once sync.Once
	return func() *core.TreeResult {
		tree, err := c.RequestTree(ctx, name, core.TreeRequestSpec{}, protocol.TreeTaskLifetime)
		var problem string
		if err != nil {
			problem = err.Error()
		} else {
			problem = cmp.Or(tree.Failure, strings.Join(tree.Warnings, "; "))
		}
		if problem != "" {
			once.Do(func() { c.warn("cannot check all Pods for restarts: %s", problem) })
		}
		if err != nil || tree.Failure != "" {
			return nil
		}
		return tree
	}
}

// check never looks at the health of another sync. The syncer writes the conditions together with status.lastAttempted, so they
// describe the sync with that number.
func (w *readyWait) check(release *core.Release, now time.Time) waitState {
	state := w.sync.check(release)
	sync, number := ptr.Deref(release.Status.LastAttempted, core.SyncStatus{}), w.sync.number
	hasApplied := sync.Applied > 0 || protocol.Reached(release, core.StagePrune)
	if number == 0 || sync.Number < number || !hasApplied {
		for _, problem := range release.Status.Objects.Problems {
			w.inherited.Insert(refOfProblem(problem).ID())
		}
	}
	wasHealthy := ptr.Deref(release.Status.LastHealthy, core.SyncSummary{}).Number == number
	switch {
	case number == 0 || sync.Number < number || state.failure != nil:
		return state
	case sync.Number > number && sync.RollbackCause != "":
		return failed("sync %d was rolled back: %s", number, sync.RollbackCause)
	case sync.Number > number && wasHealthy && !w.hasRelapsed && w.stable.problem == "":
		return waitState{}
	case sync.Number > number:
		return failed("sync %d was superseded by sync %d before it became healthy", number, sync.Number)
	case release.DeletionTimestamp != nil:
		return failed("the Release is being deleted")
	}
	if hasApplied {
		if degraded := w.degraded(release, now); len(degraded) > 0 {
			return failed("sync %d is degraded: %s; for details, run: %s", number, text.List(degraded), protocol.Command(release, "status"))
		}
	}
	healthy := conditionOf(release, core.ConditionHealthy)
	if w.hasRelapsed = wasHealthy && healthy.Status == metav1.ConditionFalse; healthy.Status != metav1.ConditionTrue {
		w.stable.since = time.Time{}
	}
	switch {
	case state.waitingFor != "":
		return state
	case healthy.Status != metav1.ConditionTrue:
		return waitingFor("%s", text.WithDetail(fmt.Sprintf("sync %d to become healthy", number), healthy.Message))
	case waitsForAnotherRender(release) && len(protocol.Unfinished(release))+len(blockingRuns(release)) == 0:
		// The condition Ready is about the latest render, so nothing that this sync does could make it True.
	default:
		if state := checkReadiness(release); state.waitingFor != "" || state.failure != nil {
			return state
		}
	}
	return w.stable.check(now)
}

// degraded describes the objects that are degraded or missing because of this sync.
func (w *readyWait) degraded(release *core.Release, now time.Time) []string {
	var fresh, inherited []string
	failure := ptr.Deref(release.Status.LastAttempted.Failure, core.SyncFailure{})
	for _, problem := range release.Status.Objects.Problems {
		ref := refOfProblem(problem)
		switch description := text.WithDetail(ref.String(), problem.Message); {
		// While the cluster cannot be reached, the list of problems is not updated.
		case conditionOf(release, core.ConditionHealthy).Status != metav1.ConditionFalse:
		case problem.Health != core.ObjectDegraded && problem.Health != core.ObjectMissing:
		case !w.inherited.Has(ref.ID()):
			fresh = append(fresh, description)
		// Before the last wave, the status shows that an object has been applied only if the object holds up a later wave.
		case protocol.Reached(release, core.StagePrune) || strings.Contains(failure.Message, ref.String()+" ("):
			inherited = append(inherited, description)
		}
	}
	switch {
	case len(inherited) == 0:
		w.degradedSince = time.Time{}
	case w.degradedSince.IsZero():
		w.degradedSince = now
	case now.Sub(w.degradedSince) >= recoveryGrace:
		return append(fresh, inherited...)
	}
	return fresh
}

// waitsForAnotherRender reports whether the latest render has failed, or is held back. That is the normal state after a sync of
// another revision or of selected objects.
func waitsForAnotherRender(release *core.Release) bool {
	render := release.Status.Render
	return render != nil && render.ObservedGeneration == release.Generation && (render.Failure != nil || render.HeldBy != nil)
}

// willBeRetried reports whether the current sync, which has a failure, may still go on without a person.
func willBeRetried(release *core.Release) bool {
	sync := release.Status.LastAttempted
	if sync.Failure.Count == 0 {
		// A hook has failed. The failure stays in the status for a moment after a retry of the hook has started.
		return len(blockingRuns(release)) == 0
	}
	limit := protocol.Policy(release, sync.Overrides).RetryBackoff.Limit
	return limit == nil || sync.Failure.Count <= *limit
}

// warnIfNotHealthy keeps the user from taking a finished sync for a healthy Release.
func (c *Client) warnIfNotHealthy(release *core.Release, sync int64) {
	if healthy := conditionOf(release, core.ConditionHealthy); healthy.Status != metav1.ConditionTrue {
		c.warn("%s; to wait until it is Ready, run: %s",
			text.WithDetail(fmt.Sprintf("sync %d is done, but the Release is not healthy", sync), healthy.Message), protocol.Command(release, "status", "--watch"))
	}
}

func conditionOf(release *core.Release, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(release.Status.Conditions, conditionType), metav1.Condition{})
}

func refOfProblem(problem core.ObjectProblem) manifest.Ref {
	return manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}
}
