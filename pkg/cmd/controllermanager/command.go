// Package controllermanager is the command line of convoy-controller-manager.
package controllermanager

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/controller/cluster"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/metrics"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/syncer"
	"github.com/convoy-release/convoy/pkg/internal/controller/trigger"
)

// renderCommand is what the program runs itself as, to render in a process that it can kill.
const renderCommand = "render-worker"

type options struct {
	fetching    upstream.Options
	renderers   int
	limits      engine.Limits
	pluginFile  string
	giveUpAfter time.Duration
	triggers    bool
}

// NewCommand returns the convoy-controller-manager command.
func NewCommand() *cobra.Command {
	var o options
	command := framework.NewCommand("convoy-controller-manager", "Fetch, render, apply and delete Releases", o.setUp)
	flags := command.Flags()
	flags.StringVar(&o.fetching.Dir, "cache-dir", filepath.Join(os.TempDir(), "convoy"), "Where fetched sources are kept.")
	flags.Int64Var(&o.fetching.MaxSize, "max-source-size", fetch.DefaultMaxSize, "The most bytes that a commit, a chart or a bundle may hold, unpacked.")
	o.fetching.Hosts.AddFlag(flags)
	flags.IntVar(&o.renderers, "render-workers", min(max(runtime.GOMAXPROCS(0), 2), 4), "How many renders may run at once.")
	flags.DurationVar(&o.limits.Time, "max-render-time", engine.DefaultLimits.Time, "The longest that a render may take.")
	flags.Int64Var(&o.limits.Memory, "max-render-memory", engine.DefaultLimits.Memory, "The most memory that a render may use, in bytes.")
	flags.IntVar(&o.limits.Objects, "max-render-objects", engine.DefaultLimits.Objects, "The most objects that a render may hold.")
	flags.Int64Var(&o.limits.Bytes, "max-render-size", engine.DefaultLimits.Bytes, "The most bytes that a render may hold.")
	flags.StringVar(&o.pluginFile, "plugin-config", "", "A file of ConfigManagementPlugins, which are the commands that Releases may render with.")
	flags.DurationVar(&o.giveUpAfter, "unreachable-deletion-timeout", 5*time.Minute, "How long a Release's deletion waits for a cluster that cannot be reached.")
	flags.BoolVar(&o.triggers, "triggers", false, "Make the objects of Triggers. The APIService of pullup.dev must be registered.")

	command.AddCommand(&cobra.Command{
		Use:    renderCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return engine.Serve(os.Stdin, os.Stdout) },
	})
	return command
}

func (o *options) setUp(manager *framework.Manager) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fetcher, err := fetch.NewClient(o.fetching)
	if err != nil {
		return err
	}
	if err := metrics.AddGauges(manager); err != nil {
		return err
	}
	if err := cluster.Add(manager); err != nil {
		return err
	}
	if o.triggers {
		if err := trigger.Add(manager); err != nil {
			return err
		}
	}
	plugins, err := o.plugins()
	if err != nil {
		return fmt.Errorf("--plugin-config: %w", err)
	}
	// The pool's children end with this process.
	pool := render.NewPool([]string{self, renderCommand}, o.renderers, o.limits, plugins...)
	return syncer.Add(manager, syncer.Config{Config: renderer.Config{Fetcher: fetcher, Pool: pool}, GiveUpAfter: o.giveUpAfter})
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
