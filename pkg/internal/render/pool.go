package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// idleTimeout is how long a child waits for more work before its memory is given back.
const idleTimeout = 30 * time.Second

var errClosed = errors.New("the render pool is closed")

// Pool renders in child processes, which it starts on demand, reuses, and kills
// at a limit. It is safe for concurrent use.
type Pool struct {
	command     []string
	limits      Limits
	idleTimeout time.Duration
	// slots holds a token for each render in progress.
	slots chan struct{}
	// open ends when the pool is closed.
	open context.Context
	shut context.CancelFunc
	busy sync.WaitGroup

	mu sync.Mutex
	// idle is a stack, so that the children that the load does not need reach their timeout.
	idle []*child
}

// NewPool returns a pool of at most size children. command must run Serve on its standard input and output.
func NewPool(command []string, size int, limits Limits) *Pool {
	open, shut := context.WithCancel(context.Background())
	return &Pool{
		command:     slices.Clone(command),
		limits:      limits.withDefaults(),
		idleTimeout: idleTimeout,
		slots:       make(chan struct{}, max(size, 1)),
		open:        open,
		shut:        shut,
	}
}

// Render is like the function Render, within the pool's limits. It waits for a free child.
func (p *Pool) Render(ctx context.Context, request Request) ([]*unstructured.Unstructured, error) {
	if !p.enter() {
		return nil, errClosed
	}
	defer p.busy.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.open, func() { cancel(errClosed) })()

	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	r, err := p.run(ctx, job{request, p.limits})
	if err != nil {
		return nil, err
	}
	if r.Failed {
		return nil, errors.New(r.Error)
	}
	return decodeObjects(r.Objects)
}

// Close fails the renders in progress, and returns once they and the idle children have ended.
func (p *Pool) Close() {
	p.mu.Lock()
	p.shut()
	p.mu.Unlock()
	p.busy.Wait()
	for c := p.takeIdle(); c != nil; c = p.takeIdle() {
		c.stop()
	}
}

// enter registers a render for Close to wait for, unless it is too late.
func (p *Pool) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() != nil {
		return false
	}
	p.busy.Add(1)
	return true
}

func (p *Pool) run(ctx context.Context, j job) (result, error) {
	if c := p.takeIdle(); c != nil {
		// A child may have died while idle, and that is no fault of this render.
		if r, err := p.runOn(ctx, c, j); !errors.Is(err, errCrashed) {
			return r, err
		}
	}
	c, err := startChild(p.command)
	if err != nil {
		return result{}, fmt.Errorf("starting the renderer: %w", err)
	}
	return p.runOn(ctx, c, j)
}

func (p *Pool) runOn(ctx context.Context, c *child, j job) (result, error) {
	r, err := c.run(ctx, j)
	if err != nil {
		return result{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	c.retire = time.AfterFunc(p.idleTimeout, func() { p.retire(c) })
	return r, nil
}

func (p *Pool) takeIdle() *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	c := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	c.retire.Stop()
	return c
}

func (p *Pool) retire(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A render may have taken the child just as its timer fired.
	if i := slices.Index(p.idle, c); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		c.stop()
	}
}
