package kubectlconvoy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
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

// enumFlag is a flag that accepts one of a fixed list of values. The comparison ignores case.
type enumFlag[T ~string] struct {
	value   *T
	allowed []T
	// display returns a value in the form that help and shell completion show.
	display func(T) string
}

func toString[T ~string](value T) string { return string(value) }

func (f enumFlag[T]) String() string { return string(*f.value) }
func (f enumFlag[T]) Type() string   { return "string" }

func (f enumFlag[T]) Set(name string) error {
	i := slices.IndexFunc(f.allowed, func(value T) bool { return strings.EqualFold(string(value), name) })
	if i < 0 {
		return fmt.Errorf("must be one of %s", strings.Join(f.names(), ", "))
	}
	*f.value = f.allowed[i]
	return nil
}

func (f enumFlag[T]) names() []string {
	names := make([]string, len(f.allowed))
	for i, value := range f.allowed {
		names[i] = f.display(value)
	}
	return names
}

func (f enumFlag[T]) addTo(cmd *cobra.Command, name, shorthand, usage string) {
	cmd.Flags().VarP(f, name, shorthand, usage+" One of: "+strings.Join(f.names(), ", ")+".")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(f.names(), cobra.ShellCompDirectiveNoFileComp)))
}

func addPhaseFlag(cmd *cobra.Command, phase *core.HookPhase) {
	enumFlag[core.HookPhase]{phase, protocol.RunPhases, protocol.FieldName}.addTo(cmd, "phase", "", "Select only hooks of this phase.")
}

// addOutputFlag adds --output. The first format is the default.
func addOutputFlag(cmd *cobra.Command, format *terminal.Format, formats ...terminal.Format) {
	*format = formats[0]
	enumFlag[terminal.Format]{format, formats, toString[terminal.Format]}.addTo(cmd, "output", "o", "Output format.")
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, defaultValue time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", defaultValue,
		"How long to wait, such as 30s or 10m. Zero means no limit. A timeout ends only this command, not the work in the cluster.")
}

func addWaitFlags(cmd *cobra.Command, wait *cli.Wait, usage string) {
	cmd.Flags().BoolVar(&wait.Enabled, "wait", false, usage)
	addTimeoutFlag(cmd, &wait.Timeout, defaultTimeout)
}

// checkNotEmpty rejects a flag that was given an empty value. Such a value usually comes from an unset variable in a script, and
// would silently turn off the check that the flag asks for.
func checkNotEmpty(cmd *cobra.Command, name string) error {
	if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
		return fmt.Errorf("--%s must not be empty", name)
	}
	return nil
}

func addRunFlags(cmd *cobra.Command, filter *cli.RunFilter) {
	cmd.Flags().Int64Var(&filter.Sync, "sync", 0, "Select only runs of the sync with this number.")
	cmd.Flags().Int32Var(&filter.Attempt, "attempt", 0, "Select only runs with this attempt number. Attempts are counted from 1 in each sync.")
	cmd.Flags().StringVar(&filter.ReleaseUID, "release-uid", "",
		"Select the runs of an earlier Release that had the same name, by its UID. The list command prints these UIDs.")
}

// addDryRunFlag adds --dry-run. After the flags are parsed, the returned function reports whether a dry run was requested.
func addDryRunFlag(cmd *cobra.Command, what string) func() bool {
	dryRun := "none"
	enumFlag[string]{&dryRun, []string{"none", "server"}, toString[string]}.addTo(cmd, "dry-run", "",
		"If server, the API server validates "+what+" but does not store them.")
	return func() bool { return dryRun == "server" }
}

// inputFlags are --filename and --from-string, the two ways to pass one document to a command.
type inputFlags struct {
	cmd *cobra.Command
	// files is a list so that a second -f can be reported as an error. Users expect every -f to be read, as in kubectl, and with
	// a single string the second -f would silently replace the first.
	files  []string
	inline string
}

func addInputFlags(cmd *cobra.Command, what string) *inputFlags {
	in := &inputFlags{cmd: cmd}
	addFilenameFlag(cmd, &in.files, "The file that contains "+what+", in YAML or JSON.")
	cmd.Flags().StringVar(&in.inline, "from-string", "", "A YAML or JSON string that contains "+what+". Use it instead of --filename.")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-string")
	return in
}

func addFilenameFlag(cmd *cobra.Command, files *[]string, usage string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, usage+" Use - to read standard input.")
	utilruntime.Must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// readFile reads a file, or standard input if the name is "-". origin is the name to use for the input in error messages.
func readFile(cmd *cobra.Command, file string) (origin string, data []byte, err error) {
	if file == "-" {
		data, err = io.ReadAll(cmd.InOrStdin())
		return "standard input", data, err
	}
	data, err = os.ReadFile(file)
	return file, data, err
}

// readInput parses the document from --filename or --from-string for the named Release. It returns the zero value if neither flag
// was given.
func readInput[T any](in *inputFlags, client *cli.Client, name string, parse func([]byte, types.NamespacedName) (T, error)) (parsed T, err error) {
	origin, data := "--from-string", []byte(in.inline)
	switch {
	case in.cmd.Flags().Changed("from-string"):
	case len(in.files) == 0:
		return parsed, nil
	case len(in.files) > 1:
		return parsed, fmt.Errorf("--filename was given %d times, but this command reads only one file; combine the files into one document", len(in.files))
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

// explainFlagError replaces the name of a strconv function in pflag's error with the kind of value that the flag accepts.
func explainFlagError(err error) error {
	cause, ok := errors.AsType[*strconv.NumError](err)
	if !ok {
		return err
	}
	problem := "must be an integer"
	switch {
	case cause.Func == "ParseBool":
		problem = "must be true or false"
	case errors.Is(cause, strconv.ErrRange):
		problem = "the number is out of range"
	}
	return errors.New(strings.TrimSuffix(err.Error(), cause.Error()) + problem)
}
