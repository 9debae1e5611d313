package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestPossibleRemovals(t *testing.T) {
	rolling, pause := []string{"spec", "s", "rolling"}, []string{"spec", "s", "pause"}
	for name, test := range map[string]struct {
		field, theirs string
		want          []removal
	}{
		"the error names the default":            {"spec.s.rolling", "{}", []removal{{rolling}}},
		"the error names the parent":             {"spec.s", "{}", []removal{{pause}, {rolling}}},
		"the error names the rendered field":     {"spec.s.type", "{}", []removal{{pause}, {rolling}}},
		"a field of someone else stays":          {"spec.s", `{"f:s": {"f:pause": {}}}`, []removal{{rolling}}},
		"a map with a key of someone else stays": {"spec.s", `{"f:s": {"f:rolling": {"f:surge": {}}}}`, []removal{{pause}}},
		"the error is about a list item":         {"spec.ports[0].name", "{}", nil},
		"the error names no field":               {"", "{}", nil},
	} {
		t.Run(name, func(t *testing.T) {
			live := liveWith(t, "{s: {type: a, pause: 1, rolling: {surge: 1}}}", "{}", test.theirs)
			err := invalid("Widget", &field.Error{Type: field.ErrorTypeForbidden, Field: test.field})
			assert.Equal(t, test.want, possibleRemovals(parse(t, "spec: {s: {type: b}}"), live, err))
		})
	}
}
