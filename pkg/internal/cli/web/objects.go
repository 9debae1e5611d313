package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	objectsPerPage = 200
	// maxIndent is the deepest level that the style sheet has a class for.
	maxIndent = 3
)

type objectsView struct {
	IsLoading    bool
	Search       string
	OnlyProblems bool
	HasObjects   bool
	Rows         []objectRow
	Pages        pagination
}

type objectRow struct {
	core.TreeNode
	Link   string
	Indent int32
	// OtherNamespace is set for an object at the top that is not in the Release's target namespace.
	OtherNamespace string
}

func objectLink(release *core.Release, object core.ObjectReference) string {
	return link(releasePath(release.Namespace, release.Name)+"/object", objectParameters(object)...)
}

func objectParameters(object core.ObjectReference) []string {
	return []string{"group", schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).Group, "kind", object.Kind, "in", object.Namespace, "name", object.Name}
}

// tree returns the tree of the Release, or of one of its objects. A search or another page of the same tree reuses the answer.
func (r *request) tree(release *core.Release, object *core.ResourceSelector) (*core.TreeResult, error) {
	result, err := rememberFor(r.Session, release, fmt.Sprint("tree ", object), refreshInterval/2, func() (*core.TreeResult, error) {
		return r.client.RequestTree(r.ctx, release.Name, core.TreeRequestSpec{Object: object}, loadTimeout/2)
	})
	if err != nil {
		return nil, err
	}
	if result.Failure != "" {
		return nil, errors.New(result.Failure)
	}
	r.client.Warn(result.Warnings)
	if result.Omitted > 0 {
		fmt.Fprintf(&r.warnings, "The tree is too large, and does not show %s\n", text.Count(int(result.Omitted), "object"))
	}
	return result, nil
}

func objectsTab(r *request, release *core.Release) (any, error) {
	result := objectsView{IsLoading: r.isFirstVersion(), Search: r.query.Get("search"), OnlyProblems: r.query.Get("show") == "problems"}
	if result.IsLoading {
		return result, nil
	}
	tree, err := r.tree(release, nil)
	if err != nil {
		return nil, err
	}
	nodes := filterTree(tree.Nodes, func(node core.TreeNode) bool {
		hasProblem := node.Health != core.ObjectHealthy || node.Drifted || node.Orphaned
		return (hasProblem || !result.OnlyProblems) && matchesSearch(result.Search, node.Kind+"/"+node.Name, node.Namespace, node.Message)
	})
	nodes, result.Pages = paginate(r, nodes, objectsPerPage)
	result.HasObjects, result.Rows = len(tree.Nodes) > 0, objectRows(release, nodes)
	return result, nil
}

func objectRows(release *core.Release, nodes []core.TreeNode) (rows []objectRow) {
	for _, node := range nodes {
		row := objectRow{TreeNode: node, Link: objectLink(release, node.ObjectReference), Indent: min(node.Depth, maxIndent)}
		if node.Depth == 0 && node.Namespace != cmp.Or(release.Spec.TargetNamespace, release.Namespace) {
			row.OtherNamespace = node.Namespace
		}
		rows = append(rows, row)
	}
	return rows
}

// filterTree returns the nodes that match, together with the nodes above them. Each node is followed by the nodes below it.
func filterTree(nodes []core.TreeNode, matches func(core.TreeNode) bool) (kept []core.TreeNode) {
	// The nearest kept node below the current one needs every ancestor that has a smaller depth.
	var depthBelow int32
	for _, node := range slices.Backward(nodes) {
		if node.Depth < depthBelow || matches(node) {
			kept, depthBelow = append(kept, node), node.Depth
		}
	}
	slices.Reverse(kept)
	return kept
}
