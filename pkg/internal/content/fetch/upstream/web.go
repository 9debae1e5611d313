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
	// DialTimeout bounds the wait for a connection.
	DialTimeout = 30 * time.Second
	// ParallelRequests is how many requests are sent to one server at once.
	ParallelRequests = 8
	maxRedirects     = 10
)

// Web carries all of a source's HTTP, so no redirect, index or token realm can lead to a host that is not allowed.
type Web struct {
	connections *http.Transport
	hosts       *address.Hosts
}

// NewWeb returns a transport with the source's TLS settings, which reaches only the allowed hosts.
func NewWeb(remote Remote, hosts *address.Hosts) (*Web, error) {
	config, err := tlsConfig(remote)
	return &Web{hosts: hosts, connections: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: ParallelRequests,
	}}, err
}

// RoundTrip sends a request, unless its host is not allowed.
func (w *Web) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := w.hosts.Check(request.URL); err != nil {
		return nil, Refusal(err.Error())
	}
	return w.connections.RoundTrip(request)
}

// CheckRedirect is the redirect policy of an http.Client. It refuses loops, and redirects from https to http.
func CheckRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects || via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return Refusal("the server redirects in a loop, or from https to http")
	}
	// The last URL's query may be a credential.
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
		return nil, errors.New("the CA bundle holds no PEM certificate")
	}
	return config, nil
}

// Close closes the idle connections.
func (w *Web) Close() {
	w.connections.CloseIdleConnections()
}
