// Package source polls each GitRepository once for all of its Releases, and says whether it can be reached.
package source

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller"
	"github.com/convoy-release/convoy/pkg/internal/fetch"
)

// Poller keeps the refs of each GitRepository in memory. They are not in its status, so an idle poll writes nothing.
type Poller struct {
	client client.Client
	git    *fetch.Git
	queue  controller.Queue
	notify func(release types.NamespacedName)

	mutex   sync.Mutex
	sources map[types.NamespacedName]*schedule
	// subscriptions holds the source that each Release last looked at.
	subscriptions map[types.NamespacedName]types.NamespacedName
}

// Add adds the controller to a manager. It calls notify with each Release that has something new to see.
func Add(manager *controller.Manager, git *fetch.Git, notify func(release types.NamespacedName)) (*Poller, error) {
	p := &Poller{
		client: manager.GetClient(), git: git, notify: notify,
		sources: map[types.NamespacedName]*schedule{}, subscriptions: map[types.NamespacedName]types.NamespacedName{},
	}
	return p, builder.ControllerManagedBy(manager).
		For(&source.GitRepository{}).
		WatchesRawSource(&p.queue).
		WithOptions(manager.ControllerOptions()).
		Complete(p)
}

// Look returns a poll that is fresh enough for a Release. If there is none, it returns nil, and notifies the Release when there is.
func (p *Poller) Look(ctx context.Context, release *core.Release, want Freshness) (*Poll, error) {
	user := client.ObjectKeyFromObject(release)
	key := types.NamespacedName{Namespace: release.Namespace, Name: release.Spec.Source.GitRepository.Name}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.subscriptions[user] != key {
		p.unsubscribe(user)
		p.subscriptions[user] = key
	}
	schedule := p.scheduleOf(key)
	sooner := schedule.subscribe(user, release.Spec.SyncPolicy.Interval)

	repository := &source.GitRepository{}
	if err := p.client.Get(ctx, key, repository, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		schedule.waiting.Insert(user)
		return &Poll{Err: fmt.Errorf("there is none of that name in namespace %q", key.Namespace)}, nil
	} else if err != nil {
		return nil, err
	}
	poll := schedule.look(repository, user, want)
	if poll == nil || sooner {
		p.queue.Add(key)
	}
	return poll, nil
}

// Forget ends a Release's interest in its source.
func (p *Poller) Forget(release types.NamespacedName) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unsubscribe(release)
}

func (p *Poller) unsubscribe(user types.NamespacedName) {
	key := p.subscriptions[user]
	delete(p.subscriptions, user)
	if schedule := p.sources[key]; schedule != nil {
		delete(schedule.users, user)
		schedule.waiting.Delete(user)
		if len(schedule.users) == 0 && schedule.last == nil && schedule.running == nil {
			delete(p.sources, key)
		}
	}
}

func (p *Poller) scheduleOf(key types.NamespacedName) *schedule {
	if p.sources[key] == nil {
		p.sources[key] = newSchedule()
	}
	return p.sources[key]
}

// Reconcile starts a poll if one is due, and reports the last. Each source has at most one poll running,
// outside the workers, so one that hangs holds up no other.
func (p *Poller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	repository := &source.GitRepository{}
	if err := p.client.Get(ctx, request.NamespacedName, repository); apierrors.IsNotFound(err) {
		p.publish(request.NamespacedName, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	p.mutex.Lock()
	schedule := p.scheduleOf(request.NamespacedName)
	last, due := schedule.last, schedule.nextPoll(repository)
	schedule.abandonUnless(versionOf(repository))
	if schedule.running == nil && !time.Now().Before(due) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		schedule.running = &runningPoll{versionOf(repository), cancel}
		go func(repository *source.GitRepository) {
			defer cancel()
			p.publish(request.NamespacedName, p.poll(ctx, repository))
			p.queue.Add(request.NamespacedName)
		}(repository.DeepCopy())
	}
	if schedule.running != nil {
		due = time.Time{}
	}
	p.mutex.Unlock()
	return controller.Finish(due, p.report(ctx, repository, last))
}

// publish ends a poll, or with nil a source, and tells the Releases that it concerns.
func (p *Poller) publish(key types.NamespacedName, poll *Poll) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	schedule := p.scheduleOf(key)
	if poll == nil {
		schedule.abandonUnless(version{})
	} else {
		schedule.running = nil
	}
	if last := schedule.last; last != nil && (poll == nil || poll.of.uid != last.of.uid) {
		p.git.Forget(string(last.of.uid))
	}
	for _, user := range schedule.finish(poll) {
		p.notify(user)
	}
	if poll == nil && len(schedule.users) == 0 && schedule.running == nil {
		delete(p.sources, key)
	}
}

func (p *Poller) report(ctx context.Context, repository *source.GitRepository, poll *Poll) error {
	if poll == nil || poll.of != versionOf(repository) {
		return nil
	}
	before := repository.Status.DeepCopy()
	repository.Status.ObservedGeneration, repository.Status.LastHandledReconcileAt = repository.Generation, poll.of.stamp
	controller.SetReady(&repository.Status.Conditions, repository.Generation, poll.Err)
	if equality.Semantic.DeepEqual(before, &repository.Status) {
		return nil
	}
	return client.IgnoreNotFound(p.client.Status().Update(ctx, repository))
}
