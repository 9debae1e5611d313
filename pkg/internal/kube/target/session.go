package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/version"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	// probeTimeout is how long a cluster has to respond to a probe.
	probeTimeout = 10 * time.Second
)

var errRejected = errors.New("does not accept the credentials")

// session contains the clients and connections of an agentless Cluster for one set of credentials.
type session struct {
	settings    *settings
	target      *Target
	clusterInfo ClusterInfo
	// token is the bearer token for new requests. It changes when a short-lived token is renewed.
	token atomic.Pointer[string]

	// probeClient bypasses the rate limiter, so that a busy cluster is not mistaken for a cluster that does not respond.
	probeClient *corev1client.CoreV1Client
	transport   *http.Transport
	aborted     context.Context
	abort       func()
	stopWatches func()
}

// newSession builds the client config only from the settings. It uses neither convoy's own credentials nor environment variables
// such as HTTPS_PROXY. requestProbe is called when a request fails or is slow.
func newSession(settings *settings, targets *Targets, requestProbe func()) (*session, error) {
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: settings.tls})
	if err != nil {
		return nil, CredentialsError("the CA certificate, the client certificate or the client key is invalid")
	}
	s := &session{settings: settings}
	s.token.Store(&settings.token)
	s.transport = utilnet.SetTransportDefaults(&http.Transport{TLSClientConfig: tlsConfig, Proxy: http.ProxyURL(settings.proxy), MaxIdleConnsPerHost: 25})
	config := &rest.Config{
		Host: settings.server, Impersonate: settings.impersonate, Transport: roundTripper{s, func() {}},
		UserAgent: targets.host.UserAgent, Timeout: settings.timeout, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{},
	}
	if s.probeClient, err = corev1client.NewForConfig(config); err != nil {
		return nil, err
	}
	config.Transport = targets.guard(roundTripper{s, requestProbe})
	if settings.qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(settings.qps), settings.burst)
	}
	var watchCtx context.Context
	watchCtx, s.stopWatches = context.WithCancel(context.Background())
	s.aborted, s.abort = context.WithCancel(context.Background())
	if s.target, err = newTarget(watchCtx, config); err == nil {
		s.target.limit = newLimit(targets.requests)
	}
	return s, err
}

// close stops the watches, and lets the requests in flight finish. Their connections are closed later, by the idle timeout.
func (s *session) close() {
	s.stopWatches()
	s.transport.CloseIdleConnections()
}

func (s *session) probe(ctx context.Context) (ClusterInfo, error) {
	timeout := min(probeTimeout, s.settings.timeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	clusterInfo, err := s.getClusterInfo(ctx)
	switch {
	case utilnet.IsTimeout(err) || err != nil && ctx.Err() != nil:
		return clusterInfo, fmt.Errorf("%s did not answer within %s", clusterInfo.Server, timeout)
	case apierrors.IsUnauthorized(err):
		return clusterInfo, fmt.Errorf("%s %w", clusterInfo.Server, errRejected)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("%s: %w", clusterInfo.Server, failed.Err)
	}
	return clusterInfo, err
}

func (s *session) getClusterInfo(ctx context.Context) (ClusterInfo, error) {
	clusterInfo := ClusterInfo{Server: s.settings.server}
	body, err := s.probeClient.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return clusterInfo, err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return clusterInfo, fmt.Errorf("%s is not a Kubernetes API server: its response to /version is invalid", clusterInfo.Server)
	}
	clusterInfo.Version = info.GitVersion
	system, err := s.probeClient.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil {
		clusterInfo.ID = string(system.UID)
	} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return clusterInfo, err
	}
	return clusterInfo, nil
}
