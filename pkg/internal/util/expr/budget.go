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
	// maxSteps limits how many nodes of the syntax tree are visited. A node in a loop counts once for each iteration.
	maxSteps = 250_000
	// maxData limits the total size, in bytes, of the arguments and results of template functions.
	maxData = 16 << 20
	// itemSize is the number of bytes that each value counts for, in addition to the length of its text.
	itemSize = 16
)

var (
	errLength = errors.New("the template is longer than the limit of 1 MiB")
	errOutput = errors.New("the output exceeds the limit of 1 MiB")
	errSteps  = fmt.Errorf("the template exceeds the limit of %d steps", maxSteps)
	errData   = errors.New("the template's functions exceed the limit of 16 MiB of data")
)

// IsLimitError reports whether err is one of the errors for an exceeded size or cost limit. Unlike other errors, these errors never
// quote the template, the expression or a variable, so they cannot reveal a secret.
func IsLimitError(err error) bool {
	return slices.Contains([]error{errLength, errOutput, errSteps, errData, errCost}, err)
}

// budget counts the output bytes, steps and function data that templates have used so far.
type budget struct {
	output, steps, data int
}

func (b *budget) chargeSteps(count int) error {
	if b.steps += count; b.steps > maxSteps {
		return errSteps
	}
	return nil
}

// chargeBytes counts bytes against maxData. It panics when the limit is exceeded, because it runs inside template functions
// that cannot return an error. text/template turns the panic of a function into an error.
func (b *budget) chargeBytes(bytes int) {
	if b.data += bytes; b.data > maxData {
		panic(errData)
	}
}

// chargeStrings charges for comparing or hashing each value that is a string.
func (b *budget) chargeStrings(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			b.chargeBytes(len(text))
		}
	}
}

// meterFunctions returns the template functions, wrapped so that each call is charged to the budget.
func (b *budget) meterFunctions() template.FuncMap {
	metered := make(template.FuncMap, len(functions))
	for name, function := range functions {
		if _, free := selectors[name]; !free {
			function = b.meter(reflect.ValueOf(function), extraCosts[name])
		}
		metered[name] = function
	}
	// The cost of a lookup depends on the length of its keys, not on the size of the map.
	metered["index"] = func(item any, keys ...any) (any, error) {
		b.chargeStrings(keys...)
		return index(item, keys...)
	}
	metered["hasKey"] = func(item any, key string) bool {
		b.chargeStrings(key)
		return hasKey(item, key)
	}
	return metered
}

func (b *budget) meter(function reflect.Value, extraCost func([]reflect.Value) int) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(withAnyForInt(function.Type()), func(args []reflect.Value) []reflect.Value {
		args = convertInts(function.Type(), args)
		for _, arg := range args {
			b.chargeBytes(size(arg))
		}
		if extraCost != nil {
			b.chargeBytes(extraCost(args))
		}
		results := call(args)
		b.chargeBytes(size(results[0]))
		return results
	}).Interface()
}

// size estimates the number of bytes in a value. A part that the value refers to several times is counted each time, because
// printing the value would repeat that part. Counting stops when the total exceeds maxData.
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
