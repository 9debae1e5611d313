package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

// maxResponseWait is how long a child may wait for a response before it is stopped and its slot is given to another render.
const maxResponseWait = time.Second

// errSlowResponse ends an attempt whose request is still being loaded after maxResponseWait.
var errSlowResponse = errors.New("the response to the child's request is slow")

// task runs one job in a pool, in one or more attempts. A source or a cluster that hangs must not occupy a child. So when a
// response is slow, the child is stopped, and the job starts again from the beginning once the handler has loaded the data.
type task struct {
	pool    *Pool
	job     engine.Job
	handler *requestHandler
	// needsScratch is true if the job may run a plugin, and therefore needs a scratch directory.
	needsScratch bool
	// finish, if set, runs in the parent after a successful job, while the job still has its slot.
	finish func(context.Context, engine.Result) error
	// timeLeft is the rest of the time limit, which all attempts share.
	timeLeft time.Duration
	// lastRequest is the request that the handler is loading or has loaded last, and loaded receives the result of that load.
	lastRequest engine.Request
	loaded      chan error
}

func (p *Pool) do(ctx context.Context, t *task) (engine.Result, error) {
	if !p.register() {
		return engine.Result{}, errClosed
	}
	defer p.inProgress.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.ctx, func() { cancel(errClosed) })()

	t.pool, t.job.Limits, t.timeLeft, t.loaded = p, p.limits, p.limits.Time, make(chan error, 1)
	for {
		r, err := t.attempt(ctx)
		switch {
		case errors.Is(err, errSlowResponse):
			if err := t.waitForLoad(ctx); err != nil {
				return engine.Result{}, err
			}
		case err != nil:
			return engine.Result{}, err
		case r.Failed:
			return engine.Result{}, errors.New(r.Error)
		default:
			return r, nil
		}
	}
}

// attempt waits for a free child, and runs the job on it.
func (t *task) attempt(ctx context.Context) (engine.Result, error) {
	release, err := t.pool.acquireSlot(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	defer release()
	if t.needsScratch {
		var err error
		if t.job.Scratch, err = os.MkdirTemp("", "convoy-plugin-"); err != nil {
			return engine.Result{}, fmt.Errorf("creating a scratch directory for plugins: %w", err)
		}
		defer engine.RemoveScratch(t.job.Scratch)
	}
	timedCtx, stop := t.startClock(ctx)
	defer stop()
	r, err := t.pool.run(timedCtx, &t.job, func(req engine.Request, sendChunk func(engine.Response) error) (resp engine.Response, err error) {
		if !t.handler.isReady(req) {
			if err := t.loadWithTimeout(ctx, timedCtx, req); err != nil {
				return engine.Response{}, err
			}
		}
		// Convert a panic to an error, so that the child is stopped as it is after any other error.
		err = panics.Catch(func() (err error) {
			resp, err = t.handler.respond(timedCtx, req, sendChunk)
			return err
		})
		return resp, err
	})
	if err == nil && !r.Failed && t.finish != nil {
		err = t.finish(ctx, r)
	}
	return r, err
}

// loadWithTimeout makes the handler load the data for a request, and waits for at most maxResponseWait. After that, it returns
// errSlowResponse and the load continues in the background until ctx ends.
func (t *task) loadWithTimeout(ctx, timedCtx context.Context, req engine.Request) error {
	t.lastRequest = req
	go func() { t.loaded <- panics.Catch(func() error { return t.handler.load(ctx, req) }) }()
	select {
	case err := <-t.loaded:
		return err
	case <-time.After(maxResponseWait):
		return errSlowResponse
	case <-timedCtx.Done():
		return context.Cause(timedCtx)
	}
}

// waitForLoad waits for a load that continues in the background. The wait for a chart's lookup call counts towards the time limit
// of the render. Other waits do not count; the download of a source has its own time limit.
func (t *task) waitForLoad(ctx context.Context) error {
	if t.lastRequest.Verb == engine.VerbLookup {
		var stop func()
		ctx, stop = t.startClock(ctx)
		defer stop()
	}
	select {
	case err := <-t.loaded:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// startClock returns a context that ends at the time limit, and a function that stops the clock and updates timeLeft.
func (t *task) startClock(ctx context.Context) (context.Context, func()) {
	deadline := time.Now().Add(t.timeLeft)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, t.job.Limits.TimeError())
	return ctx, func() {
		cancel()
		t.timeLeft = time.Until(deadline)
	}
}
