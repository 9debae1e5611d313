package provider

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
)

func TestResponsesAreClassified(t *testing.T) {
	for name, test := range map[string]struct {
		connect connectFunc
		status  int
		body    string
		kind    Kind
		message string
	}{
		"an outage is retried":                   {connectSlack, 500, "rollup_error", Temporary, "Slack responded with HTTP 500"},
		"invalid blocks are dropped":             {connectSlack, 400, "invalid_blocks", Rejected, "it rejected the message"},
		"an archived channel needs a person":     {connectSlack, 410, "channel_is_archived", Misconfigured, "the channel is archived"},
		"a revoked webhook needs a person":       {connectSlack, 404, "no_service", Misconfigured, "disabled or does not exist"},
		"the Web API fails with 200":             {connectSlack, 200, `{"ok":false,"error":"not_authed"}`, Misconfigured, "is an incoming webhook"},
		"a workflow is turned off":               {connectTeams, 400, "WorkflowTriggerIsNotEnabled", Misconfigured, "turned off"},
		"a connector fails with 200":             {connectTeams, 200, "Microsoft Teams endpoint returned HTTP error 429", Temporary, "limiting requests"},
		"a body is never quoted":                 {connectWebhook, 404, "Cannot POST /events/webhook-secret", Misconfigured, "HTTP 404: check the URL"},
		"a large event is dropped":               {connectWebhook, 413, "", Rejected, "too large"},
		"a timeout is retried":                   {connectWebhook, 408, "", Temporary, "HTTP 408"},
		"a sign-in page is not a success":        {connectGitHub, 200, "\n<!DOCTYPE html>", Misconfigured, "a web page"},
		"a wrong token needs a person":           {connectGitHub, 401, "Bad credentials " + token, Misconfigured, "check the Secret"},
		"a missing permission is named":          {connectGitHub, 403, "Resource not accessible", Misconfigured, "write access to the commit statuses"},
		"a rate limit is not a permission":       {connectGitHub, 403, "You have exceeded a secondary rate limit", Temporary, "limiting requests"},
		"an error for a known commit is retried": {connectGitea, 500, "", Temporary, "HTTP 500"},
		"a renamed repository is named":          {connectGitea, 301, "", Misconfigured, "has moved"},
		"a concurrent update is retried":         {connectGitLab, 409, "", Temporary, "in progress"},
		"another transition is not a repeat":     {connectGitLab, 400, "Cannot transition status via :enqueue from :running", Rejected, "another program"},
	} {
		t.Run(name, func(t *testing.T) {
			p, server := test.connect(t)
			server.FailNext(providertest.Response{Status: test.status, Body: test.body})
			requireError(t, p.Send(t.Context(), sample(), ""), test.kind, test.message)
			send(t, p, server, sample(), "")
		})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Unix(1_800_000_000, 0).UTC()
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	unix := func(d time.Duration) string { return strconv.FormatInt(now.Add(d).Unix(), 10) }
	for name, test := range map[string]struct {
		status int
		header map[string]string
		want   time.Duration
	}{
		"in seconds":               {429, map[string]string{"Retry-After": "30"}, 30 * time.Second},
		"as a date":                {503, map[string]string{"Retry-After": date(time.Minute)}, time.Minute},
		"not valid":                {429, map[string]string{"Retry-After": "-1"}, 0},
		"GitHub's reset":           {403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": unix(time.Minute)}, time.Minute},
		"requests remain":          {403, map[string]string{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": unix(time.Minute)}, 0},
		"the reset has passed":     {403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": unix(-time.Minute)}, time.Second},
		"at most an hour":          {429, map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": unix(9 * time.Hour)}, time.Hour},
		"by the server's clock":    {429, map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": unix(0), "Date": date(-time.Minute)}, time.Minute},
		"the last allowed request": {422, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": unix(time.Minute)}, 0},
	} {
		got := response{status: test.status, header: http.Header{}}
		for key, value := range test.header {
			got.header.Set(key, value)
		}
		assert.Equal(t, test.want, receiver{}.classify(got, now).RetryAfter, name)
	}
}

func TestOnlyARedirectThatKeepsTheMessageAndTheOriginIsFollowed(t *testing.T) {
	p, server := connectGitHub(t)
	other := providertest.NewGitHub(t, token)
	const renamed = "/api/v3/repos/acme/renamed/statuses/" + hash
	redirect := func(status int, to string) {
		server.FailNext(providertest.Response{Status: status, Header: map[string]string{"Location": to + renamed}})
	}
	redirect(http.StatusTemporaryRedirect, other.URL)
	requireError(t, p.Send(t.Context(), sample(), ""), Misconfigured, "redirects")
	assert.Zero(t, other.Attempts())
	redirect(http.StatusMovedPermanently, server.URL)
	requireError(t, p.Send(t.Context(), sample(), ""), Misconfigured, "redirects")
	redirect(http.StatusTemporaryRedirect, server.URL)
	assert.Equal(t, "acme/renamed", send(t, p, server, sample(), "").Repository)
}

func TestABrokenServerDoesNotRevealTheURLOrBlockTheSender(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Has("abort") {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusBadGateway)
		for endless := make([]byte, 4096); ; {
			if _, err := w.Write(endless); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	sendTo := func(url string) error {
		p, err := NewSlack(SlackConfig{URL: url}, &http.Client{})
		require.NoError(t, err)
		return p.Send(t.Context(), sample(), "")
	}
	requireError(t, sendTo(server.URL+"/secret?abort=secret"), Temporary, "sending to Slack: the server closed the connection")
	requireError(t, sendTo(server.URL+"/secret"), Temporary, "HTTP 502")
	requireError(t, sendTo(strings.Replace(server.URL, "http", "https", 1)+"/secret"), Misconfigured, "does not use TLS")

	_, err := NewSlack(SlackConfig{URL: "https://example.com/secret%zz"}, &http.Client{})
	assert.EqualError(t, err, "the Slack webhook is not a valid URL that begins with https:// or http://")
}
