package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// stablePeriod is how long the Pods of a Ready Release have to run without a restart.
const stablePeriod = 10 * time.Second

var stablePods = fmt.Sprintf("the Pods to run for %s without a restart", stablePeriod)

// stableWait checks that the Pods of a Ready Release keep running. A container without a readiness probe is ready as soon as it
// has started, and a quick restart does not change the status of its workload. So Ready alone does not rule out a crash loop.
type stableWait struct {
	// readTree returns nil if the tree cannot be read. The Release then only has to stay healthy for stablePeriod.
	readTree func() *core.TreeResult
	// since is when the current period began, and restarts is what the Pods showed at that time.
	since    time.Time
	restarts map[types.UID]string
	// problem says why the last period did not count.
	problem string
}

// check reads the tree at the beginning and at the end of a period, and begins another period if a Pod has crashed or restarted.
func (w *stableWait) check(now time.Time) waitState {
	if isFirst := w.since.IsZero(); isFirst || now.Sub(w.since) >= stablePeriod {
		tree, earlier := w.readTree(), w.restarts
		w.since, w.restarts, w.problem = now, map[types.UID]string{}, ""
		for _, pod := range servingPods(tree) {
			_, w.restarts[pod.UID], _ = strings.Cut(pod.Summary, ", ")
			cause := diagnosis.Parse(core.ObjectProblem{APIVersion: pod.APIVersion, Kind: pod.Kind, Message: "Pod " + pod.Name + ": " + pod.Message})
			if before, isKnown := earlier[pod.UID]; cause.HasLogs() {
				w.problem = cause.String()
			} else if isKnown && before != w.restarts[pod.UID] && w.problem == "" {
				w.problem = fmt.Sprintf("Pod %s has had %s", pod.Name, w.restarts[pod.UID])
			}
		}
		hasNoPods := tree != nil && len(tree.Warnings) == 0 && tree.Omitted == 0 && len(w.restarts) == 0
		if w.problem == "" && (!isFirst || hasNoPods) {
			return waitState{}
		}
	}
	return waitState{waitingFor: text.WithDetail(stablePods, w.problem)}
}

// servingPods returns the Pods that are meant to keep running. Those of Jobs and of orphans say nothing about the rollout.
func servingPods(tree *core.TreeResult) (pods []core.TreeNode) {
	if tree == nil {
		return nil
	}
	var skipped *core.TreeNode
	for _, node := range tree.Nodes {
		switch ref := manifest.Ref(node.ObjectReference); {
		case skipped != nil && node.Depth > skipped.Depth:
		case node.Orphaned || ref.Is(manifest.Job):
			skipped = &node
		default:
			// An evicted Pod stays until someone deletes it, and a container that is told to stop often exits with an error.
			state, _, _ := strings.Cut(node.Summary, ", ")
			if skipped = nil; ref.Is(manifest.Pod) && !slices.Contains([]string{"Succeeded", "Failed", "Terminating"}, state) {
				pods = append(pods, node)
			}
		}
	}
	return pods
}
