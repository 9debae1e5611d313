// Package framework holds what convoy's controllers share: their manager, their reads and writes of Releases, and their queues.
package framework

import (
	"context"
	"errors"
	"net/http"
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

	leaderElect    bool
	leaseNamespace string
	leaseDuration  time.Duration
	renewDeadline  time.Duration
	retryPeriod    time.Duration
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.AddFlags(flags)
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Where to serve /debug/pprof, to anyone who can reach it, or 0 for nowhere.")
	flags.IntVar(&o.workers, "workers", 16, "How many Releases of one target cluster are worked on at once. While all are busy, a namespace that has none gets one more.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Work only while holding a Lease. Without it, never run two of this program.")
	flags.StringVar(&o.leaseNamespace, "leader-elect-resource-namespace", "convoy-system", "The namespace of the Lease.")
	flags.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 15*time.Second, "How long a dead leader's Lease holds the others off.")
	flags.DurationVar(&o.renewDeadline, "leader-elect-renew-deadline", 10*time.Second, "How long the leader tries to renew its Lease before it exits.")
	flags.DurationVar(&o.retryPeriod, "leader-elect-retry-period", 2*time.Second, "The time between two tries to take or renew the Lease.")
	identity.AddDeployerFlag(flags, &o.deployer)
}

// Manager runs the controllers of one program.
type Manager struct {
	manager.Manager
	Targets *target.Targets

	workers  int
	events   record.EventRecorder
	protobuf rest.Interface
}

func (o *options) newManager(ctx context.Context, program string) (*Manager, error) {
	log.SetLogger(klog.Background())
	config, err := o.Config(program)
	if err != nil {
		return nil, err
	}
	// The workers bound the load, and the server's priority and fairness does the rest.
	config.QPS = -1

	// Every client but the Lease's own is behind the guard, which lets all requests pass without leader election.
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
	// A Release may deliver objects of pullup.dev to a host that does not serve them, so only convoy's own client counts on that API.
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
		Cache:                  cache.Options{NewInformer: informersWith(protobuf), DefaultTransform: withoutUnreadFields},
		// To exit for want of the API server would only have the kubelet's back-off outlast the outage.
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
	if err := base.AddReadyzCheck("releases", readsReleases(base)); err != nil {
		return nil, err
	}
	events, err := corev1client.NewForConfigAndClient(config, base.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	recorder := newRecorder(ctx, &corev1client.EventSinkImpl{Interface: events.Events("")}, kinds, program)
	if lock != nil {
		// The recorder's client is behind the lock's guard, so it cannot exist before the lock does.
		lock.Interface.(*resourcelock.LeaseLock).LockConfig.EventRecorder = recorder
	}
	return &Manager{
		Manager:  base,
		Targets:  target.NewTargets(ctx, targetConfig, guard, base.GetClient(), o.deployer),
		events:   recorder,
		workers:  o.workers,
		protobuf: protobuf,
	}, nil
}

// newProtobufClient returns the client for watching Releases and writing their status, where JSON would be a good part of the work.
func newProtobufClient(config *rest.Config) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	typed, err := coreclient.NewForConfig(config)
	return typed.RESTClient(), err
}

// readsReleases is true of a replica that could take over, and of a leader that has all that it works from. A standby keeps
// no cache, which could be from before the last leader's last write, so each asks the API server.
func readsReleases(base manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
		defer cancel()
		err := base.GetAPIReader().List(ctx, &core.ReleaseList{}, client.Limit(1))
		if storeerror.IsAwaitingRestore(err) {
			// The restore comes after the installation, and "helm install --atomic" would undo one whose Pods are not ready.
			return nil
		}
		if err != nil {
			return err
		}
		if !base.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches have yet to be filled")
		}
		return nil
	}
}

// staticMapper needs no discovery, so that a controller can start while convoy's API server is away.
func staticMapper(kinds *runtime.Scheme) func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range kinds.AllKnownTypes() {
		scope := meta.RESTScopeNamespace
		if kind.Kind == "Namespace" || kind.Kind == "GlobalHealthRuleSet" {
			scope = meta.RESTScopeRoot
		}
		mapper.Add(kind, scope)
	}
	return func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
}
