package provider

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
)

func connectWebhook(t *testing.T) (Provider, *providertest.Server) {
	server := providertest.NewWebhook(t, "signing-secret")
	p, err := NewWebhook(WebhookConfig{URL: server.URL, Key: "signing-secret\n"}, &http.Client{})
	require.NoError(t, err)
	return p, server
}

func TestAWebhookGetsTheSameSignedEventEachTime(t *testing.T) {
	p, server := connectWebhook(t)
	first := send(t, p, server, sample(), "")
	assert.Equal(t, sample(), first.Message)
	assert.Equal(t, first.Body, send(t, p, server, sample(), "").Body)

	m := sample()
	m.Cause = "\"<a>\"\u202e\x1b[0m"
	got := send(t, p, server, m, "why: {{ .cause }}")
	assert.Equal(t, `why: "<a>"`, got.Text)
	assert.Equal(t, `"<a>"`, got.Message.Cause)
}

func TestAWebhookIsSignedOnlyWithAKey(t *testing.T) {
	server := providertest.NewWebhook(t, "")
	p, err := NewWebhook(WebhookConfig{URL: server.URL}, &http.Client{})
	require.NoError(t, err)
	assert.NotContains(t, send(t, p, server, sample(), "").Header, signatureHeader)

	_, err = NewWebhook(WebhookConfig{URL: server.URL, Key: "\n"}, &http.Client{})
	assert.ErrorContains(t, err, "signing key is blank")
}

func TestTheManualShowsWhatIsSent(t *testing.T) {
	page, err := os.ReadFile("../../../../../docs/receivers.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, examples, 2)
	for i, connect := range []connectFunc{connectWebhook, connectGitHub} {
		p, server := connect(t)
		assert.JSONEq(t, examples[i][1], string(send(t, p, server, sample(), "").Body))
	}

	template := regexp.MustCompile("(?s)```text\n(\\{\\{.*?)```").FindStringSubmatch(string(page))
	require.NotNil(t, template)
	p, server := connectSlack(t)
	assert.Equal(t, "<!here> *web* on production: hook migrate has failed\n4f2a9c1 Add order totals", send(t, p, server, sample(), template[1]).Text)
}
