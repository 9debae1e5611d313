package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTreeRows(t *testing.T) {
	node := func(depth int32, kind, namespace, name string) core.TreeNode {
		return core.TreeNode{Depth: depth, ObjectState: core.ObjectState{ObjectReference: core.ObjectReference{Kind: kind, Namespace: namespace, Name: name}}}
	}
	nodes := []core.TreeNode{
		node(0, "Deployment", "shop", "web"), node(1, "ReplicaSet", "shop", "old"), node(2, "Pod", "shop", "a"), node(1, "ReplicaSet", "shop", "new"), node(2, "Pod", "shop", "b"),
		node(0, "CronJob", "jobs", "backup"), node(1, "Job", "jobs", "c"), node(0, "ClusterRole", "", "reader"),
	}
	nodes[3].OmittedChildren, nodes[5].ChildrenUnknown, nodes[6].ChildrenUnknown = 7, true, true
	var got []string
	for _, row := range treeRows(nodes, "shop")[1:] {
		got = append(got, row[0])
	}
	assert.Equal(t, []string{
		"Deployment/web",
		"├─ReplicaSet/old",
		"│ └─Pod/a",
		"└─ReplicaSet/new",
		"  ├─(7 not shown)",
		"  └─Pod/b",
		"CronJob/jobs/backup",
		"└─Job/c",
		"  └─?",
		"ClusterRole/reader",
	}, got)
}
