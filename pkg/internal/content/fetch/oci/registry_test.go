package oci

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

func TestDockerHubCredentialsAreFoundUnderAnyOfItsHostNames(t *testing.T) {
	credential, err := credentialOf(upstream.Remote{DockerConfig: `{"auths": {"https://index.docker.io/v1/": {"username": "ann", "password": "p"}}}`}, dockerHub)
	require.NoError(t, err)
	assert.Equal(t, "ann", credential.Username)
}

func TestPanicInLookupFailsOnlyThatArtifact(t *testing.T) {
	wanted := upstream.Selector{Name: "web", Version: "1.0.0"}
	broken := &Registry{host: "registry.invalid", client: &auth.Client{Client: &http.Client{Transport: panicExceptOnPing{}}}}
	listing, err := broken.List(t.Context(), []upstream.Selector{wanted})
	require.NoError(t, err)
	_, err = listing.Resolve(wanted)
	require.ErrorIs(t, err, panics.ErrInternal)
}

type panicExceptOnPing struct{}

func (panicExceptOnPing) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != "/v2/" {
		panic("a bug")
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}
