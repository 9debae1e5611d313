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
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

const (
	// idleTimeout is how long an idle child is kept before it is stopped to free its memory.
	idleTimeout = 30 * time.Second
	// slowRenderThreshold is how long a render runs before it counts as slow. Until then, it can make other renders wait even
	// though slots are free. See acquireSlot.
	slowRenderThreshold = 500 * time.Millisecond
)

var errClosed = errors.New("the render pool is closed")

// Pool runs renders in child processes. It starts the children on demand, reuses them, and kills a child that exceeds a limit. It
// is safe for concurrent use.
type Pool struct {
	command     []string
	limits      engine.Limits
	plugins     []plugin.Plugin
	idleTimeout time.Duration
	size        int
	// slots has one slot for each render in progress.
	slots *fair.Semaphore
	// fastSlots is a semaphore with one token for each render in progress that has not yet reached slowRenderThreshold.
	fastSlots chan struct{}
	// ctx is cancelled when the pool is closed.
	ctx        context.Context
	cancel     context.CancelFunc
	inProgress sync.WaitGroup

	mu sync.Mutex
	// idle is used as a stack, so that children that are not needed for the current load stay idle and reach idleTimeout.
	idle []*child
}

// NewPool returns a pool of at most size children. command must run engine.Serve on its standard input and output.
func NewPool(command []string, size int, limits engine.Limits, plugins ...plugin.Plugin) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{
		command:     slices.Clone(command),
		limits:      limits.WithDefaults(),
		plugins:     plugins,
		idleTimeout: idleTimeout,
		size:        max(size, 1),
		slots:       fair.NewSemaphore(max(size, 1), 0),
		fastSlots:   make(chan struct{}, max(size/2, 1)),
		ctx:         ctx,
		cancel:      cancel,
	}
}

// Plan determines the type and the final options of a content, and finds all inputs that its render depends on.
func (p *Pool) Plan(ctx context.Context, input Input) (*Plan, error) {
	j := &engine.PlanJob{Content: engine.JSONContent{Content: input.Content}, App: input.App, Packed: input.Packed, Texts: map[int][]byte{}}
	j.Variables = input.Variables
	h := newRequestHandler(p.limits)
	h.sources[engine.OwnSource] = input.Source
	for i, values := range input.Values {
		j.Texts[i], h.sources[i] = values.Text, values.Repository
	}
	if input.Content.Type == core.ContentAuto || input.Content.Type == core.ContentPlugin {
		j.Plugins = p.plugins
	}
	if err := checkPaths(ctx, h, &input.Content); err != nil {
		return nil, err
	}
	plan := &Plan{source: input.Source, keys: input.Keys}
	r, err := p.do(ctx, &task{job: engine.Job{Plan: j, Keys: input.Keys}, handler: h, needsScratch: len(j.Plugins) > 0, finish: func(ctx context.Context, r engine.Result) (err error) {
		plan.Digest, err = h.digest(ctx, r.UsedFiles)
		return err
	}})
	if err != nil {
		return nil, err
	}
	plan.Content, plan.Files, plan.ExtraDigest, plan.MissingDependencies = r.RenderSpec.Content.Content, r.UsedFiles, r.ExtraDigest, r.MissingDependencies
	plan.HelmReleaseName, plan.renderSpec, plan.decrypted = r.HelmReleaseName, r.RenderSpec, r.Decrypted
	return plan, nil
}

// checkPaths opens the content's source, and returns the source's error if a path that the content names does not
// exist. It does not read any file.
func checkPaths(ctx context.Context, h *requestHandler, content *core.Content) error {
	files, err := h.openSource(ctx, engine.OwnSource)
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

// Render produces the objects of a plan. A plan can be rendered any number of times.
func (p *Pool) Render(ctx context.Context, plan *Plan, options Options) (*engine.Output, error) {
	output := &engine.Output{
		Objects: plan.renderSpec.Objects, Warnings: plan.renderSpec.Warnings, Decrypted: plan.decrypted,
		Namespace: plan.renderSpec.App.Namespace, ArgoCD: plan.Content.Compatibility == core.CompatibilityArgoCD,
		HasPlaceholders: len(plan.renderSpec.WithPlaceholders) > 0,
	}
	if plan.renderSpec.Rendered {
		return output, nil
	}
	j := &engine.RenderJob{
		RenderSpec: plan.renderSpec, Dependencies: len(options.Dependencies),
		Capabilities: options.Capabilities, IsUpgrade: options.IsUpgrade, Revision: options.Revision, ReleaseUID: options.ReleaseUID,
	}
	h := newRequestHandler(p.limits)
	h.lookup, h.sources[engine.OwnSource] = options.Lookup, plan.source
	for i, dependency := range options.Dependencies {
		h.sources[i] = dependency
	}
	r, err := p.do(ctx, &task{job: engine.Job{Render: j, Keys: plan.keys, Decrypted: plan.decrypted}, handler: h, needsScratch: plan.renderSpec.Plugin != nil})
	if err != nil {
		return nil, err
	}
	output.Objects, output.Warnings = r.Objects, slices.Concat(output.Warnings, r.Warnings)
	output.ChartCRDs, output.Capabilities, output.Notes, output.Decrypted = r.ChartCRDs, r.Capabilities, r.Notes, r.Decrypted
	output.HasPlaceholders = len(r.RenderSpec.WithPlaceholders) > 0
	return output, nil
}

// Mentions reports whether any file of a plan contains any of the words.
func (p *Pool) Mentions(ctx context.Context, plan *Plan, words ...string) (bool, error) {
	h := newRequestHandler(p.limits)
	h.sources[engine.OwnSource] = plan.source
	r, err := p.do(ctx, &task{job: engine.Job{Search: &engine.SearchJob{Files: plan.Files, Words: words}}, handler: h})
	return r.Mentioned, err
}

// Size returns the maximum number of concurrent renders.
func (p *Pool) Size() int {
	return p.size
}

// Limits returns the limits that apply to each render.
func (p *Pool) Limits() engine.Limits {
	return p.limits
}

// Close cancels the renders in progress, waits for them to return, and stops the idle children.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.inProgress.Wait()
	for c := p.takeIdle(); c != nil; c = p.takeIdle() {
		c.stop()
	}
}

// acquireSlot waits until a render may start, and returns a function that releases the slot. Renders that are not
// yet slow share half of the slots, so that a burst of fast renders starts only a few children. The other slots are
// used only while slow renders are running.
func (p *Pool) acquireSlot(ctx context.Context) (release func(), err error) {
	releaseSlot, err := p.slots.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case p.fastSlots <- struct{}{}:
	case <-ctx.Done():
		releaseSlot()
		return nil, context.Cause(ctx)
	}
	slow := time.AfterFunc(slowRenderThreshold, func() { <-p.fastSlots })
	return func() {
		if slow.Stop() {
			<-p.fastSlots
		}
		releaseSlot()
	}, nil
}

// register records a render that Close has to wait for. It returns false if the pool is already closed.
func (p *Pool) register() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.inProgress.Add(1)
	return true
}

func (p *Pool) run(ctx context.Context, j *engine.Job, respond responder) (engine.Result, error) {
	if c := p.takeIdle(); c != nil {
		// The child may have died while it was idle. That must not fail this render, so retry with a new child.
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
	if r.RanPlugin {
		c.stop()
		return r, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	c.idleTimer = time.AfterFunc(p.idleTimeout, func() { p.stopIfIdle(c) })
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
	c.idleTimer.Stop()
	return c
}

func (p *Pool) stopIfIdle(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A render may have taken the child just as its timer fired.
	if i := slices.Index(p.idle, c); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		c.stop()
	}
}
