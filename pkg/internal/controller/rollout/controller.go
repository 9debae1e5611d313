// Package rollout is the controller for Fleets. The decisions are made in package fleetplan. This package gathers their input,
// and writes the members and the status.
package rollout

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/metrics"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/fleetplan"
)

const (
	// eventDelay and eventDelayPerMember collect the events of a Fleet's members into one reconcile. Each reconcile looks at every
	// member, and each sync of a member causes many events.
	eventDelay          = 50 * time.Millisecond
	eventDelayPerMember = time.Millisecond
	// reconcileTimeout keeps a worker from waiting forever for an API server that has died without closing the connection.
	reconcileTimeout = 2 * time.Minute
)

type controller struct {
	*framework.Manager
	// typed returns the API server's response as a new object, whereas the manager's client merges it into the sent one.
	typed    coreclient.CoreV1alpha1Interface
	poller   *source.Poller
	outboxes Outboxes
	memories sync.Map // types.NamespacedName to *memory
}

// memory is what the controller remembers about a Fleet. Losing it costs only requests. It needs no lock, because
// only the worker that is reconciling the Fleet uses it.
type memory struct {
	uid       types.UID
	createdAt time.Time

	// storedVersion and storedAt describe the last write of the status.
	storedVersion string
	storedAt      time.Time
	// written contains the resourceVersion of each written Release that the cache does not show yet. It is empty if it is unknown
	// whether the write was stored.
	written    map[string]string
	rejections map[string]fleetplan.Rejection

	// pollSince is the time when pollTrigger last changed.
	pollTrigger pollTrigger
	pollSince   time.Time
	templates   map[string]*core.FleetRevision
	desired     map[desiredKey]desiredResult
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager, poller *source.Poller, outboxes Outboxes) error {
	typed, err := coreclient.NewForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return err
	}
	c, queue := &controller{Manager: manager, typed: typed, poller: poller, outboxes: outboxes}, &framework.Queue{}
	poller.NotifyFleets(queue.Add)
	if err := metrics.AddFleetGauges(manager); err != nil {
		return err
	}
	return builder.ControllerManagedBy(manager).
		Named("rollout").
		For(&core.Fleet{}).
		Owns(&core.FleetRevision{}, builder.OnlyMetadata).
		Watches(&core.Release{}, c.enqueueFleets(isAboutRelease)).
		Watches(&core.Cluster{}, c.enqueueFleets(func(*core.Fleet, client.Object) bool { return true })).
		WatchesRawSource(queue).
		WithOptions(manager.ControllerOptions()).
		Complete(c)
}

// isAboutRelease also matches a Release that is not a member, but has the name that a member needs.
func isAboutRelease(obj *core.Fleet, release client.Object) bool {
	return release.GetLabels()[core.LabelFleet] == obj.Name ||
		slices.ContainsFunc(obj.Status.Members, func(member core.FleetMember) bool { return member.Release == release.GetName() })
}

// enqueueFleets returns a handler that enqueues the matching Fleets of the changed object's namespace, after a delay.
func (c *controller) enqueueFleets(matches func(*core.Fleet, client.Object) bool) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, changed client.Object, queue queue) {
		var fleets core.FleetList
		if err := c.GetClient().List(ctx, &fleets, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the cached Fleets")
		}
		for i := range fleets.Items {
			if obj := &fleets.Items[i]; matches(obj, changed) {
				delay := eventDelay + time.Duration(len(obj.Status.Members))*eventDelayPerMember
				queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)}, delay)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue queue) { enqueue(ctx, e.Object, queue) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue queue) { enqueue(ctx, e.ObjectNew, queue) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue queue) { enqueue(ctx, e.Object, queue) },
	}
}

func (c *controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	obj := &core.Fleet{}
	err := c.GetClient().Get(ctx, request.NamespacedName, obj, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || err == nil && obj.DeletionTimestamp != nil && !slices.Contains(obj.Finalizers, core.Finalizer) {
		c.poller.ForgetFleet(request.NamespacedName)
		c.memories.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	r := &reconciler{controller: c, fleet: obj, memory: c.memoryOf(obj)}
	if target.IsOlder(obj.ResourceVersion, r.storedVersion) {
		// The event of the controller's own write brings the next reconcile.
		return reconcile.Result{}, nil
	}
	return framework.ToResult(r.run(ctx))
}

func (c *controller) memoryOf(obj *core.Fleet) *memory {
	key := client.ObjectKeyFromObject(obj)
	if known, found := c.memories.Load(key); found && known.(*memory).uid == obj.UID {
		return known.(*memory)
	}
	created := &memory{uid: obj.UID, createdAt: time.Now(), written: map[string]string{}, rejections: map[string]fleetplan.Rejection{}}
	c.memories.Store(key, created)
	return created
}

// reconciler is one reconcile of a Fleet.
type reconciler struct {
	*controller
	*memory
	// fleet must not be modified, because it may belong to the cache.
	fleet *core.Fleet
}

// run returns the time of the next reconcile.
func (r *reconciler) run(ctx context.Context) (time.Time, error) {
	input, err := r.gather(ctx)
	if err != nil {
		return time.Time{}, err
	}
	decision := fleetplan.Plan(input)
	if decision.NeedsFreshInput {
		if err := r.readMembers(ctx, &input, true); err != nil {
			return time.Time{}, err
		}
		decision = fleetplan.Plan(input)
	}
	return decision.RequeueAt, r.act(ctx, decision)
}
