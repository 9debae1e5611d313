// Package webhook is the receiver that turns HTTP calls and GitHub's events into ResourceTemplates.
// It keeps nothing: a call is answered once its writes are stored.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	pullupclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
	"github.com/convoy-release/convoy/pkg/internal/util/unserved"
)

const (
	// workTimeout has a call answered within the ten seconds that GitHub waits.
	workTimeout    = 9 * time.Second
	probeTimeout   = 4 * time.Second
	maxHeaderBytes = 32 << 10
)

// Options are the receiver's flags.
type Options struct {
	daemon.ClientOptions
	address       string
	shutdownDelay time.Duration

	gitHubSecret         string
	allowUnauthenticated bool

	maxBody                 int64
	readTimeout             time.Duration
	clientRate, webhookRate float64
	clientHeader            string
}

// AddFlags adds the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.ClientOptions.AddFlags(flags)
	flags.StringVar(&o.address, "bind-address", ":8000", "Where to serve /webhooks/http and /webhooks/github, in plain HTTP.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay-duration", 0, "How long to go on serving after SIGTERM, with /readyz failing, so that calls can move to other replicas.")
	flags.StringVar(&o.gitHubSecret, "github-secret", "", "The secret of each GitHubWebhook that names none. The default is $GITHUB_SECRET, which other processes cannot read.")
	flags.BoolVar(&o.allowUnauthenticated, "allow-unauthenticated", false, "Let anyone call a webhook that has no secret.")
	flags.Int64Var(&o.maxBody, "max-body-size", 1<<20, "The most bytes that a call's body may have.")
	flags.DurationVar(&o.readTimeout, "read-timeout", 5*time.Second, "How long a caller may take to send its request.")
	flags.Float64Var(&o.clientRate, "client-rate", 50, "The calls per second that one address may make, in bursts of twice that, or 0 for any number.")
	flags.Float64Var(&o.webhookRate, "webhook-rate", 10, "The authenticated calls per second that one webhook takes, in bursts of five times that, or 0 for any number.")
	flags.StringVar(&o.clientHeader, "client-address-header", "", "A header, such as X-Forwarded-For, whose last entry a proxy sets to the caller's address.")
}

// Run serves until the context ends, and then lets the calls in flight finish.
func (o *Options) Run(ctx context.Context) error {
	if o.maxBody <= 0 || o.readTimeout <= 0 || o.clientRate < 0 || o.webhookRate < 0 {
		return errors.New("--max-body-size and --read-timeout must be positive, and no rate may be negative")
	}
	o.gitHubSecret = text.AsTyped(cmp.Or(o.gitHubSecret, os.Getenv("GITHUB_SECRET")))
	config, err := o.Config("convoy-webhook")
	if err != nil {
		return err
	}
	// However many addresses call, the API server gets no more than this.
	config.QPS, config.Burst = 300, 600
	// A caller must be told to try again, and not that its webhook or Trigger does not exist.
	config.Wrap(unserved.AsUnavailable(pullup.SchemeGroupVersion))
	api, apiErr := pullupclient.NewForConfig(config)
	secrets, secretsErr := corev1client.NewForConfig(config)
	// The probe has a client of its own, so that a flood does not take the replica out of service.
	prober, proberErr := pullupclient.NewForConfig(config)
	if err := errors.Join(apiErr, secretsErr, proberErr); err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	var stopping atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { stopping.Store(true) })
	o.serve(ctx, group, o.address, newReceiver(o, api, secrets, registry))
	o.serve(ctx, group, o.ProbeAddress, probes(prober, &stopping))
	o.serve(ctx, group, o.MetricsAddress, metrics)
	return group.Wait()
}

func (o *Options) serve(ctx context.Context, group *errgroup.Group, address string, handler http.Handler) {
	if address == "0" {
		return
	}
	longest := o.readTimeout + 2*workTimeout
	server := &http.Server{
		Addr: address, Handler: handler, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: o.readTimeout, WriteTimeout: longest, IdleTimeout: 2 * time.Minute,
	}
	group.Go(func() error {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		time.Sleep(o.shutdownDelay)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longest)
		defer cancel()
		return server.Shutdown(ctx)
	})
}

func probes(api pullupclient.GitHubWebhooksGetter, stopping *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if stopping.Load() {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if _, err := api.GitHubWebhooks(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1}); err != nil && !storeerror.IsAwaitingRestore(err) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
