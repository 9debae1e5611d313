package git

import (
	"net/url"
	"testing"

	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestTheUserNameDependsOnTheHost(t *testing.T) {
	token := upstream.Remote{Token: "secret"}
	for name, test := range map[string]struct {
		host   string
		remote upstream.Remote
		want   string
	}{
		"Bitbucket Cloud gets its own user for a token": {"Bitbucket.org:443", token, "x-token-auth"},
		"other hosts get oauth2":                        {"bitbucket.org.example.com", token, "oauth2"},
		"the user of a password is never replaced":      {"bitbucket.org", upstream.Remote{Username: "ann", Password: "secret"}, "ann"},
	} {
		got := basicAuth(test.remote, isBitbucketCloud(&url.URL{Host: test.host}))
		assert.Equal(t, &githttp.BasicAuth{Username: test.want, Password: "secret"}, got, name)
	}
}
