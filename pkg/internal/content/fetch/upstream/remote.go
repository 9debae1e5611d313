// Package upstream describes the server of a source, and holds what the protocols have in common: versions, the HTTP
// transport, and errors that are safe to show in a status.
package upstream

import (
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// TokenUser goes with a token that is sent as a password. Hosts ignore the name, or ask for this one.
const TokenUser = "oauth2"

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

// Options are an administrator's settings.
type Options struct {
	// Dir is where downloads are kept. The files have no names, so they go with the process however it ends.
	Dir     string
	MaxSize int64
	Hosts   address.Hosts
}
