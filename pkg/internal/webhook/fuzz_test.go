package webhook

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

// requireBadRequest fails the test if an invalid body results in a status other than 400. A server error would make the client
// send the same body again.
func requireBadRequest(t *testing.T, err error) {
	if err != nil {
		status, errs := statusAndErrors(err)
		require.Equal(t, http.StatusBadRequest, status, err)
		require.NotEmpty(t, errs)
	}
}

func FuzzHTTPRequest(f *testing.F) {
	f.Add([]byte(`{"namespace": "shop", "name": "preview", "action": "apply", "data": {"number": 1.10, "list": [null]}}`))
	f.Add([]byte("\ufeff{\"namespace\": \"../other\", \"action\": 1}"))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := parseHTTPRequest(http.Header{"Content-Type": {"application/json"}}, body)
		if err == nil {
			require.NotContains(t, request.Namespace+request.Name, "/")
			err = triggerevent.Validate(nil, request.Data)
		}
		requireBadRequest(t, err)
	})
}

func FuzzGitHubDelivery(f *testing.F) {
	f.Add("push", false, []byte(`{"ref": "refs/heads/main", "repository": {"full_name": "example/shop"}}`))
	f.Add("pull_request", false, []byte(`{"action": "opened", "pull_request": {"head": {"repo": null}}, "repository": {"full_name": "example/shop"}}`))
	f.Add("ping", true, []byte("payload=%7B%22ref%22%3A1%7D"))
	spec := &pullup.GitHubWebhookSpec{Repositories: []pullup.GitHubRepository{{Name: "example/shop"}}}
	f.Fuzz(func(t *testing.T, kind string, isForm bool, body []byte) {
		header := http.Header{"X-Github-Event": {kind}, "Content-Type": {"application/json"}}
		if isForm {
			header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		delivery, err := parseDelivery(header, body)
		if err == nil && delivery.RepositoryEntry(spec) != nil {
			if action, fires := delivery.Decide(kind, spec); fires {
				require.True(t, triggerevent.IsValidAction(action), action)
			}
			err = triggerevent.Validate(nil, delivery.payload)
		}
		requireBadRequest(t, err)
	})
}
