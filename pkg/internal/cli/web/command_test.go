package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWithFlags(t *testing.T) {
	for command, want := range map[string]string{
		"":                                       "",
		"kubectl convoy release sync app -n a":   "kubectl convoy release sync app -n a --context 'my prod'",
		"kubectl convoy release hook skip -- -x": "kubectl convoy --context 'my prod' release hook skip -- -x",
		"kubectl describe -- role -x":            "kubectl --context 'my prod' describe -- role -x",
	} {
		assert.Equal(t, want, withFlags(command, "--context", "my prod"))
	}
}
