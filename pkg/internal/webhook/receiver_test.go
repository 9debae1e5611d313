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

func TestWhoACallerIs(t *testing.T) {
	for name, test := range map[string]struct{ peer, header, forwarded, want string }{
		"a header counts only if it is named": {"192.0.2.1:5", "", "198.51.100.1", "192.0.2.1"},
		"only its last entry counts":          {"192.0.2.1:5", "X-Forwarded-For", "198.51.100.1, 198.51.100.2", "198.51.100.2"},
		"what is no address does not count":   {"192.0.2.1:5", "X-Forwarded-For", "anything", "192.0.2.1"},
		"an IPv6 network is one caller":       {"[2001:db8::1:2]:5", "", "", "2001:db8::/64"},
	} {
		request := &http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": {test.forwarded}}}
		assert.Equal(t, test.want, clientOf(request, test.header), name)
	}
}

func TestBodiesInFlightAreBounded(t *testing.T) {
	r := newReceiver(&Options{maxBody: 4}, nil, nil, prometheus.NewRegistry())
	admit := func() (func(), error) {
		_, release, err := r.admit(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader("full")))
		return release, err
	}
	var last func()
	for range bodiesInFlight {
		release, err := admit()
		require.NoError(t, err)
		last = release
	}
	_, err := admit()
	require.ErrorIs(t, err, errBusy)
	last()
	_, err = admit()
	assert.NoError(t, err)
}

func TestTheServersSecretServesAWebhookThatHasNone(t *testing.T) {
	r := &receiver{Options: &Options{allowUnauthenticated: true}}
	secret, err := r.secretOf(t.Context(), "shop", &pullup.WebhookSpec{AllowUnauthenticated: true}, "shared")
	require.NoError(t, err)
	assert.Equal(t, "shared", string(secret), "it is checked, whatever is allowed without one")

	secret, err = r.secretOf(t.Context(), "shop", &pullup.WebhookSpec{}, "")
	require.NoError(t, err)
	assert.Nil(t, secret)
}

func TestAStatusKeepsTheDeliveriesThatAreYetToBeHandled(t *testing.T) {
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
