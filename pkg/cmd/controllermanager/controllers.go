package controllermanager

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/cluster"
	"github.com/convoy-release/convoy/pkg/internal/controller/differ"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/metrics"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier"
	"github.com/convoy-release/convoy/pkg/internal/controller/policy"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/rollout"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/controller/syncer"
	"github.com/convoy-release/convoy/pkg/internal/controller/treereader"
	"github.com/convoy-release/convoy/pkg/internal/controller/trigger"
)

// controllers contains what all shards of the process share.
type controllers struct {
	*options
	renders renderer.Config
	diffs   differ.Config
}

func (o *options) prepare() (framework.SetUp, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	plugins, err := o.plugins()
	if err != nil {
		return nil, fmt.Errorf("--plugin-config: %w", err)
	}
	// The child processes of the pools exit when this process exits.
	command := []string{self, renderCommand}
	c := &controllers{options: o}
	c.renders.Pool = render.NewPool(command, o.renderers, o.limits, plugins...)
	// The diffs have render processes of their own, so that no sync waits for a diff.
	c.diffs = differ.Config{Fetching: o.fetching, Pool: render.NewPool(command, 1, o.limits, plugins...), RestrictedPool: render.NewPool(command, 1, o.limits)}
	c.diffs.Fetching.MaxSize = cmp.Or(o.fetching.MaxSize, fetch.DefaultMaxSize)
	c.renders.Fetcher, err = fetch.NewClient(o.fetching)
	return c.setUp, err
}

func (c *controllers) setUp(manager *framework.Manager) error {
	if err := errors.Join(
		metrics.AddGauges(manager), cluster.Add(manager), policy.Add(manager), treereader.Add(manager), differ.Add(manager, c.diffs),
	); err != nil {
		return err
	}
	if c.triggers {
		if err := trigger.Add(manager); err != nil {
			return err
		}
	}
	outboxes, err := notifier.Add(manager, c.notifierHosts.Or(&c.fetching.Hosts))
	if err != nil {
		return err
	}
	addRollout := func(manager *framework.Manager, poller *source.Poller) error {
		return rollout.Add(manager, poller, outboxes)
	}
	return syncer.Add(manager, syncer.Config{Config: c.renders, GiveUpAfter: c.unreachableTimeout, Outboxes: outboxes, SharePolls: addRollout})
}
