package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// Remote says where a repository is and how to reach it.
type Remote struct {
	// Key identifies the source. Nothing cached is shared between Keys, or
	// across a change of any other field.
	Key string
	URL string
	// Username and Password win over those in the URL.
	Username, Password string
	// CABundle holds PEM certificates to trust beside the system's.
	CABundle           []byte
	InsecureSkipVerify bool
}

func (r Remote) equal(other Remote) bool {
	return r.URL == other.URL && r.Username == other.Username && r.Password == other.Password &&
		bytes.Equal(r.CABundle, other.CABundle) && r.InsecureSkipVerify == other.InsecureSkipVerify
}

// source is a Remote with its connections.
type source struct {
	remote      Remote
	endpoint    transport.Endpoint
	auth        transport.AuthMethod
	connections *http.Transport
	client      transport.Transport
}

func newSource(remote Remote) (*source, error) {
	// The parser's error is dropped because it quotes the URL.
	address, err := url.Parse(remote.URL)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return nil, errURL
	}
	src := &source{remote: remote}
	if remote.Username != "" || remote.Password != "" {
		src.auth = &githttp.BasicAuth{Username: remote.Username, Password: remote.Password}
	} else if address.User != nil {
		password, _ := address.User.Password()
		src.auth = &githttp.BasicAuth{Username: address.User.Username(), Password: password}
	}
	bare := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	endpoint, err := transport.NewEndpoint(bare.String())
	if err != nil {
		return nil, errURL
	}
	src.endpoint = *endpoint
	// go-git pastes the path into its requests as it is.
	src.endpoint.Path = strings.TrimRight(address.EscapedPath(), "/")

	config, err := tlsConfig(remote)
	if err != nil {
		return nil, err
	}
	src.connections = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
	src.client = githttp.NewClient(&http.Client{Transport: smartHTTP{src.connections}})
	return src, nil
}

func tlsConfig(remote Remote) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: remote.InsecureSkipVerify}
	if len(remote.CABundle) == 0 {
		return config, nil
	}
	var err error
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		return nil, fmt.Errorf("loading the system's certificates: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM(remote.CABundle) {
		return nil, errors.New("the CA bundle holds no PEM certificate")
	}
	return config, nil
}

// connect opens a session and reads what the server has to offer.
func (s *source) connect(ctx context.Context) (transport.UploadPackSession, *packp.AdvRefs, error) {
	// A session rewrites its endpoint when it is redirected, so it gets a copy.
	session, err := s.client.NewUploadPackSession(new(s.endpoint), s.auth)
	if err != nil {
		return nil, nil, err
	}
	advertised, err := session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return session, packp.NewAdvRefs(), nil
	}
	return session, advertised, err
}
