// Package githubapp requests the installation tokens of a GitHub App.
package githubapp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v88/github"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// tokenUser is the user name that GitHub expects with an installation token.
	tokenUser = "x-access-token"

	requestTimeout = 30 * time.Second
	maxResponse    = 1 << 20

	errPrivateKey upstream.SafeError = "the GitHub App's private key is not a PEM-encoded RSA key; put the .pem file from the App's settings in the Secret"
	errNoToken    upstream.SafeError = "the response contains no token; check githubApp.baseURL"
)

// advice says what to check after a status that GitHub documents for a token request.
var advice = map[upstream.StatusError]string{
	http.StatusUnauthorized: "check appID, the private key, and the clock of convoy's node",
	http.StatusForbidden:    "check whether the installation is suspended, or has reached a rate limit",
	http.StatusNotFound:     "check installationID and baseURL",
}

// NewLogin returns a Login whose tokens can only read the contents of one repository.
func NewLogin(app upstream.GitHubApp, repository *url.URL, transport http.RoundTripper) (*upstream.Login, error) {
	name := strings.TrimSuffix(path.Base(repository.Path), ".git")
	return newLogin(app, name, &github.InstallationPermissions{Contents: new("read")}, "read its contents", transport)
}

// NewStatusLogin returns a Login whose tokens can only set commit statuses in one repository, which is named without its owner.
func NewStatusLogin(app upstream.GitHubApp, repository string, transport http.RoundTripper) (*upstream.Login, error) {
	return newLogin(app, repository, &github.InstallationPermissions{Statuses: new("write")}, "write its commit statuses", transport)
}

// newLogin returns a Login with the given permissions. The purpose describes those permissions in an error.
func newLogin(app upstream.GitHubApp, repository string, permissions *github.InstallationPermissions, purpose string,
	transport http.RoundTripper,
) (*upstream.Login, error) {
	// The parser's error is dropped because it may quote the key.
	signer, err := ghinstallation.NewAppsTransport(limitedResponses{transport}, app.AppID, []byte(text.Normalize(app.PrivateKey)))
	if err != nil {
		return nil, errPrivateKey
	}
	signer.BaseURL = app.BaseURL
	scope := &github.InstallationTokenOptions{Repositories: []string{repository}, Permissions: permissions}
	return upstream.NewLogin(func(ctx context.Context) (credential.Password, time.Time, error) {
		// Each token gets its own Transport, because a Transport cannot be told that its token has been revoked.
		installation := ghinstallation.NewFromAppsTransport(signer, app.InstallationID)
		installation.InstallationTokenOptions = scope
		token, expiresAt, err := requestToken(ctx, installation, purpose)
		if err != nil {
			err = fmt.Errorf("requesting a token for installation %d of GitHub App %d: %w", app.InstallationID, app.AppID, err)
		}
		return credential.Password{Username: tokenUser, Password: token}, expiresAt, err
	}), nil
}

func requestToken(ctx context.Context, installation *ghinstallation.Transport, purpose string) (token string, expiresAt time.Time, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, upstream.TooSlow(requestTimeout))
	defer cancel()
	// ghinstallation panics if the body of the response is null.
	err = panics.Catch(func() (err error) {
		if token, err = installation.Token(ctx); err == nil {
			expiresAt, _, err = installation.Expiry()
		}
		return err
	})
	if failed, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && failed.Response != nil {
		_ = failed.Response.Body.Close()
		status := upstream.StatusError(failed.Response.StatusCode)
		if status == http.StatusUnprocessableEntity {
			return "", time.Time{}, fmt.Errorf("%w; check that the installation includes this repository, and that the App may %s", status, purpose)
		}
		if next, found := advice[status]; found {
			return "", time.Time{}, fmt.Errorf("%w; %s", status, next)
		}
		err = status
	}
	switch {
	case err != nil:
		return "", time.Time{}, upstream.SanitizeError(ctx, err)
	case token == "":
		return "", time.Time{}, errNoToken
	}
	return token, expiresAt, nil
}

// limitedResponses limits the size of a response, because ghinstallation decodes all of it in memory.
type limitedResponses struct {
	next http.RoundTripper
}

func (l limitedResponses) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}
