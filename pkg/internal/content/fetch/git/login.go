package git

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// bitbucketTokenUser is the user name that Bitbucket requires with an access token.
const bitbucketTokenUser = "x-token-auth"

// errBitbucketLogin is an HTTP 401 from a server that names itself as Bitbucket.
var errBitbucketLogin = fmt.Errorf("logging in to Bitbucket: %w", upstream.StatusError(http.StatusUnauthorized))

func isBitbucketCloud(location *url.URL) bool {
	return strings.EqualFold(location.Hostname(), "bitbucket.org")
}

// basicAuth returns the credentials to send, or nil if the source has none.
func basicAuth(remote upstream.Remote, isBitbucket bool) transport.AuthMethod {
	switch {
	case remote.Token != "" && isBitbucket:
		return &githttp.BasicAuth{Username: bitbucketTokenUser, Password: remote.Token}
	case remote.Token != "":
		return &githttp.BasicAuth{Username: upstream.TokenUser, Password: remote.Token}
	case remote.Username+remote.Password != "":
		return &githttp.BasicAuth{Username: remote.Username, Password: remote.Password}
	}
	return nil
}

// errorOf returns the error for a response whose status is not 200.
func errorOf(response *http.Response) error {
	challenges := strings.ToLower(strings.Join(response.Header.Values("WWW-Authenticate"), ","))
	if response.StatusCode == http.StatusUnauthorized && strings.Contains(challenges, "bitbucket") {
		return errBitbucketLogin
	}
	return upstream.StatusError(response.StatusCode)
}
