// Package controllermanager implements the convoy-controller-manager command.
package controllermanager

import (
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/content/sops"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// renderCommand is the hidden subcommand with which the program starts itself as a child process. Renders run in child processes,
// so that a render which exceeds its limits can be killed.
const renderCommand = "render-worker"

type options struct {
	fetching           upstream.Options
	notifierHosts      address.Hosts
	renderers          int
	limits             engine.Limits
	pluginFile         string
	unreachableTimeout time.Duration
	triggers           bool
}

// NewCommand returns the convoy-controller-manager command.
func NewCommand() *cobra.Command {
	var o options
	command := framework.NewCommand("convoy-controller-manager", "Fetch, render, apply and delete Releases", o.prepare)
	flags := command.Flags()
	flags.StringVar(&o.fetching.Dir, "cache-dir", filepath.Join(os.TempDir(), "convoy"), "The directory in which fetched sources are cached.")
	flags.Int64Var(&o.fetching.MaxSize, "max-source-size", fetch.DefaultMaxSize, "The maximum unpacked size of a Git commit, a chart or an OCI artifact, in bytes.")
	o.fetching.Hosts.AddFlag(flags)
	o.notifierHosts.AddNotifierFlag(flags)
	flags.IntVar(&o.renderers, "render-workers", min(max(runtime.GOMAXPROCS(0), 2), 4), "The maximum number of concurrent renders.")
	flags.DurationVar(&o.limits.Time, "max-render-time", engine.DefaultLimits.Time, "The maximum duration of a render.")
	flags.Int64Var(&o.limits.Memory, "max-render-memory", engine.DefaultLimits.Memory, "The maximum memory that a render may use, in bytes.")
	flags.IntVar(&o.limits.Objects, "max-render-objects", engine.DefaultLimits.Objects, "The maximum number of objects in a render.")
	flags.Int64Var(&o.limits.Bytes, "max-render-size", engine.DefaultLimits.Bytes, "The maximum total size of the objects in a render, in bytes.")
	flags.StringVar(&o.pluginFile, "plugin-config", "", "The path of a file with ConfigManagementPlugins. These define the commands that Releases can use to render their content.")
	flags.DurationVar(&o.unreachableTimeout, "unreachable-deletion-timeout", 5*time.Minute, "How long the deletion of a Release waits for an unreachable target cluster. After that, the Release is deleted and its objects are left behind.")
	flags.BoolVar(&o.triggers, "triggers", false, "Run the controller that creates the objects of Triggers. The APIService for pullup.dev must be registered.")

	command.AddCommand(&cobra.Command{
		Use:    renderCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return engine.ServeDecrypting(os.Stdin, os.Stdout, sops.Decrypt) },
	})
	return command
}

func (o *options) plugins() ([]plugin.Plugin, error) {
	if o.pluginFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(o.pluginFile)
	if err != nil {
		return nil, err
	}
	return plugin.Parse(text)
}
