package kubectlconvoy

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnknownCommandErrorListsTheAvailableCommands(t *testing.T) {
	for line, want := range map[string]string{
		"status shop":          `unknown command "status" for "kubectl convoy"; available commands: completion, import, release, render, version`,
		"release hook log web": `unknown command "log" for "kubectl convoy release hook"; available commands: list, logs, retry, skip`,
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(line))
		cmd.SetErr(io.Discard)
		assert.EqualError(t, cmd.Execute(), want)
	}
}
