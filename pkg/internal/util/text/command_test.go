package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANameStaysOneArgumentOfACommand(t *testing.T) {
	for name, want := range map[string]string{
		"job/migrate": "get job/migrate -n shop",
		"a;$(id)":     "get 'a;$(id)' -n shop",
		`a\'; id`:     `get 'a'\\''\''; id' -n shop`,
		"a\nid":       "get 'a id' -n shop",
		"--server=x":  "get -n shop -- '--server=x'",
	} {
		assert.Equal(t, want, Command("get", []string{name}, "-n", "shop"))
	}
}
