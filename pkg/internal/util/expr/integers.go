package expr

import (
	"fmt"
	"math"
	"reflect"
	"slices"
)

// Variables and Sprig's arithmetic functions produce an int64, which text/template does not pass to a parameter of type int.
// So a function such as trunc is declared to accept any value, and its argument is converted before the call.

var intType = reflect.TypeFor[int]()

// withAnyForInt returns the type of a function, with any in place of each parameter of type int.
func withAnyForInt(function reflect.Type) reflect.Type {
	parameters := slices.Collect(function.Ins())
	if !slices.Contains(parameters, intType) {
		return function
	}
	for i, parameter := range parameters {
		if parameter == intType {
			parameters[i] = reflect.TypeFor[any]()
		}
	}
	return reflect.FuncOf(parameters, slices.Collect(function.Outs()), function.IsVariadic())
}

// convertInts converts, in place, the argument for each of the function's parameters of type int. Like budget.chargeBytes, it
// rejects a call by panicking.
func convertInts(function reflect.Type, args []reflect.Value) []reflect.Value {
	for i, arg := range args {
		if function.In(i) != intType {
			continue
		}
		value := arg.Elem()
		// text/template passes a constant such as 1e3 as a float.
		isWhole := value.CanFloat() && value.Float() == math.Trunc(value.Float()) && math.Abs(value.Float()) < math.MaxInt64
		if !value.CanInt() && !isWhole {
			panic(fmt.Errorf("expected an integer, but got %s", describeValue(arg.Interface())))
		}
		args[i] = value.Convert(intType)
	}
	return args
}
