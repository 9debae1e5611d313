package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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
	// askTimeout is the longest that a cluster may take to say what it is.
	askTimeout = 10 * time.Second
)

// session is the clients and connections of an agentless Cluster under one set of credentials.
type session struct {
	settings *settings
	target   *Target
	answer   Answer

	// asker does not wait for the rate limit, so that a busy cluster is not taken for one that hangs.
	asker       *corev1client.CoreV1Client
	transport   *http.Transport
	aborted     context.Context
	abort       func()
	stopWatches func()
}

// newSession builds its config from the settings alone: nothing of the host's, or of the environment, goes into it.
func newSession(settings *settings, targets *Targets, suspect func()) (*session, error) {
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: settings.tls})
	if err != nil {
		return nil, CredentialsError("the certificates or the key cannot be used")
	}
	s := &session{settings: settings}
	s.transport = utilnet.SetTransportDefaults(&http.Transport{TLSClientConfig: tlsConfig, Proxy: http.ProxyURL(settings.proxy), MaxIdleConnsPerHost: 25})
	config := &rest.Config{
		Host: settings.server, BearerToken: settings.token, Impersonate: settings.impersonate, Transport: roundTripper{s, func() {}},
		UserAgent: targets.host.UserAgent, Timeout: settings.timeout, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{},
	}
	if s.asker, err = corev1client.NewForConfig(config); err != nil {
		return nil, err
	}
	config.Transport = targets.guard(roundTripper{s, suspect})
	if settings.qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(settings.qps), settings.burst)
	}
	var retired context.Context
	retired, s.stopWatches = context.WithCancel(context.Background())
	s.aborted, s.abort = context.WithCancel(context.Background())
	s.target, err = newTarget(retired, config)
	return s, err
}

// retire ends the watches, and lets the requests in flight finish. Their connections close when they have been idle.
func (s *session) retire() {
	s.stopWatches()
	s.transport.CloseIdleConnections()
}

func (s *session) ask(ctx context.Context) (Answer, error) {
	timeout := min(askTimeout, s.settings.timeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := s.identify(ctx)
	switch {
	case utilnet.IsTimeout(err) || err != nil && ctx.Err() != nil:
		return answer, fmt.Errorf("%s did not answer within %s", answer.Server, timeout)
	case apierrors.IsUnauthorized(err):
		return answer, fmt.Errorf("%s does not accept the credentials", answer.Server)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("%s: %w", answer.Server, failed.Err)
	}
	return answer, err
}

func (s *session) identify(ctx context.Context) (Answer, error) {
	answer := Answer{Server: s.settings.server}
	body, err := s.asker.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return answer, err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return answer, fmt.Errorf("%s does not answer as an API server", answer.Server)
	}
	answer.Version = info.GitVersion
	system, err := s.asker.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil {
		answer.ID = string(system.UID)
	} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return answer, err
	}
	return answer, nil
}
