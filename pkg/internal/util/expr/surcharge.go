package expr

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// maxPattern bounds a regular expression, which has to be compiled before it can be priced.
const maxPattern = 1024

var errPattern = fmt.Errorf("the pattern is longer than the limit of %d bytes", maxPattern)

// surcharges price, before the call, the functions whose work or result can be
// far larger than their arguments. Like budget.spend, they refuse by panicking.
var surcharges = map[string]func(args []reflect.Value) int{
	"printf":  printfCost,
	"indent":  indentCost,
	"nindent": indentCost,
	"repeat": func(args []reflect.Value) int {
		return product(int(args[0].Int()), args[1].Len())
	},
	"replace": func(args []reflect.Value) int {
		return product(strings.Count(args[2].String(), args[0].String()), args[1].Len())
	},
	"join": func(args []reflect.Value) int {
		return product(args[0].Len(), iterations(args[1].Interface()))
	},
	"splitList": func(args []reflect.Value) int {
		return product(strings.Count(args[1].String(), args[0].String()), itemSize)
	},
	"trimAll": func(args []reflect.Value) int {
		return product(args[0].Len(), args[1].Len())
	},
	"regexMatch": searchCost,
	"regexFind":  searchCost,
	"regexReplaceAll": func(args []reflect.Value) int {
		// Each match may search the rest of the text again.
		length := args[1].Len() + 1
		return product(searchCost(args), 1+length/64) + product(length, args[2].Len())
	},
}

// product multiplies without overflow: any result past maxData is as good as another.
func product(a, b int) int {
	clamp := func(n int) int { return min(max(n, 0), maxData+1) }
	return clamp(clamp(a) * clamp(b))
}

func indentCost(args []reflect.Value) int {
	return product(int(args[0].Int()), 1+strings.Count(args[1].String(), "\n"))
}

func searchCost(args []reflect.Value) int {
	cost, err := regexpCost(args[0].String(), args[1].String())
	if err != nil {
		panic(err)
	}
	return cost
}

// regexpCost is the most work, in bytes, to compile a pattern and search text for it.
func regexpCost(pattern, text string) (int, error) {
	if len(pattern) > maxPattern {
		return 0, errPattern
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	compiled, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, err
	}
	const instructionSize = 64
	return product(len(compiled.Inst), instructionSize+len(text)), nil
}

// printfVerb matches the verbs that printf accepts: not %p, which prints an address, nor a width from an argument.
var printfVerb = regexp.MustCompile(`%%|%[-+# 0]*(\d*)(?:\.(\d*))?(?:\[\d+\])?[bcdeEfFgGoOqstTUvxX]`)

func printfCost(args []reflect.Value) int {
	format, operands := args[0].String(), args[1]
	if strings.Contains(printfVerb.ReplaceAllString(format, ""), "%") {
		panic(errors.New("the format has a verb that is malformed or not supported"))
	}
	// A verb may name any operand, and its width pads each item of a list or map.
	largest, items := 0, 1
	for i := range operands.Len() {
		operand := operands.Index(i).Elem()
		largest = max(largest, size(operand))
		if operand.Kind() != reflect.String {
			items = max(items, size(operand)/itemSize)
		}
	}
	cost := 0
	for _, verb := range printfVerb.FindAllStringSubmatch(format, maxData/itemSize) {
		// Atoi gives zero for no digits and the largest int for too many, and both suit.
		width, _ := strconv.Atoi(verb[1])
		precision, _ := strconv.Atoi(verb[2])
		cost += itemSize + largest + product(width, items) + product(precision, items)
	}
	return cost
}
