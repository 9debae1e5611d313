package controller

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/metrics"
	"github.com/convoy-release/convoy/pkg/internal/target"
)

// writeTimeout frees a worker from an API server that has died with the connection open.
const writeTimeout = 30 * time.Second

// Releases reads Releases from the cache, but never from before the controller's own last write.
type Releases struct {
	client       client.Client
	live         client.Reader
	fieldManager string
	// written holds each Release as it was last written, until the cache has caught up.
	// It holds nil after a write that failed: that may have been stored all the same, or have met a newer version.
	written sync.Map
}

// NewReleases returns Releases that write as the field manager.
func NewReleases(manager *Manager, fieldManager string) *Releases {
	return &Releases{client: manager.GetClient(), live: manager.GetAPIReader(), fieldManager: fieldManager}
}

// Get returns a Release, which the caller must not change, or nil if it is gone.
func (r *Releases) Get(ctx context.Context, key types.NamespacedName) (*core.Release, error) {
	cached := &core.Release{}
	if err := r.client.Get(ctx, key, cached, client.UnsafeDisableDeepCopy); err != nil {
		r.written.Delete(key)
		return nil, client.IgnoreNotFound(err)
	}
	value, found := r.written.Load(key)
	switch written, _ := value.(*core.Release); {
	case !found:
		return cached, nil
	case written == nil:
		return r.Refresh(ctx, key)
	case target.IsOlder(cached.ResourceVersion, written.ResourceVersion):
		return written, nil
	default:
		r.written.Delete(key)
		return cached, nil
	}
}

// Refresh returns a Release by an uncached read, or nil if it is gone.
func (r *Releases) Refresh(ctx context.Context, key types.NamespacedName) (*core.Release, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	release := &core.Release{}
	if err := r.live.Get(ctx, key, release); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return r.remember(release), nil
}

// WriteStatus stores a status under the Release's resourceVersion, and returns the Release as stored.
func (r *Releases) WriteStatus(ctx context.Context, release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// The server takes only the status from the body, so the rest need not be sent, decoded and compared.
	body := &core.Release{ObjectMeta: *release.ObjectMeta.DeepCopy(), Status: *status.DeepCopy()}
	if err := r.client.Status().Update(ctx, body, client.FieldOwner(r.fieldManager)); err != nil {
		r.Doubt(release)
		if apierrors.IsNotFound(err) {
			err = apierrors.NewConflict(core.Resource("releases"), release.Name, err)
		}
		return nil, err
	}
	metrics.Count(release, body)
	return r.remember(body), nil
}

// Doubt has the next Get of the Release pass by the cache.
func (r *Releases) Doubt(release *core.Release) {
	r.written.Store(client.ObjectKeyFromObject(release), nil)
}

func (r *Releases) remember(release *core.Release) *core.Release {
	release.ManagedFields = nil
	r.written.Store(client.ObjectKeyFromObject(release), release)
	return release
}

// ReleasesWhere queues the Releases that an object concerns: those of its namespace, if it has one, that match.
func ReleasesWhere(reader client.Reader, matches func(release *core.Release, obj client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		var releases core.ReleaseList
		if err := reader.List(ctx, &releases, client.InNamespace(obj.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the cached Releases")
		}
		var requests []reconcile.Request
		for i := range releases.Items {
			if matches(&releases.Items[i], obj) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&releases.Items[i])})
			}
		}
		return requests
	})
}

// GoesTo is true of a Release and its Cluster.
func GoesTo(release *core.Release, cluster client.Object) bool {
	return release.Spec.ClusterRef.Name == cluster.GetName()
}
