package provider

import (
	"context"
	"errors"
	"net/http"
	"path"

	"k8s.io/utils/lru"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/githubapp"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

const maxCachedTokens = 1024

// GitHubApp identifies an installation of a GitHub App.
type GitHubApp struct {
	AppID, InstallationID int64
	PrivateKey            string
}

// appTokens keeps a token for each repository, which can only set statuses there.
type appTokens struct {
	app       upstream.GitHubApp
	transport http.RoundTripper
	logins    *lru.Cache
}

func newAppTokens(app GitHubApp, api string, client *http.Client) (*appTokens, error) {
	tokens := &appTokens{
		app:       upstream.GitHubApp{AppID: app.AppID, InstallationID: app.InstallationID, PrivateKey: app.PrivateKey, BaseURL: api},
		transport: clientTransport{client},
		logins:    lru.New(maxCachedTokens),
	}
	// Creating a Login checks the private key, and makes no request.
	_, err := githubapp.NewStatusLogin(tokens.app, "", tokens.transport)
	return tokens, err
}

// use calls attempt with a token, and once more with a new token if the first has been revoked.
func (t *appTokens) use(ctx context.Context, repository string, attempt func(token string) (response, *Error)) *Error {
	login, found := t.logins.Get(repository)
	if !found {
		created, err := githubapp.NewStatusLogin(t.app, path.Base(repository), t.transport)
		if err != nil {
			return &Error{Kind: Misconfigured, Message: err.Error()}
		}
		login = created
		t.logins.Add(repository, login)
	}
	var failure *Error
	err := login.(*upstream.Login).Use(ctx, func(token credential.Password) error {
		var got response
		if got, failure = attempt(token.Password); got.status == http.StatusUnauthorized {
			return upstream.StatusError(got.status)
		}
		return nil
	})
	if err == nil || failure != nil {
		return failure
	}
	failure = &Error{Kind: Temporary, Message: err.Error()}
	if status, ok := errors.AsType[upstream.StatusError](err); ok {
		// The request for a token does not contain the Message, so it cannot be a reason to drop the Message.
		kind, _ := meaningOf(int(status))
		failure.Kind = min(kind, Misconfigured)
	}
	return failure
}

// clientTransport applies the timeout and the redirect policy of a client to the requests for tokens.
type clientTransport struct {
	client *http.Client
}

func (c clientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.client.Do(request)
}
