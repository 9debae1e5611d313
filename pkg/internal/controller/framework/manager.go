// Package framework contains what convoy's controllers share: the manager, the reading and writing of Releases,
// work queues and Events.
package framework

import (
	"context"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/scheme"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/unserved"
)

// Manager runs the controllers of one program for one shard. Its cache contains the cluster-scoped objects, and the objects in the
// shard's namespaces. A Get for another namespace reads from the API server.
type Manager struct {
	manager.Manager
	Shard             shard.Shard
	Targets           *target.Targets
	CredentialPlugins credential.Plugins
	// Guard wraps a transport, so that it sends write requests only while this process holds the shard's Lease.
	Guard func(http.RoundTripper) http.RoundTripper

	// lifetime ends after the controllers have stopped.
	lifetime   context.Context
	newTargets func(context.Context, client.Reader) *target.Targets
	workers    int
	events     record.EventRecorder
	protobuf   rest.Interface
}

var uncachedKinds = []client.Object{
	&core.ReleaseRevision{}, &core.HookRun{}, &corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Namespace{}, &corev1.ServiceAccount{},
}

func (r *replica) newManager(lifetime context.Context, own shard.Shard, guard transport.WrapperFunc) (*Manager, error) {
	config := rest.CopyConfig(r.config)
	config.Wrap(guard)
	// convoy's own client treats a missing pullup.dev API as a temporary outage. The clients for target clusters must not,
	// because a Release may contain pullup.dev objects although the cluster really does not serve that API.
	targetConfig := rest.CopyConfig(config)
	config.Wrap(unserved.AsUnavailable(pullup.SchemeGroupVersion))
	protobuf, err := newProtobufClient(config)
	if err != nil {
		return nil, err
	}
	kinds := scheme.New()
	base, err := manager.New(config, manager.Options{
		Scheme:         kinds,
		MapperProvider: staticMapper(kinds),
		// The replica serves the metrics of all its shards.
		Metrics:  metricsserver.Options{BindAddress: "0"},
		Cache:    cache.Options{DefaultTransform: stripMetadataTransform},
		NewCache: newShardCache(own, protobuf),
		// Keep waiting while the API server is unavailable. If the process exited, the kubelet's restart backoff could last
		// longer than the outage.
		Controller: ctrlconfig.Controller{CacheSyncTimeout: 24 * time.Hour, SkipNameValidation: new(true)},
		Client:     client.Options{Cache: &client.CacheOptions{DisableFor: uncachedKinds}},
	})
	if err != nil {
		return nil, err
	}
	m := &Manager{
		Manager: base, Shard: own, CredentialPlugins: r.plugins, Guard: guard,
		lifetime: lifetime, workers: r.workers, events: r.events, protobuf: protobuf,
	}
	m.newTargets = func(ctx context.Context, reader client.Reader) *target.Targets {
		targets := target.NewTargets(ctx, targetConfig, guard, reader, r.deployer, r.plugins...)
		targets.LimitRequests(r.workers)
		return targets
	}
	m.Targets = m.newTargets(lifetime, base.GetClient())
	return m, nil
}

// Lifetime returns a context that ends after the controllers have stopped.
func (m *Manager) Lifetime() context.Context {
	return m.lifetime
}

// OnStop registers a function that ends work in the background after the controllers have stopped. The process goes on if the
// shard has only moved to another replica.
func (m *Manager) OnStop(stop func()) {
	context.AfterFunc(m.lifetime, stop)
}

// newProtobufClient returns the client that watches Releases and writes their status. It uses protobuf, because encoding and
// decoding JSON would be a large part of the controllers' CPU time.
func newProtobufClient(config *rest.Config) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	typed, err := coreclient.NewForConfig(config)
	return typed.RESTClient(), err
}

// staticMapper returns a RESTMapper that needs no discovery, so that a controller can start while convoy's API
// server is unavailable.
func staticMapper(kinds *runtime.Scheme) func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range kinds.AllKnownTypes() {
		scope := meta.RESTScopeNamespace
		if slices.Contains([]string{"Namespace", "GlobalHealthRuleSet", "ReleasePolicy", "GlobalNotifier", "NotificationQueue"}, kind.Kind) {
			scope = meta.RESTScopeRoot
		}
		mapper.Add(kind, scope)
	}
	return func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
}
