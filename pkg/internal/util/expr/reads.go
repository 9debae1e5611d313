package expr

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Path is the name of a variable, followed by constant keys. A Path refers to that value and to everything nested in it. The
// empty Path refers to all variables.
type Path []string

// Covers reports whether the value at the given keys is the value that the path refers to, or is nested in that value.
func (p Path) Covers(keys ...string) bool {
	return len(p) <= len(keys) && slices.Equal(p, keys[:len(p)])
}

// templateReads returns the paths that a node and its descendants may read. Inside with and range, dot is not the root, so
// fields of dot are ignored. The bodies of defined templates are ignored too. This is safe, because everything that they can
// read is nested in a path that was found in the pipeline of the with, range or template action.
func templateReads(node parse.Node, dotIsRoot bool) []Path {
	if path, ok := rootedPath(node, dotIsRoot); ok {
		return []Path{path}
	}
	var children []parse.Node
	var found []Path
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			children = node.Nodes
		}
	case *parse.PipeNode:
		if node != nil {
			for _, cmd := range node.Cmds {
				children = append(children, cmd)
			}
		}
	case *parse.CommandNode:
		children = node.Args
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.ChainNode:
		children = []parse.Node{node.Node}
	case *parse.TemplateNode:
		children = []parse.Node{node.Pipe}
	case *parse.IfNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.WithNode:
		children, found = []parse.Node{node.Pipe, node.ElseList}, templateReads(node.List, false)
	case *parse.RangeNode:
		children, found = []parse.Node{node.Pipe, node.ElseList}, templateReads(node.List, false)
	}
	for _, child := range children {
		found = append(found, templateReads(child, dotIsRoot)...)
	}
	return found
}

// rootedPath returns the path of a node of the form .a.b or $.a.b, or of a call of index or hasKey on such a node with constant
// keys. It returns false for any other node.
func rootedPath(node parse.Node, dotIsRoot bool) (Path, bool) {
	switch node := node.(type) {
	case *parse.DotNode:
		return nil, dotIsRoot
	case *parse.FieldNode:
		return slices.Clone(node.Ident), dotIsRoot
	case *parse.VariableNode:
		return slices.Clone(node.Ident[1:]), node.Ident[0] == "$"
	case *parse.CommandNode:
		function, ok := node.Args[0].(*parse.IdentifierNode)
		if !ok || function.Ident != "index" && function.Ident != "hasKey" || len(node.Args) < 2 {
			return nil, false
		}
		path, rooted := rootedPath(node.Args[1], dotIsRoot)
		for _, arg := range node.Args[2:] {
			key, constant := arg.(*parse.StringNode)
			if !constant {
				return nil, false
			}
			path = append(path, key.Text)
		}
		return path, rooted
	}
	return nil, false
}

func celReads(tree *ast.AST, variableNames []string) []Path {
	var found []Path
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		path := Path{strings.TrimPrefix(e.AsIdent(), ".")}
		if !slices.Contains(variableNames, path[0]) {
			continue
		}
		for parent, ok := e.Parent(); ok; parent, ok = parent.Parent() {
			key, selects := selectedKey(parent)
			if !selects {
				break
			}
			path = append(path, key)
		}
		found = append(found, path)
	}
	return found
}

// selectedKey returns the key of an expression of the form x.key, x.?key, x["key"], x[?"key"] or "key" in x.
func selectedKey(e ast.Expr) (string, bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName(), true
	}
	var operand ast.Expr
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		operand = call.Args()[1]
	case operators.In:
		operand = call.Args()[0]
	default:
		return "", false
	}
	key, constant := operand.AsLiteral().(types.String)
	return string(key), constant
}
