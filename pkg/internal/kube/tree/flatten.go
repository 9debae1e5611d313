package tree

import (
	"cmp"
	"encoding/json"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// placed is a node at its position in the flat list.
type placed struct {
	*Node
	depth  int32
	parent *placed
	// unhealthy is true if the node, or a node below it, is not healthy.
	unhealthy, kept bool
}

// Flatten lists the nodes in the order of a TreeResult. If they would take more than limit bytes in the store, it keeps the
// unhealthy objects and their parents first, and then the other objects from the top down. omitted counts the rest.
func Flatten(roots []*Node, limit int) (nodes []core.TreeNode, omitted int32) {
	all := place(nil, roots, nil, 0)
	byPriority := slices.Clone(all)
	// A parent sorts before its children, because it is unhealthy whenever one of them is.
	slices.SortStableFunc(byPriority, func(a, b *placed) int {
		return cmp.Or(cmp.Compare(a.priority(), b.priority()), cmp.Compare(a.depth, b.depth))
	})
	for _, node := range byPriority {
		if limit -= storedSize(&node.TreeNode); limit < 0 {
			break
		}
		node.kept = true
	}
	omittedBelow := map[*placed]int32{}
	for _, node := range all {
		if !node.kept {
			omitted++
			omittedBelow[node.parent]++
		}
	}
	for _, node := range all {
		if node.kept {
			flat := node.TreeNode
			flat.Depth, flat.OmittedChildren = node.depth, omittedBelow[node]
			nodes = append(nodes, flat)
		}
	}
	return nodes, omitted
}

func (p *placed) priority() int {
	if p.unhealthy {
		return 0
	}
	return 1
}

func place(all []*placed, nodes []*Node, parent *placed, depth int32) []*placed {
	for _, node := range nodes {
		current := &placed{Node: node, depth: depth, parent: parent}
		// An object whose health is unknown has usually not been applied yet, which says nothing about a failure.
		if node.Health != core.ObjectHealthy && node.Health != core.ObjectUnknown {
			for above := current; above != nil; above = above.parent {
				above.unhealthy = true
			}
		}
		all = place(append(all, current), node.Children, current, depth+1)
	}
	return all
}

// storedSize returns the size of a node in etcd, which stores protobuf. The node also travels as JSON, and the limit for a request
// is twice that of etcd.
func storedSize(node *core.TreeNode) int {
	// The framing of a list element, and the fields that Flatten sets later.
	const overhead = 20
	// Marshaling an API type cannot fail.
	data, _ := json.Marshal(node)
	return max(node.Size(), len(data)/2) + overhead
}
