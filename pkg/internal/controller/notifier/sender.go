package notifier

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// senderWorkers is high, because a worker waits for its receiver. Each Notifier uses at most one worker.
const senderWorkers = 16 * maxNotifiers

// secretCheckInterval is how often a GlobalNotifier reads a Secret in another shard's namespace, which no watch reports.
const secretCheckInterval = 30 * time.Second

// sender is the controller for Notifiers and GlobalNotifiers.
type sender struct {
	*framework.Manager
	queues   *queues
	hosts    *address.Hosts
	reviews  authorizationclient.SubjectAccessReviewInterface
	memories sync.Map // party to *memory
}

// memory is what the sender remembers about one Notifier. Losing it can cause a repeat, but never the loss of a notification.
type memory struct {
	connection
	pacing
	// finished has the entries that are done with, by ID, until the cache no longer shows them. The value is the reason for
	// dropping the entry, or "". It prevents a repeat while the cache is behind, or while the queue cannot be written.
	finished map[string]string
	// status has the fields that describe deliveries. They are kept here, so that they survive a conflict.
	status extensions.NotifierStatus
	// failure is the error of the last request that will be retried.
	failure string
}

func addSender(manager *framework.Manager, queues *queues, hosts *address.Hosts) error {
	authorization, err := authorizationclient.NewForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return err
	}
	s := &sender{Manager: manager, queues: queues, hosts: hosts, reviews: authorization.SubjectAccessReviews()}
	manager.OnStop(func() {
		for key := range s.memories.Range {
			s.forget(key.(party))
		}
	})
	itself := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []party {
		notifier, _ := notification.NotifierOf(obj)
		return []party{notifier.Party()}
	})
	return builder.TypedControllerManagedBy[party](manager).
		Named("notifier").
		Watches(&extensions.Notifier{}, itself).
		Watches(&extensions.Notifier{}, handler.TypedEnqueueRequestsFromMapFunc(s.neighborsOf), builder.WithPredicates(predicate.Funcs{
			UpdateFunc: func(event.UpdateEvent) bool { return false },
		})).
		Watches(&extensions.GlobalNotifier{}, itself).
		Watches(&extensions.NotificationQueue{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, queue client.Object) []party {
			return contentOf(queue.(*extensions.NotificationQueue)).Recipients()
		})).
		Watches(metadataOf("Secret"), handler.TypedEnqueueRequestsFromMapFunc(s.usersOf)).
		WithOptions(controllerOptions(senderWorkers)).
		Complete(s)
}

// neighborsOf returns the Notifiers that may come within maxNotifiers, or exceed it, when a Notifier is deleted or created.
func (s *sender) neighborsOf(ctx context.Context, changed client.Object) (neighbors []party) {
	var list extensions.NotifierList
	if err := s.GetCache().List(ctx, &list, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the cached Notifiers")
	}
	for i := range list.Items {
		notifier, _ := notification.NotifierOf(&list.Items[i])
		neighbors = append(neighbors, notifier.Party())
	}
	return neighbors
}

// usersOf returns the notifiers that refer to a Secret.
func (s *sender) usersOf(ctx context.Context, secret client.Object) (users []party) {
	notifiers, err := listNotifiers(ctx, s.GetCache(), secret.GetNamespace())
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the cached Notifiers")
	}
	for _, notifier := range notifiers {
		if slices.ContainsFunc(notifier.Secrets(), func(ref extensions.SecretKeyReference) bool {
			return ref.Namespace == secret.GetNamespace() && ref.Name == secret.GetName()
		}) {
			users = append(users, notifier.Party())
		}
	}
	return users
}

// round is one reconcile of one Notifier.
type round struct {
	*sender
	*memory
	key      party
	object   client.Object
	notifier notification.Notifier
	// withDropped are the subjects whose queues count dropped notifications.
	withDropped []party
}

func (s *sender) Reconcile(ctx context.Context, key party) (reconcile.Result, error) {
	// The first shard delivers for the GlobalNotifiers.
	if !s.Shard.Owns(key.Namespace) {
		return reconcile.Result{}, nil
	}
	r := &round{sender: s, key: key, object: newNotifierObject(key)}
	exists, err := getObject(ctx, s.GetCache(), key, r.object)
	if err != nil {
		return reconcile.Result{}, err
	}
	if !exists {
		s.forget(key)
		return reconcile.Result{}, nil
	}
	r.notifier, _ = notification.NotifierOf(r.object)
	known, _ := s.memories.LoadOrStore(key, &memory{pacing: newPacing(), finished: map[string]string{}, status: *r.notifier.Status.DeepCopy()})
	r.memory = known.(*memory)
	return framework.ToResult(r.run(ctx))
}

func (s *sender) forget(key party) {
	if known, found := s.memories.LoadAndDelete(key); found {
		known.(*memory).close()
		forgetMetrics(key)
	}
}

func (r *round) run(ctx context.Context) (wakeAt time.Time, err error) {
	if err := r.reconnect(ctx); err != nil {
		return wakeAt, err
	}
	backlogs, err := r.gather(ctx)
	if err != nil {
		return wakeAt, err
	}
	r.sendSample(ctx)
	if r.problem == nil {
		if wakeAt, err = r.deliver(ctx, backlogs); err != nil {
			return wakeAt, err
		}
	}
	backlogs = r.unfinished(backlogs)
	r.forgetIdle(backlogs, time.Now())
	for _, waiting := range backlogs {
		wakeAt = earliest(wakeAt, waiting.entries[0].QueuedAt.Add(maxAge))
	}
	if r.status.RetryAt != nil && time.Now().Before(r.status.RetryAt.Time) {
		wakeAt = earliest(wakeAt, r.status.RetryAt.Time)
	}
	if slices.ContainsFunc(r.notifier.Secrets(), func(ref extensions.SecretKeyReference) bool { return !r.Shard.Owns(ref.Namespace) }) {
		wakeAt = earliest(wakeAt, time.Now().Add(secretCheckInterval))
	}
	return wakeAt, r.report(ctx, countEntries(backlogs))
}

// reconnect makes a new connection after a change of the spec or a Secret. The change may be a fix, so the backoff ends.
func (r *round) reconnect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if isUsed, err := r.isUsed(ctx); err != nil {
		return err
	} else if !isUsed {
		r.close()
		r.connection = connection{problem: errTooManyNotifiers}
		return nil
	}
	version, err := r.versionOf(ctx, r.notifier)
	if err != nil || version == r.version {
		return err
	}
	connection, err := r.connect(ctx, r.notifier, version)
	if err != nil {
		return err
	}
	if r.notifier.Generation != r.status.ObservedGeneration {
		r.status.RetryAt = nil
	}
	r.close()
	if r.connection, r.pacing = connection, newPacing(); r.problem != nil {
		r.recordError(r.problem.Error())
	}
	return nil
}

// isUsed reports whether the Notifier is within maxNotifiers.
func (r *round) isUsed(ctx context.Context) (bool, error) {
	if r.key.Kind == notification.KindGlobalNotifier {
		return true, nil
	}
	used, err := listNotifiers(ctx, r.GetCache(), r.key.Namespace)
	return slices.ContainsFunc(used, func(other notification.Notifier) bool { return other.UID == r.key.UID }), err
}

// gather returns what the Notifier has to deliver. It first removes the entries that are finished or have expired.
func (r *round) gather(ctx context.Context) (backlogs []backlog, err error) {
	queues, err := r.queues.of(ctx, r.key)
	if err != nil {
		return nil, err
	}
	stillQueued := map[string]string{}
	for i := range queues {
		queue := contentOf(&queues[i])
		if queue.DroppedFor(r.key).Count > 0 {
			r.withDropped = append(r.withDropped, queue.Subject)
		}
		waiting := backlog{queue.Subject, queue.EntriesFor(r.key)}
		for _, entry := range waiting.entries {
			if reason, isFinished := r.finished[entry.ID]; isFinished {
				stillQueued[entry.ID] = reason
			} else if !time.Now().Before(entry.QueuedAt.Add(maxAge)) {
				stillQueued[entry.ID] = "it could not be delivered within 72 hours"
			}
		}
		backlogs = append(backlogs, waiting)
	}
	r.finished = stillQueued
	return r.unfinished(backlogs), r.acknowledge(ctx, backlogs...)
}

func (r *round) isFinished(entry extensions.QueuedNotification) bool {
	_, found := r.finished[entry.ID]
	return found
}

func (r *round) unfinished(backlogs []backlog) (remaining []backlog) {
	for _, waiting := range backlogs {
		if waiting.entries = slices.DeleteFunc(slices.Clone(waiting.entries), r.isFinished); len(waiting.entries) > 0 {
			remaining = append(remaining, waiting)
		}
	}
	return remaining
}

// acknowledge removes the finished entries of the backlogs from their queues.
func (r *round) acknowledge(ctx context.Context, backlogs ...backlog) error {
	errs := make([]error, len(backlogs))
	workqueue.ParallelizeUntil(ctx, collectorWorkers, len(backlogs), func(i int) {
		if waiting := backlogs[i]; slices.ContainsFunc(waiting.entries, r.isFinished) {
			errs[i] = r.queues.update(ctx, waiting.subject, func(queue notification.Queue) {
				for _, entry := range waiting.entries {
					if reason, isFinished := r.finished[entry.ID]; isFinished {
						queue.Finish(entry.ID, r.key, reason)
					}
				}
			})
		}
	})
	return cmp.Or(cmp.Or(errs...), ctx.Err())
}
