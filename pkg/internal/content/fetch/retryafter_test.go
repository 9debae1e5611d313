package fetch

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestRetryAfterStopsListsAndDownloadsUntilTheCredentialsChange(t *testing.T) {
	for kind, scheme := range map[upstream.Kind]string{upstream.GitRepository: "http://", upstream.HelmRegistry: "http://", upstream.OCIRegistry: "oci://"} {
		t.Run(string(kind), func(t *testing.T) {
			s := fetchtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "600")
				w.WriteHeader(http.StatusTooManyRequests)
			}))
			client, remote := newClient(t), upstream.Remote{Key: "key", Kind: kind, URL: scheme + s.Host() + "/repo", PlainHTTP: true}
			_, first := client.List(t.Context(), remote)
			require.ErrorContains(t, first, "HTTP 429")
			_, err := client.List(t.Context(), remote)
			require.EqualError(t, err, first.Error())
			_, err = client.Download(t.Context(), remote, upstream.Version{Revision: "1234567", Name: "web", Digest: "latest", URL: "web.tgz"})
			require.ErrorContains(t, err, "HTTP 429")
			assert.Len(t, s.Requests(""), 1)
			assert.WithinDuration(t, time.Now().Add(10*time.Minute), client.RetryAt("key"), time.Minute)

			remote.Token = "new"
			_, err = client.List(t.Context(), remote)
			require.Error(t, err)
			assert.Len(t, s.Requests(""), 2)
		})
	}
}

func TestARegistryThatLimitsOnlyLookupsFailsTheList(t *testing.T) {
	s := fetchtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	remote := upstream.Remote{Kind: upstream.OCIRegistry, URL: "oci://" + s.Host(), PlainHTTP: true}
	_, err := newClient(t).List(t.Context(), remote, upstream.Selector{Name: "web", Version: "1.0.0"})
	assert.True(t, upstream.IsRejection(err), err)
}
