package fetch

import (
	"context"
	"net/url"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/githubapp"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/oci"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// newLogin returns the Login of a source, or nil if the source has no short-lived credentials. A GitHub App uses the source's
// transport, so the allowed hosts and the TLS settings also apply to its baseURL.
func newLogin(remote upstream.Remote, location *url.URL, transport *upstream.Transport) (*upstream.Login, error) {
	switch {
	case remote.GitHubApp != upstream.GitHubApp{}:
		return githubapp.NewLogin(remote.GitHubApp, location, transport)
	case remote.Plugin != nil:
		return upstream.NewLogin(func(ctx context.Context) (credential.Password, time.Time, error) {
			return remote.Plugin.ForRegistry(ctx, oci.HelperAddress(location.Host))
		}), nil
	default:
		return nil, nil
	}
}
