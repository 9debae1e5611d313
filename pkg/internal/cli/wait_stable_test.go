package cli

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func TestWaitUntilThePodsKeepRunning(t *testing.T) {
	type trees = []*core.TreeResult
	node := func(depth int32, apiVersion, kind, name string) core.TreeNode {
		ref := core.ObjectReference{APIVersion: apiVersion, Kind: kind, Name: name}
		return core.TreeNode{ObjectState: core.ObjectState{ObjectReference: ref, Health: core.ObjectHealthy}, Depth: depth, UID: types.UID(name)}
	}
	pod := func(name, summary string) core.TreeNode {
		pod := node(1, "v1", "Pod", name)
		pod.Summary = summary
		return pod
	}
	tree := func(nodes ...core.TreeNode) *core.TreeResult { return &core.TreeResult{Nodes: nodes} }
	web, job := node(0, "apps/v1", "StatefulSet", "web"), node(0, "batch/v1", "Job", "backup")
	orphan := web
	orphan.Orphaned = true
	crashing := pod("web-0", "1/1 ready, 2 restarts")
	crashing.Health, crashing.Message = core.ObjectProgressing, "container main exited with code 3"
	evicted, replaced := crashing, crashing
	evicted.Summary, replaced.Summary = "Failed", "Terminating, 2 restarts"
	running, restarted := tree(web, pod("web-0", "1/1 ready")), tree(web, pod("web-0", "1/1 ready, 1 restart"))

	for name, test := range map[string]struct {
		// trees are read stablePeriod apart.
		trees trees
		want  outcome
	}{
		"does not wait without Pods":              {trees{tree(web)}, outcome{}},
		"waits for Pods that look healthy":        {trees{running}, outcome{waiting: "without a restart"}},
		"succeeds if they keep running":           {trees{running, running}, outcome{}},
		"waits again after a restart":             {trees{running, restarted}, outcome{waiting: "Pod web-0 has had 1 restart"}},
		"accepts an earlier restart":              {trees{running, restarted, restarted}, outcome{}},
		"accepts Pods that come and go":           {trees{running, tree(web, pod("web-0", "Terminating"), pod("web-1", "Pending"))}, outcome{}},
		"waits while a Pod is crashing":           {trees{tree(web, crashing), tree(web, crashing)}, outcome{waiting: "Pod web-0: container main exited with code 3"}},
		"ignores Jobs, orphans and finished Pods": {trees{tree(job, crashing, orphan, crashing, web, evicted, replaced, pod("done", "Succeeded"))}, outcome{}},
		"looks at the workload after a Job":       {trees{tree(job, web, crashing)}, outcome{waiting: "code 3"}},
		"waits if the tree is incomplete":         {trees{{Warnings: []string{"forbidden"}}}, outcome{waiting: "without a restart"}},
		"waits if the tree cannot be read":        {trees{nil}, outcome{waiting: "without a restart"}},
		"waits only once without a tree":          {trees{nil, nil}, outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				wait stableWait
				got  waitState
			)
			for i, tree := range test.trees {
				wait.readTree = func() *core.TreeResult { return tree }
				got = wait.check(clitest.Second(0).Add(time.Duration(i) * stablePeriod))
			}
			test.want.assertMatches(t, got)
		})
	}
}
