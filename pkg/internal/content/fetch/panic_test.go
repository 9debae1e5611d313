package fetch

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

type panicking struct{ protocol }

func (panicking) download(context.Context, Version) (content, error) { panic("a bug") }

func TestAPanicInADownloadFailsOnlyThatDownload(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, remote := repo.commit(map[string]string{"a": "1"}), serve(t, repo.backend()).remote()
	src, err := g.source(remote)
	require.NoError(t, err)
	working := src.protocol

	src.protocol = panicking{}
	_, err = readFiles(t.Context(), g, remote, at(commit), ".")
	require.ErrorIs(t, err, panics.ErrInternal)

	src.protocol = working
	_, err = readFiles(t.Context(), g, remote, at(commit), ".")
	require.NoError(t, err)
}

func TestAPanicInTheLookupOfAnArtifactFailsOnlyThatArtifact(t *testing.T) {
	g, wanted := newClient(t), Selector{Name: "web", Version: "1.0.0"}
	s := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	remote := Remote{Kind: OCIRegistry, URL: "oci://" + s.Listener.Addr().String(), PlainHTTP: true}
	src, err := g.source(remote)
	require.NoError(t, err)
	src.protocol.(*registry).client = &auth.Client{Client: &http.Client{Transport: panickingButForPing{}}}

	listing, err := g.List(t.Context(), remote, wanted)
	require.NoError(t, err)
	_, err = listing.Resolve(wanted)
	require.ErrorIs(t, err, panics.ErrInternal)
}

type panickingButForPing struct{}

func (panickingButForPing) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != "/v2/" {
		panic("a bug")
	}
	return http.DefaultTransport.RoundTrip(request)
}
