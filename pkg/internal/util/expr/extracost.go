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

// maxPatternLength limits the length of a regular expression, because the cost of a search is known only after the regular
// expression has been compiled.
const maxPatternLength = 1024

var errPattern = fmt.Errorf("the pattern is longer than the limit of %d bytes", maxPatternLength)

// extraCosts estimates, before the call, the cost of the functions whose work or result can be much larger than their
// arguments. Like budget.chargeBytes, the estimators reject a call by panicking.
var extraCosts = map[string]func(args []reflect.Value) int{
	"printf":  printfCost,
	"indent":  indentCost,
	"nindent": indentCost,
	"repeat": func(args []reflect.Value) int {
		return cappedProduct(int(args[0].Int()), args[1].Len())
	},
	"replace": func(args []reflect.Value) int {
		return cappedProduct(strings.Count(args[2].String(), args[0].String()), args[1].Len())
	},
	"join": func(args []reflect.Value) int {
		return cappedProduct(args[0].Len(), iterations(args[1].Interface()))
	},
	"splitList": func(args []reflect.Value) int {
		return cappedProduct(strings.Count(args[1].String(), args[0].String()), itemSize)
	},
	"trimAll": func(args []reflect.Value) int {
		return cappedProduct(args[0].Len(), args[1].Len())
	},
	"regexMatch": searchCost,
	"regexFind":  searchCost,
	"regexReplaceAll": func(args []reflect.Value) int {
		// Each match may search the rest of the text again.
		length := args[1].Len() + 1
		return cappedProduct(searchCost(args), 1+length/64) + cappedProduct(length, args[2].Len())
	},
}

// cappedProduct multiplies without overflow. It caps the result at maxData+1, because any larger result exceeds the budget in
// the same way.
func cappedProduct(a, b int) int {
	clamp := func(n int) int { return min(max(n, 0), maxData+1) }
	return clamp(clamp(a) * clamp(b))
}

func indentCost(args []reflect.Value) int {
	return cappedProduct(int(args[0].Int()), 1+strings.Count(args[1].String(), "\n"))
}

func searchCost(args []reflect.Value) int {
	cost, err := regexpCost(args[0].String(), args[1].String())
	if err != nil {
		panic(err)
	}
	return cost
}

// regexpCost returns an upper bound, in bytes, on the work to compile a pattern and search the text for it.
func regexpCost(pattern, text string) (int, error) {
	if len(pattern) > maxPatternLength {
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
	return cappedProduct(len(compiled.Inst), instructionSize+len(text)), nil
}

// printfVerb matches the verbs that printf accepts. It excludes %p, which prints a memory address, and widths that are taken
// from an argument.
var printfVerb = regexp.MustCompile(`%%|%[-+# 0]*(\d*)(?:\.(\d*))?(?:\[\d+\])?[bcdeEfFgGoOqstTUvxX]`)

func printfCost(args []reflect.Value) int {
	format, operands := args[0].String(), args[1]
	if strings.Contains(printfVerb.ReplaceAllString(format, ""), "%") {
		panic(errors.New("the format has a verb that is malformed or not supported"))
	}
	// A verb may refer to any operand by index, and its width pads each item of a list or map.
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
		// The errors can be ignored. Atoi returns zero if there are no digits, and the largest int if the number is too large.
		width, _ := strconv.Atoi(verb[1])
		precision, _ := strconv.Atoi(verb[2])
		cost += itemSize + largest + cappedProduct(width, items) + cappedProduct(precision, items)
	}
	return cost
}
