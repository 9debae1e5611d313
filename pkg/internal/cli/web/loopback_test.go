package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

// newLoopback returns a server whose Session answers every action with 403 and a JSON body, without a cluster.
func newLoopback(t *testing.T) *Loopback {
	l, err := Listen(0, &Session{SessionOptions: SessionOptions{Client: &cli.Client{}, ReadOnly: true}})
	require.NoError(t, err)
	t.Cleanup(func() { l.listener.Close() })
	return l
}

func TestOnlyTheUsersOwnRequestsGetThrough(t *testing.T) {
	l := newLoopback(t)
	host, cookie := l.listener.Addr().String(), cookieName+"="+l.token
	const asset, action, passed = "GET assets/icon.svg", "POST releases/shop/web", "Actions are turned off"
	for name, test := range map[string]struct {
		request, host string
		header        map[string]string
		want          string
	}{
		"with the cookie":                {asset, host, map[string]string{"Cookie": cookie}, "<svg"},
		"through a forwarded port":       {asset, "localhost:1", map[string]string{"Cookie": cookie}, "<svg"},
		"without a cookie":               {asset, host, nil, "open the address"},
		"with an empty cookie":           {asset, host, map[string]string{"Cookie": cookieName + "="}, "open the address"},
		"with the launch token":          {asset, host, map[string]string{"Cookie": cookieName + "=" + l.launchToken}, "open the address"},
		"with the token in the query":    {asset + "?token=" + l.token, host, nil, "open the address"},
		"under another site's name":      {asset, "example.com", map[string]string{"Cookie": cookie}, "served only as"},
		"under a name that looks local":  {asset, "localhost.example.com", map[string]string{"Cookie": cookie}, "served only as"},
		"read by another site":           {asset, host, map[string]string{"Cookie": cookie, "Origin": "https://example.com"}, "other sites"},
		"an action from the page":        {action, host, map[string]string{"Cookie": cookie, "Origin": "http://" + host, "Sec-Fetch-Site": "same-origin"}, passed},
		"an action without a cookie":     {action, host, map[string]string{"Origin": "http://" + host}, "open the address"},
		"an action from another port":    {action, host, map[string]string{"Cookie": cookie, "Origin": "http://127.0.0.1:1"}, "other sites"},
		"an action from a hidden origin": {action, host, map[string]string{"Cookie": cookie, "Origin": "null"}, "other sites"},
		"an action from the same site":   {action, host, map[string]string{"Cookie": cookie, "Sec-Fetch-Site": "same-site"}, "cross-origin request"},
	} {
		t.Run(name, func(t *testing.T) {
			method, path, _ := strings.Cut(test.request, " ")
			request, response := httptest.NewRequest(method, "http://"+test.host+l.basePath+path, nil), httptest.NewRecorder()
			for key, value := range test.header {
				request.Header.Set(key, value)
			}
			l.ServeHTTP(response, request)
			assert.Contains(t, response.Body.String(), test.want)
			assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
		})
	}
}

func TestTheLaunchURLWorksOnce(t *testing.T) {
	l := newLoopback(t)
	cookieFrom := func(url string) string {
		response := httptest.NewRecorder()
		l.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil))
		return response.Header().Get("Set-Cookie")
	}
	want := cookieName + "=" + l.token + "; Path=" + l.basePath + "; HttpOnly; SameSite=Strict"
	assert.Empty(t, cookieFrom(l.urlWith("")))
	assert.Equal(t, want, cookieFrom(l.LaunchURL()))
	assert.Empty(t, cookieFrom(l.LaunchURL()))
	assert.Equal(t, want, cookieFrom(l.URL()))
	assert.Equal(t, want, cookieFrom(l.URL()))
}
