package web

import (
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// withFlags adds flags to a kubectl command that the page shows.
func withFlags(command string, flags ...string) string {
	words := text.Command("", nil, flags...)
	if command == "" || words == "" {
		return command
	}
	if !strings.Contains(command, " -- ") {
		return command + words
	}
	// What follows "--" is not a flag. kubectl finds a plugin only if its name comes before the first flag.
	program := "kubectl"
	if strings.HasPrefix(command, "kubectl convoy ") {
		program = "kubectl convoy"
	}
	return program + words + strings.TrimPrefix(command, program)
}

// kubeconfigFlag returns the only one of the flags that also applies to another context.
func kubeconfigFlag(flags []string) []string {
	if i := slices.Index(flags, "--kubeconfig"); i >= 0 {
		return flags[i : i+2]
	}
	return nil
}

// command returns a command that acts on the same cluster, and as the same user, as the page.
func (s *Session) command(command string) string {
	return withFlags(command, s.Flags...)
}
