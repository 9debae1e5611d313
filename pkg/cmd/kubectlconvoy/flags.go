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
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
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
	choice[core.HookPhase]{phase, lifecycle.Phases, lifecycle.FieldName}.addTo(cmd, "phase", "", "The hook's phase")
}

// addOutputFlag takes the first format for the default.
func addOutputFlag(cmd *cobra.Command, format *cli.Format, formats ...cli.Format) {
	*format = formats[0]
	choice[cli.Format]{format, formats, asIs[cli.Format]}.addTo(cmd, "output", "o", "Output format")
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

// hookInput is where a command takes hooks from.
type hookInput struct {
	cmd *cobra.Command
	// files is a list only so that a second -f, which kubectl would read too, does not silently replace the first.
	files  []string
	inline string
}

func (in *hookInput) addTo(cmd *cobra.Command) {
	in.cmd = cmd
	cmd.Flags().StringArrayVarP(&in.files, "filename", "f", nil, "File that holds the hooks, in YAML or JSON; - is standard input")
	cmd.Flags().StringVar(&in.inline, "from-string", "", "The hooks themselves, in YAML or JSON")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-string")
	utilruntime.Must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// read returns nil if neither flag was given.
func (in *hookInput) read(client *cli.Client, name string) (hooks *core.ReleaseLifecycle, err error) {
	var origin string
	var data []byte
	switch {
	case in.cmd.Flags().Changed("from-string"):
		origin, data = "--from-string", []byte(in.inline)
	case len(in.files) == 0:
		return nil, nil
	case len(in.files) > 1:
		return nil, fmt.Errorf("--filename was given %d times, and all hooks must be in one file", len(in.files))
	case in.files[0] == "-":
		origin = "standard input"
		data, err = io.ReadAll(client.In)
	default:
		origin = in.files[0]
		data, err = os.ReadFile(origin)
	}
	if err != nil {
		return nil, err
	}
	if hooks, err = cli.ParseLifecycle(data, types.NamespacedName{Namespace: client.Namespace, Name: name}); err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return hooks, nil
}
