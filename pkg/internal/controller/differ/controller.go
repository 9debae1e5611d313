// Package differ is the controller that answers DiffRequests. It renders another version of a Release's source, and says what a
// sync of that version would do.
//
// A diff must not disturb a sync. So the differ has workers, render processes and a download cache of its own, opens no watch in
// a target cluster, and writes only DiffTasks.
package differ

import (
	"context"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/task"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

const workers = 4

// Config configures the differ.
type Config struct {
	Fetching upstream.Options
	// Pool renders for users who may update the Release, and RestrictedPool for all others. RestrictedPool must have no plugins.
	// The pools are separate so that unreviewed content never runs in a process that has seen a Secret.
	Pool, RestrictedPool *render.Pool
}

type differ struct {
	*framework.Manager
	config    Config
	fetcher   *fetch.Client
	sources   *source.Poller
	revisions *revisionstore.Store
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager, config Config) error {
	fetcher, err := fetch.NewClient(config.Fetching)
	if err != nil {
		return err
	}
	d := &differ{manager, config, fetcher, source.NewOnDemand(manager.GetClient(), fetcher), revisionstore.New(manager.GetClient())}
	manager.OnStop(d.sources.Stop)
	return task.Add(manager, task.Kind[*core.DiffTask]{
		Controller: "differ", Noun: "diff", Workers: workers, Lifetime: protocol.DiffTaskLifetime,
		New:        func() *core.DiffTask { return &core.DiffTask{} },
		IsAnswered: func(t *core.DiffTask) bool { return t.Result != nil },
		Answer: func(ctx context.Context, t *core.DiffTask) error {
			result, err := d.answer(ctx, t)
			if err != nil {
				return err
			}
			setResult(t, result)
			return shrink(result, maxResultSize)
		},
		Fail: func(t *core.DiffTask, message string) { setResult(t, &core.DiffResult{Failure: message}) },
	})
}

func setResult(t *core.DiffTask, result *core.DiffResult) {
	result.Restricted = !t.Spec.Unrestricted
	t.Result, t.Spec.Request.Files = result, nil
}
