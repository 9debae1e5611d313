package framework

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/metrics"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/scheme"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
	"github.com/convoy-release/convoy/pkg/internal/util/unserved"
)

const probeTimeout = 4 * time.Second

// replica is one process of a controller program. It runs a Manager for each shard whose Lease it holds.
type replica struct {
	*options
	program string
	setUp   SetUp
	// config has no guard.
	config  *rest.Config
	plugins credential.Plugins
	// events is shared by all shards, so that the waiting Events are still sent after a shard has moved to another replica.
	events  record.EventRecorder
	running sync.Map // shard.Shard to *Manager
}

// run serves the probes and the metrics, and runs the controllers, until the context ends or a Lease is lost.
func (o *options) run(ctx context.Context, program string, setUp SetUp) (err error) {
	log.SetLogger(klog.Background())
	r := &replica{options: o, program: program, setUp: setUp}
	if r.plugins, err = credential.Load(o.pluginFile); err != nil {
		return err
	}
	if r.config, err = o.Config(program); err != nil {
		return err
	}
	// Disable client-side rate limiting. The number of workers limits the load, and so does the server's API
	// Priority and Fairness.
	r.config.QPS = -1
	r.config.Wrap(unserved.AsUnavailable(unserved.ConvoyAPIs...))

	kinds := scheme.New()
	servers, err := manager.New(r.config, manager.Options{
		Scheme: kinds, MapperProvider: staticMapper(kinds),
		HealthProbeBindAddress: o.ProbeAddress, PprofBindAddress: o.pprofAddress, Metrics: metricsserver.Options{BindAddress: o.MetricsAddress},
	})
	if err != nil {
		return err
	}
	events, err := corev1client.NewForConfigAndClient(r.config, servers.GetHTTPClient())
	if err != nil {
		return err
	}
	// Releasing a Lease records an Event after ctx has ended.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRecording()
	r.events = newRecorder(recording, &corev1client.EventSinkImpl{Interface: events.Events("")}, kinds, program)
	metrics.SetShards(o.shards)
	if err := errors.Join(
		servers.AddHealthzCheck("ping", healthz.Ping),
		servers.AddReadyzCheck("releases", r.readinessCheck(servers.GetAPIReader())),
		servers.Add(manager.RunnableFunc(r.elect)),
	); err != nil {
		return err
	}
	return servers.Start(ctx)
}

// runShard runs the controllers of a shard with new caches, until the context ends. Nothing of the shard stays in memory afterwards.
func (r *replica) runShard(ctx context.Context, own shard.Shard, guard transport.WrapperFunc) error {
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	m, err := r.newManager(lifetime, own, guard)
	if err != nil {
		return err
	}
	if err := errors.Join(metrics.AddShardGauge(m, own.Index), r.setUp(m)); err != nil {
		return err
	}
	r.running.Store(own, m)
	defer r.running.Delete(own)
	return m.Start(ctx)
}

// readinessCheck succeeds if the process can list Releases and its caches have synced. So a standby is ready if it could take
// over, and a leader is ready once it has its data. The check reads from the API server because a standby keeps no cache. Such a
// cache could be older than the previous leader's last write.
func (r *replica) readinessCheck(live client.Reader) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
		defer cancel()
		err := live.List(ctx, &core.ReleaseList{}, client.Limit(1))
		if storeerror.IsAwaitingRestore(err) {
			// Report ready. The restore happens after the installation, and "helm install --atomic" would roll back an
			// installation whose Pods are not ready.
			return nil
		}
		if err != nil {
			return err
		}
		for _, running := range r.running.Range {
			if !running.(*Manager).GetCache().WaitForCacheSync(ctx) {
				return errors.New("the informer caches have not synced yet")
			}
		}
		return nil
	}
}
