package kubectlconvoy

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	exampleCommand = regexp.MustCompile(`(?m)^  (?:[^#\n]*\| )?kubectl convoy ([^>\n]*)`)
	shellWord      = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
)

func TestEveryExampleUsesValidArgumentsAndFlags(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		examples := exampleCommand.FindAllStringSubmatch(parent.Example, -1)
		assert.True(t, parent.HasSubCommands() || len(examples) > 0, "%s has no example", parent.CommandPath())
		for _, example := range examples {
			cmd, args, err := NewCommand().Find(shellWord.FindAllString(example[1], -1))
			require.NoError(t, err, example[0])
			require.NoError(t, cmd.ParseFlags(args), example[0])
			require.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), example[0])
			require.NoError(t, cmd.ValidateRequiredFlags(), example[0])
			require.NoError(t, cmd.ValidateFlagGroups(), example[0])
		}
		for _, child := range parent.Commands() {
			visit(child)
		}
	}
	visit(NewCommand())
}

func TestArgumentErrorsSayWhatIsExpected(t *testing.T) {
	for line, want := range map[string]string{
		"release status":                               "the name of a Release is required; usage: kubectl convoy release status NAME [flags]",
		"release diff shop blog":                       `unexpected argument "blog"; usage: kubectl convoy release diff NAME [flags]`,
		"release rollback shop --to=last":              `invalid argument "last" for "--to" flag: must be an integer`,
		"release sync shop --prune=maybe":              `invalid argument "maybe" for "--prune" flag: must be true or false`,
		"release hook list shop --attempt=99999999999": `invalid argument "99999999999" for "--attempt" flag: the number is out of range`,
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(line))
		cmd.SetErr(io.Discard)
		assert.EqualError(t, cmd.Execute(), want)
	}
}
