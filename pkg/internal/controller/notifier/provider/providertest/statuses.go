package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// UnknownCommit is the only commit that the repositories of the mocks do not have.
const UnknownCommit = "0000000000000000000000000000000000000000"

var created = Response{Status: http.StatusCreated, Header: map[string]string{"Content-Type": "application/json"}, Body: `{"id":1}`}

// decodeStatus returns nil if the body is not JSON.
func decodeStatus(request *http.Request, body []byte) *Delivery {
	var status struct{ State, Context, Name, Description string }
	if json.Unmarshal(body, &status) != nil {
		return nil
	}
	return &Delivery{
		Repository: cmp.Or(request.PathValue("project"), request.PathValue("owner")+"/"+request.PathValue("repo")),
		Commit:     request.PathValue("sha"),
		Context:    cmp.Or(status.Name, status.Context, "default"),
		State:      status.State,
		Text:       status.Description,
	}
}

// history returns the earlier states of the same commit and context.
func (s *Server) history(status *Delivery) []string {
	var states []string
	for _, earlier := range s.received {
		if earlier.Repository == status.Repository && earlier.Commit == status.Commit && earlier.Context == status.Context {
			states = append(states, earlier.State)
		}
	}
	return states
}

func hasToken(request *http.Request, token string, schemes ...string) bool {
	scheme, sent, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	return sent == token && slices.Contains(schemes, scheme)
}

// NewGitHub returns a mock of GitHub Enterprise Server. It also issues the token to any GitHub App that asks only for the
// permission to write the statuses of one repository. It does not verify the App's signature.
func NewGitHub(t testing.TB, token string) *Server {
	issue := func(_ *Server, request *http.Request, body []byte) (Response, *Delivery) {
		var scope struct {
			Repositories []string
			Permissions  map[string]string
		}
		if strings.Count(request.Header.Get("Authorization"), ".") != 2 {
			return jsonError(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		if json.Unmarshal(body, &scope) != nil || len(scope.Repositories) != 1 || len(scope.Permissions) != 1 || scope.Permissions["statuses"] != "write" {
			return jsonError(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
		return Response{Status: http.StatusCreated, Body: fmt.Sprintf(`{"token":%q,"expires_at":%q}`, token, time.Now().Add(time.Hour).Format(time.RFC3339))}, nil
	}
	set := func(s *Server, request *http.Request, body []byte) (Response, *Delivery) {
		status := decodeStatus(request, body)
		switch {
		case !hasToken(request, token, "Bearer", "token"):
			return jsonError(http.StatusUnauthorized, "Bad credentials")
		case status == nil:
			return jsonError(http.StatusBadRequest, "Problems parsing JSON")
		case status.Commit == UnknownCommit:
			return jsonError(http.StatusUnprocessableEntity, "No commit found for SHA: "+status.Commit)
		case !slices.Contains([]string{"error", "failure", "pending", "success"}, status.State):
			return jsonError(http.StatusUnprocessableEntity, "Validation Failed: state is not included in the list")
		case utf8.RuneCountInString(status.Text) > 140:
			return jsonError(http.StatusUnprocessableEntity, "Validation Failed: description is too long (maximum is 140 characters)")
		case strings.ContainsFunc(status.Text+status.Context, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
			return jsonError(http.StatusUnprocessableEntity, "Validation Failed: description doesn't accept 4-byte Unicode")
		case len(s.history(status)) >= 1000:
			return jsonError(http.StatusUnprocessableEntity, "Validation Failed: This SHA and context has reached the maximum number of statuses.")
		}
		return created, status
	}
	return start(t, "", map[string]handler{
		"POST /api/v3/app/installations/{id}/access_tokens": issue,
		"POST /api/v3/repos/{owner}/{repo}/statuses/{sha}":  set,
	})
}

// NewGitLab returns a mock of GitLab.
func NewGitLab(t testing.TB, token string) *Server {
	set := func(s *Server, request *http.Request, body []byte) (Response, *Delivery) {
		status := decodeStatus(request, body)
		switch {
		case !hasToken(request, token, "Bearer") && request.Header.Get("Private-Token") != token:
			return jsonError(http.StatusUnauthorized, "401 Unauthorized")
		case status == nil || !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, status.State):
			return jsonError(http.StatusBadRequest, "state does not have a valid value")
		case status.Commit == UnknownCommit:
			return jsonError(http.StatusNotFound, "404 Commit Not Found")
		case utf8.RuneCountInString(status.Text) > 255 || utf8.RuneCountInString(status.Context) > 255:
			return jsonError(http.StatusBadRequest, "is too long (maximum is 255 characters)")
		}
		if states := s.history(status); len(states) > 0 {
			last := states[len(states)-1]
			transition := map[string]string{"pending": "enqueue", "running": "run"}[status.State]
			if transition != "" && (last == status.State || last == "running") {
				return jsonError(http.StatusBadRequest, fmt.Sprintf("Cannot transition status via :%s from :%s", transition, last))
			}
		}
		return created, status
	}
	return start(t, "", map[string]handler{"POST /api/v4/projects/{project}/statuses/{sha}": set})
}

// NewGitea returns a mock of Gitea.
func NewGitea(t testing.TB, token string) *Server {
	set := func(_ *Server, request *http.Request, body []byte) (Response, *Delivery) {
		status := decodeStatus(request, body)
		switch {
		case !hasToken(request, token, "Bearer", "token"):
			return jsonError(http.StatusUnauthorized, "user does not exist [uid: 0, name: ]")
		case status == nil || !slices.Contains([]string{"pending", "success", "error", "failure", "warning", "skipped"}, status.State):
			return jsonError(http.StatusUnprocessableEntity, "the status is not valid")
		case status.Commit == UnknownCommit:
			return jsonError(http.StatusInternalServerError, "")
		}
		return created, status
	}
	get := func(_ *Server, request *http.Request, _ []byte) (Response, *Delivery) {
		if !hasToken(request, token, "Bearer", "token") || request.PathValue("sha") == UnknownCommit {
			return jsonError(http.StatusNotFound, "not found")
		}
		return Response{Status: http.StatusOK, Body: fmt.Sprintf(`{"sha":%q}`, request.PathValue("sha"))}, nil
	}
	return start(t, "", map[string]handler{
		"POST /api/v1/repos/{owner}/{repo}/statuses/{sha}":   set,
		"GET /api/v1/repos/{owner}/{repo}/git/commits/{sha}": get,
	})
}
