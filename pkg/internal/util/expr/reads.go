package expr

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Path is a variable's name and the constant keys that follow it. It stands for all that lies below, so the empty
// one stands for every variable.
type Path []string

// Covers is true if the value at these keys is, or lies below, the one that the path names.
func (p Path) Covers(keys ...string) bool {
	return len(p) <= len(keys) && slices.Equal(p, keys[:len(p)])
}

// templateReads finds the paths under a node. Where dot is no longer the root, and in a defined template,
// all that can be reached lies below a path that was found on the way there.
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

// rootedPath recognises .a.b, $.a.b, and index or hasKey of those with constant keys.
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

// selectedKey recognises x.key, x.?key, x["key"], x[?"key"] and "key" in x.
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
