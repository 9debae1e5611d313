// Package source polls GitRepositories, HelmRegistries and OCIRegistries, and reports in their status whether they are reachable.
// All Releases that use a source share its polls.
package source

import (
	"cmp"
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
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

// Poller polls sources, and keeps the refs and versions that it finds in memory. They are not stored in the source's status, so a
// routine poll causes no write.
type Poller struct {
	client  client.Client
	fetcher *fetch.Client
	plugins credential.Plugins
	queues  map[upstream.Kind]*framework.Queue
	notify  func(release types.NamespacedName)
	// undeclared contains the fetcher's keys for repositories that a chart's dependencies name, but that have no source object.
	// It is an LRU cache, because there is no object whose deletion would free their data.
	undeclared *lru.Cache

	mutex   sync.Mutex
	sources map[key]*schedule
	// subscriptions contains the sources that each Release requested in its last call of Resolve.
	subscriptions map[types.NamespacedName][]key
}

// Add adds a controller for each kind of source to a manager. The controllers call notify with each Release for
// which a poll has a new result.
func Add(manager *framework.Manager, fetcher *fetch.Client, notify func(release types.NamespacedName)) (*Poller, error) {
	p := &Poller{
		client: manager.GetClient(), fetcher: fetcher, plugins: manager.CredentialPlugins, notify: notify, queues: map[upstream.Kind]*framework.Queue{},
		undeclared: lru.NewWithEvictionFunc(maxUndeclared, func(key lru.Key, _ any) { fetcher.Forget(key.(string)) }),
		sources:    map[key]*schedule{}, subscriptions: map[types.NamespacedName][]key{},
	}
	for _, kind := range kinds {
		p.queues[kind] = &framework.Queue{}
		err := builder.ControllerManagedBy(manager).
			For(newObject(kind)).
			Watches(metadataOf(secretKind), p.onReferenceChange(kind, secretKind), builder.WithPredicates(afterStart)).
			Watches(metadataOf(configMapKind), p.onReferenceChange(kind, configMapKind), builder.WithPredicates(afterStart)).
			WatchesRawSource(p.queues[kind]).
			WithOptions(manager.ControllerOptions()).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return p.reconcile(ctx, key{kind, request.NamespacedName})
			}))
		if err != nil {
			return nil, err
		}
	}
	manager.OnStop(p.Stop)
	return p, nil
}

// Stop cancels the running polls, and frees the downloads and connections of all sources.
func (p *Poller) Stop() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, schedule := range p.sources {
		if schedule.running != nil {
			schedule.running.cancel()
		}
		if schedule.last != nil {
			p.fetcher.Forget(string(schedule.last.sourceVersion.uid))
		}
	}
	p.undeclared.Clear()
}

func (p *Poller) scheduleOf(key key) *schedule {
	if p.sources[key] == nil {
		p.sources[key] = newSchedule()
	}
	return p.sources[key]
}

// reconcile starts a poll if one is due, and writes the result of the last poll to the status. At most one poll runs for each
// source. It runs in its own goroutine, so a server that does not respond cannot delay other sources.
func (p *Poller) reconcile(ctx context.Context, key key) (reconcile.Result, error) {
	object := newObject(key.kind)
	if err := p.client.Get(ctx, key.NamespacedName, object); apierrors.IsNotFound(err) {
		p.publish(key, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	src := infoOf(object)
	p.checkReferences(ctx, key, src)

	p.mutex.Lock()
	schedule := p.scheduleOf(key)
	last, due := schedule.last, schedule.nextPoll(src)
	schedule.cancelOutdatedPoll(src.specVersion())
	if schedule.running == nil && !time.Now().Before(due) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		schedule.running = &runningPoll{src.specVersion(), cancel}
		next := &poll{sourceVersion: src.specVersion(), startedAt: time.Now(), lastCallAt: src.lastCallAt()}
		go p.run(ctx, key, infoOf(object.DeepCopyObject().(client.Object)), next, schedule.selectors())
	}
	if schedule.running != nil {
		due = time.Time{}
	}
	p.mutex.Unlock()
	webhook, err := p.checkWebhook(ctx, key, src)
	return framework.ToResult(due, cmp.Or(p.updateStatus(ctx, src, last, webhook), err))
}

func (p *Poller) run(ctx context.Context, key key, src sourceInfo, poll *poll, wanted []upstream.Selector) {
	poll.err = panics.Catch(func() (err error) {
		if poll.remote, err = p.remote(ctx, src); err != nil {
			poll.unsent = true
			return err
		}
		poll.listing, err = p.fetcher.List(ctx, poll.remote, wanted...)
		poll.retryAt = p.fetcher.RetryAt(poll.remote.Key)
		return err
	})
	p.publish(key, poll)
	p.queues[key.kind].Add(key.NamespacedName)
}

// publish stores the result of a finished poll, and notifies the affected Releases. A nil poll means that the
// source has been deleted.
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
	if last := schedule.last; last != nil && (poll == nil || poll.sourceVersion.uid != last.sourceVersion.uid) {
		p.fetcher.Forget(string(last.sourceVersion.uid))
	}
	for _, subscriber := range schedule.finish(poll) {
		p.notify(subscriber)
	}
	if schedule.isUnused() {
		delete(p.sources, key)
	}
}

func (p *Poller) updateStatus(ctx context.Context, src sourceInfo, poll *poll, webhook webhookCheck) error {
	before := src.status.DeepCopy()
	src.setWebhookPath()
	src.setWebhookCondition(webhook)
	if poll != nil && poll.sourceVersion == src.specVersion() {
		src.status.ObservedGeneration, src.status.LastHandledReconcileAt = poll.sourceVersion.generation, poll.sourceVersion.requestedAt
		framework.SetReady(&src.status.Conditions, poll.sourceVersion.generation, poll.err)
	}
	if equality.Semantic.DeepEqual(before, src.status) {
		return nil
	}
	return client.IgnoreNotFound(p.client.Status().Update(ctx, src.object))
}
