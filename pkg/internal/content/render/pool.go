package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

const (
	// idleTimeout is how long a child waits for more work before its memory is given back.
	idleTimeout = 30 * time.Second
	// quickRender is how long a render holds up the next although there is a place for that.
	quickRender = 500 * time.Millisecond
)

var errClosed = errors.New("the render pool is closed")

// Pool renders in child processes, which it starts on demand, reuses, and kills
// at a limit. It is safe for concurrent use.
type Pool struct {
	command     []string
	limits      engine.Limits
	plugins     []plugin.Plugin
	idleTimeout time.Duration
	// slots holds a token for each render in progress.
	slots chan struct{}
	// quick holds a token for each of those that has yet to prove slow.
	quick chan struct{}
	// open ends when the pool is closed.
	open context.Context
	shut context.CancelFunc
	busy sync.WaitGroup

	mu sync.Mutex
	// idle is a stack, so that the children that the load does not need reach their timeout.
	idle []*child
}

// NewPool returns a pool of at most size children. command must run Serve on its standard input and output.
func NewPool(command []string, size int, limits engine.Limits, plugins ...plugin.Plugin) *Pool {
	open, shut := context.WithCancel(context.Background())
	return &Pool{
		command:     slices.Clone(command),
		limits:      limits.WithDefaults(),
		plugins:     plugins,
		idleTimeout: idleTimeout,
		slots:       make(chan struct{}, max(size, 1)),
		quick:       make(chan struct{}, max(size/2, 1)),
		open:        open,
		shut:        shut,
	}
}

// Plan settles what a content is, and finds all that its render depends on.
func (p *Pool) Plan(ctx context.Context, input Input) (*Plan, error) {
	j := &engine.PlanJob{Content: engine.JSONContent{Content: input.Content}, App: input.App, Packed: input.Packed, Texts: map[int][]byte{}}
	o := newOracle(p.limits)
	o.sources[engine.OwnSource] = input.Source
	for i, values := range input.Values {
		j.Texts[i], o.sources[i] = values.Text, values.Repository
	}
	if input.Content.Type == core.ContentAuto || input.Content.Type == core.ContentPlugin {
		j.Plugins = p.plugins
	}
	if err := checkPaths(ctx, o, &input.Content); err != nil {
		return nil, err
	}
	plan := &Plan{source: input.Source}
	r, err := p.do(ctx, &task{job: engine.Job{Plan: j}, oracle: o, needsScratch: len(j.Plugins) > 0, finish: func(ctx context.Context, r engine.Result) (err error) {
		plan.Digest, err = o.digest(ctx, r.Used)
		return err
	}})
	if err != nil {
		return nil, err
	}
	plan.Content, plan.Files, plan.Extra, plan.Missing, plan.recipe = r.Recipe.Content.Content, r.Used, r.Extra, r.Missing, r.Recipe
	return plan, nil
}

// checkPaths opens the content's source, and passes on its error for a path of the content that is missing. It reads no file.
func checkPaths(ctx context.Context, o *oracle, content *core.Content) error {
	files, err := o.open(ctx, engine.OwnSource)
	if err != nil {
		return err
	}
	for _, given := range engine.PathsOf(content) {
		name, err := engine.CleanPath(given)
		if err == nil {
			_, err = files.IsDir(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Render makes the objects of a plan, which can be rendered any number of times.
func (p *Pool) Render(ctx context.Context, plan *Plan, options Options) (*engine.Output, error) {
	output := &engine.Output{
		Objects: plan.recipe.Objects, Warnings: plan.recipe.Warnings,
		Namespace: plan.recipe.App.Namespace, ArgoCD: plan.Content.Compatibility == core.CompatibilityArgoCD,
	}
	if plan.recipe.Rendered {
		return output, nil
	}
	j := &engine.RenderJob{
		Recipe: plan.recipe, Dependencies: len(options.Dependencies),
		Capabilities: options.Capabilities, IsUpgrade: options.IsUpgrade, Revision: options.Revision,
	}
	o := newOracle(p.limits)
	o.lookup, o.sources[engine.OwnSource] = options.Lookup, plan.source
	for i, dependency := range options.Dependencies {
		o.sources[i] = dependency
	}
	r, err := p.do(ctx, &task{job: engine.Job{Render: j}, oracle: o, needsScratch: plan.recipe.Plugin != nil})
	if err != nil {
		return nil, err
	}
	output.Objects = r.Objects
	return output, nil
}

// Mentions reports whether any file of a plan contains one of the words.
func (p *Pool) Mentions(ctx context.Context, plan *Plan, words ...string) (bool, error) {
	o := newOracle(p.limits)
	o.sources[engine.OwnSource] = plan.source
	r, err := p.do(ctx, &task{job: engine.Job{Search: &engine.SearchJob{Files: plan.Files, Words: words}}, oracle: o})
	return r.Mentioned, err
}

// Limits returns those of each render.
func (p *Pool) Limits() engine.Limits {
	return p.limits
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

// takePlace waits for a render's turn. Quick renders share half of the places, so that a burst of them starts few children.
// The others are there for when one is slow.
func (p *Pool) takePlace(ctx context.Context) (leave func(), err error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case p.quick <- struct{}{}:
	case <-ctx.Done():
		<-p.slots
		return nil, context.Cause(ctx)
	}
	slow := time.AfterFunc(quickRender, func() { <-p.quick })
	return func() {
		if slow.Stop() {
			<-p.quick
		}
		<-p.slots
	}, nil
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

func (p *Pool) run(ctx context.Context, j *engine.Job, respond responder) (engine.Result, error) {
	if c := p.takeIdle(); c != nil {
		// A child may have died while idle, and that is no fault of this render.
		if r, err := p.runOn(ctx, c, j, respond); !errors.Is(err, errCrashed) {
			return r, err
		}
	}
	c, err := startChild(p.command)
	if err != nil {
		return engine.Result{}, fmt.Errorf("starting the renderer: %w", err)
	}
	return p.runOn(ctx, c, j, respond)
}

func (p *Pool) runOn(ctx context.Context, c *child, j *engine.Job, respond responder) (engine.Result, error) {
	r, err := c.run(ctx, j, respond)
	if err != nil {
		return engine.Result{}, err
	}
	if r.Spent {
		c.stop()
		return r, nil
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
