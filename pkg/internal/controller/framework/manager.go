// Package framework contains what convoy's controllers share: the manager, the reading and writing of Releases,
// work queues and Events.
package framework

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/lease"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/scheme"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
	"github.com/convoy-release/convoy/pkg/internal/util/unserved"
)

const probeTimeout = 4 * time.Second

// options are the flags of both controller programs.
type options struct {
	daemon.ClientOptions
	pprofAddress string
	deployer     types.NamespacedName
	workers      int
	pluginFile   string

	leaderElect    bool
	leaseNamespace string
	leaseDuration  time.Duration
	renewDeadline  time.Duration
	retryPeriod    time.Duration
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.AddFlags(flags)
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "The address on which to serve /debug/pprof, without authentication. 0 disables it.")
	flags.IntVar(&o.workers, "workers", 16, "The number of Releases that are reconciled concurrently for each target cluster. When all workers are busy, a namespace that has no worker gets an extra one.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Run the controllers only while this process holds the leader election Lease. If you disable this, never run more than one replica.")
	flags.StringVar(&o.leaseNamespace, "leader-elect-resource-namespace", "convoy-system", "The namespace of the leader election Lease.")
	flags.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 15*time.Second, "How long a standby waits before it takes over from a leader that has stopped renewing its Lease.")
	flags.DurationVar(&o.renewDeadline, "leader-elect-renew-deadline", 10*time.Second, "How long the leader tries to renew its Lease before it exits.")
	flags.DurationVar(&o.retryPeriod, "leader-elect-retry-period", 2*time.Second, "The interval between attempts to acquire or renew the Lease.")
	identity.AddDeployerFlag(flags, &o.deployer)
	credential.AddFlag(flags, &o.pluginFile)
}

// Manager runs the controllers of one program.
type Manager struct {
	manager.Manager
	Targets           *target.Targets
	CredentialPlugins credential.Plugins
	// Guard wraps a transport, so that it sends write requests only while this process is the leader.
	Guard func(http.RoundTripper) http.RoundTripper

	workers  int
	events   record.EventRecorder
	protobuf rest.Interface
}

func (o *options) newManager(ctx context.Context, program string) (*Manager, error) {
	log.SetLogger(klog.Background())
	plugins, err := credential.Load(o.pluginFile)
	if err != nil {
		return nil, err
	}
	config, err := o.Config(program)
	if err != nil {
		return nil, err
	}
	// Disable client-side rate limiting. The number of workers limits the load, and so does the server's API
	// Priority and Fairness.
	config.QPS = -1

	// Every client except the Lease's own client uses the guard, which blocks writes unless this process is the leader. Without
	// leader election, the guard allows all requests.
	var lock *lease.Lock
	guard := func(next http.RoundTripper) http.RoundTripper { return next }
	if o.leaderElect {
		if lock, err = o.newLock(config, program); err != nil {
			return nil, err
		}
		guard = lock.Guard
	}
	config.Wrap(guard)
	config.Wrap(unserved.AsUnavailable(unserved.ConvoyAPIs...))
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
		Scheme:                 kinds,
		MapperProvider:         staticMapper(kinds),
		HealthProbeBindAddress: o.ProbeAddress,
		PprofBindAddress:       o.pprofAddress,
		Metrics:                metrics.Options{BindAddress: o.MetricsAddress},
		Cache:                  cache.Options{NewInformer: informerFactory(protobuf), DefaultTransform: stripMetadataTransform},
		// Keep waiting while the API server is unavailable. If the process exited, the kubelet's restart backoff could last
		// longer than the outage.
		Controller: ctrlconfig.Controller{CacheSyncTimeout: 24 * time.Hour},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{
			&core.ReleaseRevision{}, &core.HookRun{}, &corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Namespace{}, &corev1.ServiceAccount{},
		}}},
		LeaderElection:                      o.leaderElect,
		LeaderElectionID:                    program,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       ptr.To(o.leaseDuration),
		RenewDeadline:                       ptr.To(o.renewDeadline),
		RetryPeriod:                         ptr.To(o.retryPeriod),
	})
	if err != nil {
		return nil, err
	}
	if lock != nil {
		if err := base.Add(lock); err != nil {
			return nil, err
		}
	}
	if err := base.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	if err := base.AddReadyzCheck("releases", readinessCheck(base)); err != nil {
		return nil, err
	}
	events, err := corev1client.NewForConfigAndClient(config, base.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	recorder := newRecorder(ctx, &corev1client.EventSinkImpl{Interface: events.Events("")}, kinds, program)
	if lock != nil {
		// The recorder is set afterwards because its client uses the lock's guard, so the lock has to be created first.
		lock.Interface.(*resourcelock.LeaseLock).LockConfig.EventRecorder = recorder
	}
	targets := target.NewTargets(ctx, targetConfig, guard, base.GetClient(), o.deployer, plugins...)
	targets.LimitRequests(o.workers)
	return &Manager{
		Manager:  base,
		Targets:  targets,
		events:   recorder,
		workers:  o.workers,
		protobuf: protobuf,

		CredentialPlugins: plugins,
		Guard:             guard,
	}, nil
}

// newProtobufClient returns the client that watches Releases and writes their status. It uses protobuf, because encoding and
// decoding JSON would be a large part of the controllers' CPU time.
func newProtobufClient(config *rest.Config) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	typed, err := coreclient.NewForConfig(config)
	return typed.RESTClient(), err
}

// readinessCheck succeeds if the process can list Releases and its caches have synced. So a standby is ready if it could take
// over, and a leader is ready once it has its data. The check reads from the API server because a standby keeps no cache. Such a
// cache could be older than the previous leader's last write.
func readinessCheck(base manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
		defer cancel()
		err := base.GetAPIReader().List(ctx, &core.ReleaseList{}, client.Limit(1))
		if storeerror.IsAwaitingRestore(err) {
			// Report ready. The restore happens after the installation, and "helm install --atomic" would roll back an
			// installation whose Pods are not ready.
			return nil
		}
		if err != nil {
			return err
		}
		if !base.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the informer caches have not synced yet")
		}
		return nil
	}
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
