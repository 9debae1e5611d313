package webhook

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

func TestClientKey(t *testing.T) {
	for name, test := range map[string]struct{ peer, header, forwarded, want string }{
		"the header is ignored unless it is configured": {"192.0.2.1:5", "", "198.51.100.1", "192.0.2.1"},
		"only the last entry of the header is used":     {"192.0.2.1:5", "X-Forwarded-For", "198.51.100.1, 198.51.100.2", "198.51.100.2"},
		"an entry that is not an address is ignored":    {"192.0.2.1:5", "X-Forwarded-For", "anything", "192.0.2.1"},
		"an IPv6 /64 network is one client":             {"[2001:db8::1:2]:5", "", "", "2001:db8::/64"},
	} {
		request := &http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": {test.forwarded}}}
		assert.Equal(t, test.want, clientKey(request, test.header), name)
	}
}

func TestRequestBodiesInMemoryAreLimited(t *testing.T) {
	r := newReceiver(&Options{maxBody: 4}, nil, nil, prometheus.NewRegistry())
	readBody := func() (func(), error) {
		_, release, err := r.readBody(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader("full")), r.httpBodies)
		return release, err
	}
	var last func()
	for range maxBodiesInFlight {
		release, err := readBody()
		require.NoError(t, err)
		last = release
	}
	_, err := readBody()
	require.ErrorIs(t, err, errTooManyInFlight)
	last()
	_, err = readBody()
	assert.NoError(t, err)
}

func TestRoutesThatAreTurnedOffAreNotFound(t *testing.T) {
	r := newReceiver(&Options{maxBody: 4}, nil, nil, prometheus.NewRegistry())
	for _, path := range []string{"/webhooks/http", "/webhooks/github", "/webhooks/sources/gitrepository/shop/web"} {
		response := httptest.NewRecorder()
		r.ServeHTTP(response, httptest.NewRequest(http.MethodPost, path, nil))
		assert.Equal(t, http.StatusNotFound, response.Code, path)
	}
}

func TestTheBodyOfACallForASourceIsLimited(t *testing.T) {
	r := newReceiver(&Options{maxBody: 2, maxGitHubBody: 4}, nil, nil, prometheus.NewRegistry())
	r.sources = &sourceWebhooks{indexes: map[string]*sourceIndex{"gitrepository": {}}}
	for _, length := range []int64{5, -1} {
		request, response := httptest.NewRequest(http.MethodPost, "/webhooks/sources/gitrepository/shop/web", strings.NewReader("large")), httptest.NewRecorder()
		request.ContentLength = length
		r.ServeHTTP(response, request)
		assert.Equal(t, http.StatusRequestEntityTooLarge, response.Code, "Content-Length %d", length)
	}
}

func TestWebhookSecretFallsBackToTheServerSecret(t *testing.T) {
	r := &receiver{Options: &Options{allowUnauthenticated: true}}
	secret, err := r.webhookSecret(t.Context(), "shop", &pullup.WebhookSpec{AllowUnauthenticated: true}, "shared")
	require.NoError(t, err)
	assert.Equal(t, "shared", string(secret), "the server's secret is required even if unauthenticated requests are allowed")

	secret, err = r.webhookSecret(t.Context(), "shop", &pullup.WebhookSpec{}, "")
	require.NoError(t, err)
	assert.Nil(t, secret)
}

func TestAppendDeliveryKeepsUnhandledDeliveries(t *testing.T) {
	var status pullup.WebhookStatus
	span := func() []int64 {
		return []int64{status.Deliveries[0].Number, status.Deliveries[len(status.Deliveries)-1].Number}
	}
	for range 150 {
		appendDelivery(&status, pullup.Delivery{})
	}
	assert.Equal(t, []int64{51, 150}, span())
	status.LastHandledDelivery = 150
	appendDelivery(&status, pullup.Delivery{})
	assert.Equal(t, []int64{142, 151}, span())
}
