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
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	// writeTimeout frees a worker from an API server that has died with the connection open.
	writeTimeout = 30 * time.Second
	// watchLag is how long the watch has, after a conflict, before the Release is read instead.
	watchLag = time.Second
	// metadataOnly spares the server encoding, and the client decoding, a status that the client has just sent.
	metadataOnly = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// errOutdated ends a pass quietly. The watch has yet to bring a newer version of the Release, and with it the next pass.
var errOutdated = errors.New("the cached Release is outdated")

// Releases reads Releases from the cache, but never from before the controller's own last write.
type Releases struct {
	client       client.Client
	live         client.Reader
	writer       rest.Interface
	fieldManager string
	// ahead holds what is known of each Release beyond the cache, until that has caught up.
	ahead sync.Map // types.NamespacedName to news
}

// news is what a write has told of a Release. It is blank after one that may or may not have been stored.
type news struct {
	// stored is the Release as it was written or read.
	stored *core.Release
	// outdated is a resourceVersion that has met a conflict, and due is when the watch should have brought a newer one.
	outdated string
	due      time.Time
}

// NewReleases returns Releases that write as the field manager.
func NewReleases(manager *Manager, fieldManager string) *Releases {
	return &Releases{client: manager.GetClient(), live: manager.GetAPIReader(), writer: manager.protobuf, fieldManager: fieldManager}
}

// Get returns a Release, which the caller must not change, or nil if it is gone. Its error is for Finish.
func (r *Releases) Get(ctx context.Context, key types.NamespacedName) (*core.Release, error) {
	cached := &core.Release{}
	if err := r.client.Get(ctx, key, cached, client.UnsafeDisableDeepCopy); err != nil {
		r.ahead.Delete(key)
		return nil, client.IgnoreNotFound(err)
	}
	value, found := r.ahead.Load(key)
	switch known, _ := value.(news); {
	case !found:
		return cached, nil
	case known.stored != nil && target.IsOlder(cached.ResourceVersion, known.stored.ResourceVersion):
		return known.stored, nil
	case known.stored != nil || target.IsOlder(known.outdated, cached.ResourceVersion):
		r.ahead.Delete(key)
		return cached, nil
	case time.Now().Before(known.due):
		return nil, errOutdated
	default:
		return r.Refresh(ctx, key)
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
	body := &core.Release{ObjectMeta: release.ObjectMeta, Status: *status.DeepCopy()}
	protocol.MarkStatusVersion(body)
	var answer metav1.PartialObjectMetadata
	err := r.writer.Put().Namespace(release.Namespace).Resource("releases").Name(release.Name).SubResource("status").
		Param("fieldManager", r.fieldManager).SetHeader("Accept", metadataOnly+", "+runtime.ContentTypeJSON).Body(body).Do(ctx).Into(&answer)
	if apierrors.IsConflict(err) {
		r.ahead.Store(client.ObjectKeyFromObject(release), news{outdated: release.ResourceVersion, due: time.Now().Add(watchLag)})
		return nil, err
	}
	if err != nil {
		r.Doubt(release)
		if apierrors.IsNotFound(err) {
			err = apierrors.NewConflict(core.Resource("releases"), release.Name, err)
		}
		return nil, err
	}
	stored := *release
	stored.ResourceVersion, stored.Status = answer.ResourceVersion, body.Status
	metrics.Count(release, &stored)
	return r.remember(&stored), nil
}

// Doubt has the next Get of the Release pass by the cache.
func (r *Releases) Doubt(release *core.Release) {
	r.ahead.Store(client.ObjectKeyFromObject(release), news{})
}

func (r *Releases) remember(release *core.Release) *core.Release {
	release.ManagedFields = nil
	r.ahead.Store(client.ObjectKeyFromObject(release), news{stored: release})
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
