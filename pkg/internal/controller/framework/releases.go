package framework

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/metrics"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	// writeTimeout keeps a worker from waiting forever for an API server that has died without closing the connection.
	writeTimeout = 30 * time.Second
	// maxWatchLag is how long to wait after a conflict for the watch to deliver the newer Release. After that, the Release is
	// read from the API server.
	maxWatchLag = time.Second
	// metadataOnly asks for a response that contains only metadata. It avoids encoding and decoding the status that
	// the client has just sent.
	metadataOnly = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// errOutdated means that the watch has not delivered the newest version of the Release yet. ToResult does not treat it as an
// error, because that watch event triggers the next reconcile.
var errOutdated = errors.New("the cached Release is outdated")

// Releases reads Releases and writes their status. It reads from the cache, but never returns a version that is older than the
// controller's own last write.
type Releases struct {
	client       client.Client
	live         client.Reader
	writer       rest.Interface
	fieldManager string
	// lastWrites contains the result of the last write of each Release, until the cache has caught up with it.
	lastWrites sync.Map // types.NamespacedName to writeResult
}

// writeResult is what a write revealed about a Release. It is empty if it is unknown whether the write was stored.
type writeResult struct {
	// stored is the Release as it was last written to, or read from, the API server.
	stored *core.Release
	// outdated is the resourceVersion of a write that failed with a conflict. deadline is the time by which the watch should have
	// delivered a newer version.
	outdated string
	deadline time.Time
}

// NewReleases returns a Releases that writes with the given field manager.
func NewReleases(manager *Manager, fieldManager string) *Releases {
	return &Releases{client: manager.GetClient(), live: manager.GetAPIReader(), writer: manager.protobuf, fieldManager: fieldManager}
}

// Get returns a Release, or nil if it no longer exists. The caller must not modify the Release, and should pass any
// error to ToResult.
func (r *Releases) Get(ctx context.Context, key types.NamespacedName) (*core.Release, error) {
	cached := &core.Release{}
	if err := r.client.Get(ctx, key, cached, client.UnsafeDisableDeepCopy); err != nil {
		r.lastWrites.Delete(key)
		return nil, client.IgnoreNotFound(err)
	}
	value, found := r.lastWrites.Load(key)
	switch last, _ := value.(writeResult); {
	case !found:
		return cached, nil
	case last.stored != nil && target.IsOlder(cached.ResourceVersion, last.stored.ResourceVersion):
		return last.stored, nil
	case last.stored != nil || target.IsOlder(last.outdated, cached.ResourceVersion):
		r.lastWrites.Delete(key)
		return cached, nil
	case time.Now().Before(last.deadline):
		return nil, errOutdated
	default:
		return r.Refresh(ctx, key)
	}
}

// Refresh reads a Release from the API server, without the cache. It returns nil if the Release no longer exists.
func (r *Releases) Refresh(ctx context.Context, key types.NamespacedName) (*core.Release, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	release := &core.Release{}
	if err := r.live.Get(ctx, key, release); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return r.remember(release), nil
}

// WriteStatus writes a Release's status, conditional on its resourceVersion, and returns the stored Release. It ignores the
// outbox in status, and writes the outbox of release with the notifications that the change causes.
func (r *Releases) WriteStatus(ctx context.Context, release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	stored := *release
	stored.Status = status
	status.Outbox = notification.Record(release, &stored, time.Now())
	// The API server reads only the status from the body. Leaving out the rest saves sending, decoding and comparing it.
	body := &core.Release{ObjectMeta: release.ObjectMeta, Status: *status.DeepCopy()}
	protocol.MarkStatusVersion(body)
	var response metav1.PartialObjectMetadata
	err := r.writer.Put().Namespace(release.Namespace).Resource("releases").Name(release.Name).SubResource("status").
		Param("fieldManager", r.fieldManager).SetHeader("Accept", metadataOnly+", "+runtime.ContentTypeJSON).Body(body).Do(ctx).Into(&response)
	if apierrors.IsConflict(err) {
		r.lastWrites.Store(client.ObjectKeyFromObject(release), writeResult{outdated: release.ResourceVersion, deadline: time.Now().Add(maxWatchLag)})
		return nil, err
	}
	if err != nil {
		r.Invalidate(release)
		if apierrors.IsNotFound(err) {
			err = apierrors.NewConflict(core.Resource("releases"), release.Name, err)
		}
		return nil, err
	}
	stored.ResourceVersion, stored.Status = response.ResourceVersion, body.Status
	metrics.Count(release, &stored)
	return r.remember(&stored), nil
}

// Forget drops what a write has revealed about a Release that is not in the cache, because it belongs to another shard.
func (r *Releases) Forget(key types.NamespacedName) {
	r.lastWrites.Delete(key)
}

// Invalidate makes the next Get of the Release bypass the cache.
func (r *Releases) Invalidate(release *core.Release) {
	r.lastWrites.Store(client.ObjectKeyFromObject(release), writeResult{})
}

func (r *Releases) remember(release *core.Release) *core.Release {
	release.ManagedFields = nil
	r.lastWrites.Store(client.ObjectKeyFromObject(release), writeResult{stored: release})
	return release
}

// EnqueueMatchingReleases returns an event handler that enqueues the Releases which match the changed object. If the object is namespaced,
// only the Releases in its namespace are considered.
func EnqueueMatchingReleases(reader client.Reader, matches func(release *core.Release, obj client.Object) bool) handler.EventHandler {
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

// UsesCluster reports whether a Release refers to the Cluster. Both must be in the same namespace.
func UsesCluster(release *core.Release, cluster client.Object) bool {
	return release.Spec.ClusterRef.Name == cluster.GetName()
}
