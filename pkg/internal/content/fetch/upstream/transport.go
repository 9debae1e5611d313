package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// DialTimeout is the maximum time to wait for a connection.
	DialTimeout = 30 * time.Second
	// ParallelRequests is how many requests are sent to one server at once.
	ParallelRequests = 8
	maxRedirects     = 10
)

// Transport sends all HTTP requests of a source. It checks the host of every request, so a redirect, a URL in an index or a token
// server cannot make convoy connect to a host that is not allowed.
type Transport struct {
	connections *http.Transport
	hosts       *address.Hosts
	pauses      pauses
}

// NewTransport returns a Transport that uses the source's TLS settings and connects only to the allowed hosts.
func NewTransport(remote Remote, hosts *address.Hosts) (*Transport, error) {
	config, err := tlsConfig(remote)
	return &Transport{hosts: hosts, connections: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: ParallelRequests,
	}}, err
}

// RoundTrip sends a request, unless its host is not allowed or has asked for a pause with Retry-After.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.hosts.Check(request.URL); err != nil {
		return nil, SafeError(err.Error())
	}
	if err := t.pauses.check(request.URL.Host, time.Now()); err != nil {
		return nil, err
	}
	response, err := t.connections.RoundTrip(request)
	if err == nil {
		t.pauses.record(request.URL.Host, response, time.Now())
	}
	return response, err
}

// RetryAt returns the time at which the last pause that a server asked for ends. It may be in the past, or zero.
func (t *Transport) RetryAt() time.Time {
	return t.pauses.end()
}

// CheckRedirect is a redirect policy for an http.Client. It rejects redirect loops, and redirects from https to http.
func CheckRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects || via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return SafeError("the server redirects in a loop, or from https to http")
	}
	// The Referer header contains the previous URL, whose query may be a credential.
	request.Header.Del("Referer")
	return nil
}

func tlsConfig(remote Remote) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: remote.InsecureSkipVerify}
	if remote.CABundle == "" {
		return config, nil
	}
	var err error
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		return nil, fmt.Errorf("loading the system's certificates: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM([]byte(text.WithoutBOM(remote.CABundle))) {
		return nil, errors.New("the CA bundle contains no PEM certificate; check the ConfigMap in tls.caPublicCertRef")
	}
	return config, nil
}

// Close closes the idle connections.
func (t *Transport) Close() {
	t.connections.CloseIdleConnections()
}
