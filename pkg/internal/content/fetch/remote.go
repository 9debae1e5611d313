package fetch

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
	dialTimeout  = 30 * time.Second
	maxRedirects = 10
	// tokenUser goes with a token that is sent as a password. Hosts ignore the name, or ask for this one.
	tokenUser = "oauth2"
)

// Kind is a kind of source, by its name in the API.
type Kind string

// The kinds of source.
const (
	GitRepository Kind = "GitRepository"
	HelmRegistry  Kind = "HelmRegistry"
	OCIRegistry   Kind = "OCIRegistry"
)

// Remote says where a source is and how to reach it.
type Remote struct {
	// Key identifies the source. Nothing cached is shared between Keys, or
	// across a change of any other field.
	Key  string
	Kind Kind
	URL  string
	// Username and Password, or Token, win over the credentials in the URL.
	Username, Password, Token string
	// SSHKey, KnownHosts and DockerConfig are the texts of such files.
	SSHKey, KnownHosts, DockerConfig string
	// CABundle holds PEM certificates to trust beside the system's.
	CABundle           string
	InsecureSkipVerify bool
	// PassCredentials lets a chart repository's credentials go to other hosts.
	PassCredentials bool
	// PlainHTTP reaches an OCI registry without TLS. OnlyCharts takes all its artifacts for charts, whatever their media types.
	PlainHTTP, OnlyCharts bool
}

func newSource(remote Remote, options *Options) (*source, error) {
	location, err := address.Parse(remote.URL)
	if err != nil {
		return nil, errURL
	}
	src := &source{remote: remote}
	if src.web, err = newWeb(remote, &options.Hosts); err != nil {
		return nil, err
	}
	isWeb := location.Scheme == "http" || location.Scheme == "https"
	if isWeb && location.User != nil {
		if remote.Username+remote.Password+remote.Token == "" {
			remote.Username = location.User.Username()
			remote.Password, _ = location.User.Password()
		}
		location.User = nil
	}
	switch {
	case remote.Kind == GitRepository && isWeb:
		src.protocol, err = newGitOverHTTP(remote, location, src.web, options)
	case remote.Kind == GitRepository && location.Scheme == "ssh":
		src.protocol, err = newGitOverSSH(remote, location, options)
	case remote.Kind == HelmRegistry && isWeb:
		src.protocol = newChartRepository(remote, location, src.web, options)
	case remote.Kind == OCIRegistry && location.Scheme == "oci":
		src.protocol, err = newRegistry(remote, location, src.web, options)
	default:
		err = errURL
	}
	return src, err
}

// web carries all of a source's HTTP, so no redirect, index or token realm can lead to a host that is not allowed.
type web struct {
	connections *http.Transport
	hosts       *address.Hosts
}

func newWeb(remote Remote, hosts *address.Hosts) (*web, error) {
	config, err := tlsConfig(remote)
	return &web{hosts: hosts, connections: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: parallelQuestions,
	}}, err
}

func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := w.hosts.Check(request.URL); err != nil {
		return nil, refusal(err.Error())
	}
	return w.connections.RoundTrip(request)
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects || via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return refusal("the server redirects in a loop, or from https to http")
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
