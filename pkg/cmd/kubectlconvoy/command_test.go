package kubectlconvoy

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnknownCommandErrorListsTheAvailableCommands(t *testing.T) {
	for line, want := range map[string]string{
		"sync shop":            `unknown command "sync" for "kubectl convoy"; available commands: completion, fleet, import, notifier, release, render, status, ui, version`,
		"status shop":          `unexpected argument "shop"; to show one Release, run: kubectl convoy release status shop`,
		"release hook log web": `unknown command "log" for "kubectl convoy release hook"; available commands: list, logs, retry, skip`,
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(line))
		cmd.SetErr(io.Discard)
		assert.EqualError(t, cmd.Execute(), want)
	}
}
