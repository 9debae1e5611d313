package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
)

const (
	maxOutput = 1 << 20
	// maxSteps bounds the nodes of the syntax tree that are visited, repeats included.
	maxSteps = 250_000
	// maxData bounds the bytes that go into and come out of functions.
	maxData = 16 << 20
	// itemSize is what a value weighs apart from its text.
	itemSize = 16
)

var (
	errLength = errors.New("the template is longer than the limit of 1 MiB")
	errOutput = errors.New("the output exceeds the limit of 1 MiB")
	errSteps  = fmt.Errorf("the template exceeds the limit of %d steps", maxSteps)
	errData   = errors.New("the template's functions exceed the limit of 16 MiB of data")
)

// IsLimit is true of an error that names a limit. It quotes neither the text nor a variable, as others may.
func IsLimit(err error) bool {
	return slices.Contains([]error{errLength, errOutput, errSteps, errData, errCost}, err)
}

// budget is what templates have used so far.
type budget struct {
	output, steps, data int
}

func (b *budget) step(count int) error {
	if b.steps += count; b.steps > maxSteps {
		return errSteps
	}
	return nil
}

// spend panics because it runs inside functions that have no error result.
// text/template turns a function's panic into an error.
func (b *budget) spend(bytes int) {
	if b.data += bytes; b.data > maxData {
		panic(errData)
	}
}

// scan pays for comparing or hashing the strings among values.
func (b *budget) scan(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			b.spend(len(text))
		}
	}
}

// meterFunctions returns the template functions, charging to b.
func (b *budget) meterFunctions() template.FuncMap {
	metered := make(template.FuncMap, len(functions))
	for name, function := range functions {
		if _, free := selectors[name]; !free {
			function = b.meter(reflect.ValueOf(function), surcharges[name])
		}
		metered[name] = function
	}
	// A look-up costs as much as its keys, however large the map.
	metered["index"] = func(item any, keys ...any) (any, error) {
		b.scan(keys...)
		return index(item, keys...)
	}
	metered["hasKey"] = func(item any, key string) bool {
		b.scan(key)
		return hasKey(item, key)
	}
	return metered
}

func (b *budget) meter(function reflect.Value, surcharge func([]reflect.Value) int) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		for _, arg := range args {
			b.spend(size(arg))
		}
		if surcharge != nil {
			b.spend(surcharge(args))
		}
		results := call(args)
		b.spend(size(results[0]))
		return results
	}).Interface()
}

// size approximates the bytes in a value, counting a shared part each time that
// it occurs, as printing would. It stops counting once past maxData.
func size(value reflect.Value) int {
	total := itemSize
	switch value.Kind() {
	case reflect.String:
		total += value.Len()
	case reflect.Interface:
		return size(value.Elem())
	case reflect.Slice:
		for i := 0; i < value.Len() && total <= maxData; i++ {
			total += size(value.Index(i))
		}
	case reflect.Map:
		for entries := value.MapRange(); entries.Next() && total <= maxData; {
			total += size(entries.Key()) + size(entries.Value())
		}
	}
	return total
}

// output collects the text of one template.
type output struct {
	budget *budget
	text   strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	if o.budget.output += len(p); o.budget.output > maxOutput {
		return 0, errOutput
	}
	return o.text.Write(p)
}
