// Package source polls each source once for all of its Releases, and says whether it can be reached.
package source

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

// Poller keeps what each source holds in memory. That is not in its status, so an idle poll writes nothing.
type Poller struct {
	client  client.Client
	fetcher *fetch.Client
	queues  map[upstream.Kind]*framework.Queue
	notify  func(release types.NamespacedName)
	// undeclared holds the keys of the repositories that only a chart's dependencies name. No deletion ends them.
	undeclared *lru.Cache

	mutex   sync.Mutex
	sources map[key]*schedule
	// subscriptions holds the sources that each Release last looked at.
	subscriptions map[types.NamespacedName][]key
}

// Add adds a controller for each kind of source to a manager. They call notify with each Release that has something new to see.
func Add(manager *framework.Manager, fetcher *fetch.Client, notify func(release types.NamespacedName)) (*Poller, error) {
	p := &Poller{
		client: manager.GetClient(), fetcher: fetcher, notify: notify, queues: map[upstream.Kind]*framework.Queue{},
		undeclared: lru.NewWithEvictionFunc(maxUndeclared, func(key lru.Key, _ any) { fetcher.Forget(key.(string)) }),
		sources:    map[key]*schedule{}, subscriptions: map[types.NamespacedName][]key{},
	}
	for _, kind := range kinds {
		p.queues[kind] = &framework.Queue{}
		err := builder.ControllerManagedBy(manager).
			For(newObject(kind)).
			WatchesRawSource(p.queues[kind]).
			WithOptions(manager.ControllerOptions()).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return p.reconcile(ctx, key{kind, request.NamespacedName})
			}))
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Poller) scheduleOf(key key) *schedule {
	if p.sources[key] == nil {
		p.sources[key] = newSchedule()
	}
	return p.sources[key]
}

// reconcile starts a poll if one is due, and reports the last. Each source has at most one poll running,
// outside the workers, so one that hangs holds up no other.
func (p *Poller) reconcile(ctx context.Context, key key) (reconcile.Result, error) {
	object := newObject(key.kind)
	if err := p.client.Get(ctx, key.NamespacedName, object); apierrors.IsNotFound(err) {
		p.publish(key, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	src := viewOf(object)

	p.mutex.Lock()
	schedule := p.scheduleOf(key)
	last, due := schedule.last, schedule.nextPoll(src)
	schedule.abandonUnless(src.version())
	if schedule.running == nil && !time.Now().Before(due) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		schedule.running = &runningPoll{src.version(), cancel}
		go p.run(ctx, key, viewOf(object.DeepCopyObject().(client.Object)), &poll{of: src.version(), began: time.Now()}, schedule.selectors())
	}
	if schedule.running != nil {
		due = time.Time{}
	}
	p.mutex.Unlock()
	return framework.Finish(due, p.report(ctx, src, last))
}

func (p *Poller) run(ctx context.Context, key key, src view, poll *poll, wanted []upstream.Selector) {
	poll.err = panics.Catch(func() (err error) {
		if poll.remote, err = p.remote(ctx, src); err == nil {
			poll.listing, err = p.fetcher.List(ctx, poll.remote, wanted...)
		}
		return err
	})
	p.publish(key, poll)
	p.queues[key.kind].Add(key.NamespacedName)
}

// publish ends a poll, or with nil a source, and tells the Releases that it concerns.
func (p *Poller) publish(key key, poll *poll) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	schedule := p.scheduleOf(key)
	if running := schedule.running; running != nil {
		running.cancel()
	}
	if poll != nil {
		schedule.running = nil
	}
	if last := schedule.last; last != nil && (poll == nil || poll.of.uid != last.of.uid) {
		p.fetcher.Forget(string(last.of.uid))
	}
	for _, user := range schedule.finish(poll) {
		p.notify(user)
	}
	if schedule.isUnused() {
		delete(p.sources, key)
	}
}

func (p *Poller) report(ctx context.Context, src view, poll *poll) error {
	if poll == nil || poll.of != src.version() {
		return nil
	}
	before := src.status.DeepCopy()
	src.status.ObservedGeneration, src.status.LastHandledReconcileAt = poll.of.generation, poll.of.stamp
	framework.SetReady(&src.status.Conditions, poll.of.generation, poll.err)
	if equality.Semantic.DeepEqual(before, src.status) {
		return nil
	}
	return client.IgnoreNotFound(p.client.Status().Update(ctx, src.object))
}
