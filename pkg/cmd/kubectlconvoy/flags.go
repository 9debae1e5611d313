package kubectlconvoy

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const defaultTimeout = 5 * time.Minute

// choice is a flag that takes one of a few words, in any case.
type choice[T ~string] struct {
	value   *T
	allowed []T
	// spell returns a value as help and completion show it.
	spell func(T) string
}

func asIs[T ~string](value T) string { return string(value) }

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "string" }

func (c choice[T]) Set(word string) error {
	i := slices.IndexFunc(c.allowed, func(value T) bool { return strings.EqualFold(string(value), word) })
	if i < 0 {
		return fmt.Errorf("must be one of %s", strings.Join(c.words(), ", "))
	}
	*c.value = c.allowed[i]
	return nil
}

func (c choice[T]) words() []string {
	words := make([]string, len(c.allowed))
	for i, value := range c.allowed {
		words[i] = c.spell(value)
	}
	return words
}

func (c choice[T]) addTo(cmd *cobra.Command, name, shorthand, usage string) {
	cmd.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(c.words(), ", "))
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp)))
}

func addPhaseFlag(cmd *cobra.Command, phase *core.HookPhase) {
	choice[core.HookPhase]{phase, protocol.Phases, protocol.FieldName}.addTo(cmd, "phase", "", "The hook's phase")
}

// addOutputFlag takes the first format for the default.
func addOutputFlag(cmd *cobra.Command, format *terminal.Format, formats ...terminal.Format) {
	*format = formats[0]
	choice[terminal.Format]{format, formats, asIs[terminal.Format]}.addTo(cmd, "output", "o", "Output format")
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, byDefault time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", byDefault, "How long to wait; 0 is no limit. Giving up stops nothing in the cluster")
}

func addWaitFlags(cmd *cobra.Command, wait *cli.Wait, usage string) {
	cmd.Flags().BoolVar(&wait.Enabled, "wait", false, usage)
	addTimeoutFlag(cmd, &wait.Timeout, defaultTimeout)
}

func addRunFlags(cmd *cobra.Command, filter *cli.RunFilter) {
	cmd.Flags().Int64Var(&filter.Sync, "sync", 0, "Only runs of the sync with this number")
	cmd.Flags().Int32Var(&filter.Attempt, "attempt", 0, "Only runs with this number within their sync")
	cmd.Flags().StringVar(&filter.ReleaseUID, "release-uid", "", "The UID of an earlier Release of the same name, whose runs are meant")
}

// addDryRunFlag returns a function that tells, once the flags are parsed, whether to store nothing.
func addDryRunFlag(cmd *cobra.Command, what string) func() bool {
	dryRun := "none"
	choice[string]{&dryRun, []string{"none", "server"}, asIs[string]}.addTo(cmd, "dry-run", "", "Where to check "+what+" without storing them")
	return func() bool { return dryRun == "server" }
}

// input is where a command takes one document from.
type input struct {
	cmd *cobra.Command
	// files is a list only so that a second -f, which kubectl would read too, does not silently replace the first.
	files  []string
	inline string
}

func addInputFlags(cmd *cobra.Command, what string) *input {
	in := &input{cmd: cmd}
	addFilenameFlag(cmd, &in.files, "File that holds "+what)
	cmd.Flags().StringVar(&in.inline, "from-string", "", "Text that holds "+what+", in YAML or JSON")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-string")
	return in
}

func addFilenameFlag(cmd *cobra.Command, files *[]string, usage string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, usage+", in YAML or JSON; - is standard input")
	utilruntime.Must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// readFile also returns what to call the file in an error.
func readFile(cmd *cobra.Command, file string) (origin string, data []byte, err error) {
	if file == "-" {
		data, err = io.ReadAll(cmd.InOrStdin())
		return "standard input", data, err
	}
	data, err = os.ReadFile(file)
	return file, data, err
}

// readInput parses the document for a Release. It returns the zero value if neither flag was given.
func readInput[T any](in *input, client *cli.Client, name string, parse func([]byte, types.NamespacedName) (T, error)) (parsed T, err error) {
	origin, data := "--from-string", []byte(in.inline)
	switch {
	case in.cmd.Flags().Changed("from-string"):
	case len(in.files) == 0:
		return parsed, nil
	case len(in.files) > 1:
		return parsed, fmt.Errorf("--filename was given %d times, and all must be in one file", len(in.files))
	default:
		if origin, data, err = readFile(in.cmd, in.files[0]); err != nil {
			return parsed, err
		}
	}
	if parsed, err = parse(data, types.NamespacedName{Namespace: client.Namespace, Name: name}); err != nil {
		err = fmt.Errorf("%s: %w", origin, err)
	}
	return parsed, err
}
