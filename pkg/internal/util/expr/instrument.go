package expr

import (
	"reflect"
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"
)

// text/template cannot be interrupted and does not measure its work, so this file rewrites the syntax tree of a template to
// call probes. A probe is a hidden template function. Only the range and template actions repeat work. Each of these actions
// gets a probe at the end of its pipeline, which charges for all of the work in advance. Probes are registered after parsing,
// so users cannot call them.
const (
	rangeProbe = "_range"
	callProbe  = "_call"
	printProbe = "_print"
	// compareProbe charges for an operand of a built-in comparison. The built-in comparisons cannot be wrapped like the other
	// functions.
	compareProbe = "_compare"

	// nestingSteps is charged for each template call, and again for each loop around the call. This keeps the stack shallow,
	// which matters because an error takes quadratic time to propagate out of nested loops.
	nestingSteps = 250
)

func (b *budget) probes() template.FuncMap {
	return template.FuncMap{
		rangeProbe: func(bodySteps int, over any) (any, error) {
			if over == missingValue {
				return nil, nil
			}
			return over, b.chargeSteps(iterations(over) * bodySteps)
		},
		callProbe: func(steps int, dot any) (any, error) {
			return dot, b.chargeSteps(steps)
		},
		compareProbe: func(operand any) any {
			b.chargeStrings(operand)
			return operand
		},
		printProbe: func(value any) any {
			if value == nil {
				return missingValue
			}
			return value
		},
	}
}

func iterations(over any) int {
	switch value := reflect.ValueOf(over); {
	case value.CanInt():
		return int(min(max(value.Int(), 0), maxSteps+1))
	case value.CanUint():
		return int(min(value.Uint(), maxSteps+1))
	case value.Kind() == reflect.Slice, value.Kind() == reflect.Map:
		return value.Len()
	}
	return 0
}

// instrument adds the probes to a parsed template, and returns the number of steps needed to visit each of its nodes once.
func instrument(parsed *template.Template) int {
	in := instrumenter{calls: map[*parse.TemplateNode]int{}}
	steps := 0
	for _, defined := range parsed.Templates() {
		steps += in.visit(defined.Root)
	}
	for call, loops := range in.calls {
		if call.Pipe == nil {
			call.Pipe = pipeline(command(identifier(printProbe), &parse.NilNode{NodeType: parse.NodeNil}))
		}
		call.Pipe.Cmds = append(call.Pipe.Cmds, command(identifier(callProbe), number(steps+nestingSteps*(1+loops))))
	}
	return steps
}

type instrumenter struct {
	// loops is the number of range actions around the node that is being visited.
	loops int
	// calls contains the number of range actions around each template call. The cost of the calls is computed last, when the
	// size of the templates that they may call is known.
	calls map[*parse.TemplateNode]int
}

// visit instruments a node, and returns the number of steps needed to visit the node and each of its descendants once.
func (in *instrumenter) visit(node parse.Node) int {
	steps := 1
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, child := range node.Nodes {
				steps += in.visit(child)
			}
		}
	case *parse.PipeNode:
		if node != nil {
			allowMissingKeyBeforeDefault(node)
			for _, cmd := range node.Cmds {
				for _, arg := range cmd.Args {
					steps += in.visit(arg)
				}
				instrumentComparison(cmd)
			}
		}
	case *parse.ChainNode:
		steps += in.visit(node.Node)
	case *parse.ActionNode:
		steps += in.visit(node.Pipe)
		if len(node.Pipe.Decl) == 0 {
			node.Pipe.Cmds = append(node.Pipe.Cmds, command(identifier(printProbe)))
		}
	case *parse.IfNode:
		steps += in.visit(node.Pipe) + in.visit(node.List) + in.visit(node.ElseList)
	case *parse.WithNode:
		steps += in.visit(node.Pipe) + in.visit(node.List) + in.visit(node.ElseList)
	case *parse.RangeNode:
		in.loops++
		body := in.visit(node.List)
		steps += in.visit(node.Pipe) + body + in.visit(node.ElseList)
		in.loops--
		node.Pipe.Cmds = append(node.Pipe.Cmds, command(identifier(rangeProbe), number(body)))
	case *parse.TemplateNode:
		steps += in.visit(node.Pipe)
		in.calls[node] = in.loops
	}
	return steps
}

func instrumentComparison(cmd *parse.CommandNode) {
	name, ok := cmd.Args[0].(*parse.IdentifierNode)
	if !ok || !slices.Contains([]string{"eq", "ne", "lt", "le", "gt", "ge"}, name.Ident) {
		return
	}
	for i := 1; i < len(cmd.Args); i++ {
		cmd.Args[i] = pipeline(command(identifier(compareProbe), cmd.Args[i]))
	}
}

// allowMissingKeyBeforeDefault rewrites `.a.b | default "x"` and `default "x" .a.b` so that they do not fail if the key b is
// missing.
func allowMissingKeyBeforeDefault(pipe *parse.PipeNode) {
	for i, cmd := range pipe.Cmds {
		if name, ok := cmd.Args[0].(*parse.IdentifierNode); !ok || name.Ident != "default" {
			continue
		}
		if len(cmd.Args) == 3 {
			cmd.Args[2] = optionalLookup(cmd.Args[2])
		} else if i == 1 && len(pipe.Cmds[0].Args) == 1 {
			pipe.Cmds[0].Args[0] = optionalLookup(pipe.Cmds[0].Args[0])
		}
	}
}

// optionalLookup rewrites .a.b as (index .a "b"). Only the last key may be missing, so that a misspelled parent key is still
// reported.
func optionalLookup(node parse.Node) parse.Node {
	var key string
	parent := node
	switch node := node.(type) {
	case *parse.FieldNode:
		last := len(node.Ident) - 1
		key, node.Ident = node.Ident[last], node.Ident[:last]
		if last == 0 {
			parent = &parse.DotNode{NodeType: parse.NodeDot, Pos: node.Pos}
		}
	case *parse.VariableNode:
		last := len(node.Ident) - 1
		if last == 0 {
			return node
		}
		key, node.Ident = node.Ident[last], node.Ident[:last]
	default:
		return node
	}
	name := &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(key), Text: key}
	return pipeline(command(identifier("index"), parent, name))
}

func pipeline(cmds ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Cmds: cmds}
}

func command(args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: args}
}

func identifier(name string) parse.Node {
	return parse.NewIdentifier(name)
}

func number(n int) parse.Node {
	return &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
}
