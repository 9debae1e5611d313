// Package upstream describes the server that a source is downloaded from. It contains what all protocols share: versions, the
// HTTP transport, and errors that are safe to show in a status.
package upstream

import (
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// TokenUser is the user name to use when a token is sent as a password. GitLab requires this name, and most other servers ignore it.
const TokenUser = "oauth2"

// Kind is the API kind of a source.
type Kind string

// The kinds of source.
const (
	GitRepository Kind = "GitRepository"
	HelmRegistry  Kind = "HelmRegistry"
	OCIRegistry   Kind = "OCIRegistry"
)

// Remote says where a source is and how to reach it.
type Remote struct {
	// Key identifies the source. Cached data is never shared between different Keys, and it is discarded when any
	// other field changes.
	Key  string
	Kind Kind
	URL  string
	// Username and Password, or Token, take precedence over credentials in the URL.
	Username, Password, Token string
	// SSHKey, KnownHosts and DockerConfig are the contents of a private key file, a known_hosts file and a Docker config.json.
	SSHKey, KnownHosts, DockerConfig string
	// GitHubApp and Plugin issue short-lived credentials. A Remote never contains those credentials, so their renewal does not
	// discard cached data.
	GitHubApp GitHubApp
	Plugin    *credential.Plugin
	// Login provides the short-lived credentials to a protocol. The fetch.Client sets it, from GitHubApp or Plugin.
	Login *Login
	// CABundle contains PEM certificates to trust in addition to the system's certificates.
	CABundle           string
	InsecureSkipVerify bool
	// PassCredentials allows the credentials of a chart repository to be sent to other hosts.
	PassCredentials bool
	// PlainHTTP connects to an OCI registry without TLS. OnlyCharts treats every artifact in the registry as a packaged chart,
	// regardless of its media type.
	PlainHTTP, OnlyCharts bool
}

// GitHubApp is an installation of a GitHub App. The zero value means that a source uses no App.
type GitHubApp struct {
	AppID, InstallationID int64
	PrivateKey, BaseURL   string
}

// Options are the administrator's settings, which apply to all sources.
type Options struct {
	// Dir is the directory in which downloads are stored. The files are unlinked right after they are created, so their space is
	// freed when the process exits, even after a crash.
	Dir     string
	MaxSize int64
	Hosts   address.Hosts
}
