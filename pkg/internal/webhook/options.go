// Package webhook implements convoy-webhook, the receiver that turns HTTP requests and GitHub events into ResourceTemplates,
// and calls for a source into polls.
// The receiver is stateless: it responds to a request only after the API server has stored the request's writes.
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
	"k8s.io/client-go/rest"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	pullupclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/pullup/v1beta1"
	sourceclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
	"github.com/convoy-release/convoy/pkg/internal/util/unserved"
)

const (
	// workTimeout ensures that the receiver responds within the ten seconds that GitHub waits for a response.
	workTimeout    = 9 * time.Second
	probeTimeout   = 4 * time.Second
	maxHeaderBytes = 32 << 10
)

// Options are the receiver's flags.
type Options struct {
	daemon.ClientOptions
	address       string
	shutdownDelay time.Duration

	triggers, sourceWebhooks bool

	gitHubSecret         string
	allowUnauthenticated bool

	maxBody, maxGitHubBody  int64
	readTimeout             time.Duration
	clientRate, webhookRate float64
	clientHeader            string
}

// AddFlags registers the receiver's flags and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.ClientOptions.AddFlags(flags)
	flags.StringVar(&o.address, "bind-address", ":8000", "The address on which to serve the paths under /webhooks/, without TLS.")
	flags.BoolVar(&o.triggers, "triggers", true, "Serve /webhooks/http and /webhooks/github, which need the API group pullup.dev.")
	flags.BoolVar(&o.sourceWebhooks, "source-webhooks", true, "Serve the paths under /webhooks/sources/, at which a call has a source polled.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay-duration", 0,
		"How long to keep serving after SIGTERM. /readyz fails during this time, so that traffic moves to other replicas.")
	flags.StringVar(&o.gitHubSecret, "github-secret", "",
		"The secret for GitHubWebhooks that do not set spec.secretToken. The default is $GITHUB_SECRET. Prefer that variable, because other processes can see command-line flags.")
	flags.BoolVar(&o.allowUnauthenticated, "allow-unauthenticated", false, "Accept unauthenticated requests for every HTTPWebhook and GitHubWebhook that has no secret.")
	flags.Int64Var(&o.maxBody, "max-body-size", 1<<20, "The maximum size of a request body for /webhooks/http, in bytes.")
	flags.Int64Var(&o.maxGitHubBody, "max-github-body-size", 25<<20,
		"The maximum size of a request body for /webhooks/github and /webhooks/sources/, in bytes. If --max-body-size is larger, that size applies.")
	flags.DurationVar(&o.readTimeout, "read-timeout", 5*time.Second, "How long a client may take to send its request.")
	flags.Float64Var(&o.clientRate, "client-rate", 50,
		"The maximum number of requests per second from one client address, except for calls for a source. The burst size is twice this rate. 0 means no limit.")
	flags.Float64Var(&o.webhookRate, "webhook-rate", 10,
		"The maximum number of authenticated requests per second to one HTTPWebhook or GitHubWebhook. The burst size is five times this rate. 0 means no limit.")
	flags.StringVar(&o.clientHeader, "client-address-header", "",
		"The header, such as X-Forwarded-For, whose last entry is the client's address. Set this behind a proxy, so that --client-rate applies to each client separately.")
}

// Run serves requests until the context is cancelled, and then waits for the requests in flight to finish.
func (o *Options) Run(ctx context.Context) error {
	if o.maxBody <= 0 || o.readTimeout <= 0 || o.clientRate < 0 || o.webhookRate < 0 {
		return errors.New("--max-body-size and --read-timeout must be positive, and --client-rate and --webhook-rate must not be negative")
	}
	if !o.triggers && !o.sourceWebhooks {
		return errors.New("--triggers and --source-webhooks are both false, so there is nothing to serve")
	}
	o.gitHubSecret = text.TrimSecret(cmp.Or(o.gitHubSecret, os.Getenv("GITHUB_SECRET")))
	config, err := o.Config("convoy-webhook")
	if err != nil {
		return err
	}
	// This limits the load on the API server, no matter how many clients send requests.
	config.QPS, config.Burst = 300, 600
	// While the pullup.dev API is not served, its requests fail with 404. The client must then get a server error, so that it
	// tries again, and not the response that its webhook or Trigger does not exist.
	config.Wrap(unserved.AsUnavailable(pullup.SchemeGroupVersion, source.SchemeGroupVersion))
	api, apiErr := pullupclient.NewForConfig(config)
	secrets, secretsErr := corev1client.NewForConfig(config)
	// The readiness probe has its own client and rate limit, so that a flood of requests does not make the replica unready.
	prober, proberErr := o.newProber(config)
	if err := errors.Join(apiErr, secretsErr, proberErr); err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	handler := newReceiver(o, api, secrets, registry)
	if o.sourceWebhooks {
		// The sources are watched until the last request has been served.
		watchCtx, stopWatches := context.WithCancel(context.WithoutCancel(ctx))
		defer stopWatches()
		if handler.sources, err = newSourceWebhooks(watchCtx, config); err != nil {
			return err
		}
	}

	var stopping atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { stopping.Store(true) })
	o.serve(ctx, group, o.address, handler)
	o.serve(ctx, group, o.ProbeAddress, probes(prober, &stopping))
	o.serve(ctx, group, o.MetricsAddress, metrics)
	return group.Wait()
}

func (o *Options) serve(ctx context.Context, group *errgroup.Group, address string, handler http.Handler) {
	if address == "0" {
		return
	}
	requestTimeout := o.readTimeout + 2*workTimeout
	server := &http.Server{
		Addr: address, Handler: handler, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: o.readTimeout, WriteTimeout: requestTimeout, IdleTimeout: 2 * time.Minute,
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
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		return server.Shutdown(ctx)
	})
}

// newProber returns a function that checks whether the receiver can use the API.
func (o *Options) newProber(config *rest.Config) (func(context.Context) error, error) {
	if o.triggers {
		api, err := pullupclient.NewForConfig(config)
		return func(ctx context.Context) error {
			_, err := api.GitHubWebhooks(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
			return err
		}, err
	}
	api, err := sourceclient.NewForConfig(config)
	return func(ctx context.Context) error {
		_, err := api.GitRepositories(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	}, err
}

func probes(checkAPI func(context.Context) error, stopping *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if stopping.Load() {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := checkAPI(ctx); err != nil && !storeerror.IsAwaitingRestore(err) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
