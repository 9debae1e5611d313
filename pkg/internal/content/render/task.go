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

// patience is how long a child waits for an answer before its place goes to other work.
const patience = time.Second

// errImpatient ends an attempt whose question is still being answered.
var errImpatient = errors.New("the answer is slow to come")

// task is a job on its way through a pool. A source or a cluster that hangs must hold no child, so when an answer
// is slow the child is given up, and the job starts again once the oracle has it.
type task struct {
	pool   *Pool
	job    engine.Job
	oracle *oracle
	// needsScratch says that the job may run a plugin.
	needsScratch bool
	// finish, if set, is work in the parent that follows a successful job and has to stay in its slot.
	finish func(context.Context, engine.Result) error
	// timeLeft is shared by all attempts.
	timeLeft time.Duration
	asked    engine.Question
	replies  chan error
}

func (p *Pool) do(ctx context.Context, t *task) (engine.Result, error) {
	if !p.enter() {
		return engine.Result{}, errClosed
	}
	defer p.busy.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.open, func() { cancel(errClosed) })()

	t.pool, t.job.Limits, t.timeLeft, t.replies = p, p.limits, p.limits.Time, make(chan error, 1)
	for {
		r, err := t.attempt(ctx)
		switch {
		case errors.Is(err, errImpatient):
			if err := t.awaitReply(ctx); err != nil {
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
	leave, err := t.pool.takePlace(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	defer leave()
	if t.needsScratch {
		var err error
		if t.job.Scratch, err = os.MkdirTemp("", "convoy-plugin-"); err != nil {
			return engine.Result{}, fmt.Errorf("making a directory for plugins: %w", err)
		}
		defer engine.RemoveScratch(t.job.Scratch)
	}
	timed, stop := t.startClock(ctx)
	defer stop()
	r, err := t.pool.run(timed, &t.job, func(q engine.Question, sendChunk func(engine.Answer) error) (a engine.Answer, err error) {
		if !t.oracle.isReady(q) {
			if err := t.awaitBriefly(ctx, timed, q); err != nil {
				return engine.Answer{}, err
			}
		}
		// The child has to be stopped after a panic, as after any other error.
		err = panics.Catch(func() (err error) {
			a, err = t.oracle.answer(timed, q, sendChunk)
			return err
		})
		return a, err
	})
	if err == nil && !r.Failed && t.finish != nil {
		err = t.finish(ctx, r)
	}
	return r, err
}

// awaitBriefly has the oracle get ready for a question. If that is slow, it goes on in the background until ctx ends.
func (t *task) awaitBriefly(ctx, timed context.Context, q engine.Question) error {
	t.asked = q
	go func() { t.replies <- panics.Catch(func() error { return t.oracle.await(ctx, q) }) }()
	select {
	case err := <-t.replies:
		return err
	case <-time.After(patience):
		return errImpatient
	case <-timed.Done():
		return context.Cause(timed)
	}
}

// awaitReply counts the wait for a cluster towards the time limit. A source has limits of its own.
func (t *task) awaitReply(ctx context.Context) error {
	if t.asked.Verb == engine.VerbLookup {
		var stop func()
		ctx, stop = t.startClock(ctx)
		defer stop()
	}
	select {
	case err := <-t.replies:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// startClock returns a context that ends at the time limit, and a function that stops the clock.
func (t *task) startClock(ctx context.Context) (context.Context, func()) {
	deadline := time.Now().Add(t.timeLeft)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, t.job.Limits.TimeError())
	return ctx, func() {
		cancel()
		t.timeLeft = time.Until(deadline)
	}
}
