package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

var mapType = cel.MapType(cel.DynType, cel.DynType)

// Map is a compiled CEL expression that returns a map.
type Map struct {
	// Reads lists the parts of the variables that the expression may read.
	Reads []Path

	program cel.Program
}

// NewMap compiles an expression.
func NewMap(expression string, variableNames ...string) (*Map, error) {
	compiled, reads, err := compile(expression, mapType, variableNames)
	if err != nil {
		return nil, err
	}
	return &Map{Reads: reads, program: compiled}, nil
}

// Evaluate returns the result with the Go types that an Unstructured uses. The result shares no maps or lists with the
// variables.
func (m *Map) Evaluate(variables map[string]any) (map[string]any, error) {
	value, err := new(Meter).run(m.program, variables)
	if err != nil {
		return nil, err
	}
	mapper, ok := value.(traits.Mapper)
	if !ok {
		return nil, resultTypeError(value.Type().TypeName(), mapType)
	}
	return (&converter{}).object(mapper)
}

// converter converts CEL values to JSON values. It limits their total size, because a result that was cheap to compute can
// refer to the same large value many times.
type converter struct {
	size int
}

func (c *converter) value(value ref.Val) (any, error) {
	text, _ := value.(types.String)
	if c.size += len(`"",`) + len(text); c.size > maxOutput {
		return nil, errOutput
	}
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.String:
		return value.Value(), nil
	case types.Uint:
		if value > math.MaxInt64 {
			return nil, errors.New("the result contains an integer that is out of range")
		}
		return int64(value), nil
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return nil, errors.New("the result contains a number that is not finite")
		}
		return float64(value), nil
	case traits.Mapper:
		return c.object(value)
	case traits.Lister:
		return c.list(value)
	default:
		return nil, fmt.Errorf("the result contains a value of type %s, which cannot be converted to JSON", value.Type().TypeName())
	}
}

func (c *converter) object(mapper traits.Mapper) (map[string]any, error) {
	object := map[string]any{}
	for keys := mapper.Iterator(); keys.HasNext() == types.True; {
		key, ok := keys.Next().(types.String)
		if !ok {
			return nil, errors.New("the result has a key that is not a string")
		}
		c.size += len(key)
		var err error
		if object[string(key)], err = c.value(mapper.Get(key)); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (c *converter) list(lister traits.Lister) ([]any, error) {
	list := []any{}
	for items := lister.Iterator(); items.HasNext() == types.True; {
		item, err := c.value(items.Next())
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}
