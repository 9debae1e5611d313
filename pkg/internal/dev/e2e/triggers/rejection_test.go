package triggers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAnInvalidRequestIsRejectedAndWritesNothing(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch, "schema: {type: object, required: [name], properties: {name: {type: string}, tags: {items: {type: string}}}}"),
		resource("Trigger", "first", "{resourceName: first}"),
		resource("HTTPWebhook", "hook", "{"+secretToken+", triggers: [{name: first}, {name: set}], schema: {properties: {size: {maximum: 3}}}}"))
	good := object{"name": "pr", "value": "v"}
	send := func(body io.Reader, headers ...string) string {
		return a.post("/webhooks/http", body, headers...).String()
	}
	huge := object{"value": strings.Repeat("x", 1<<20)}

	assert.Equal(t, "403, Secret mismatch", send(a.httpEventBody("apply", good)))
	assert.Equal(t, "403, Secret mismatch", send(a.httpEventBody("apply", good), "Pullup-Webhook-Secret", secret+"x"))
	assert.Equal(t, "404, Not found", a.post("/webhooks", nil).String())
	assert.Contains(t, send(a.httpEventBody("apply", good), "Content-Type", "text/plain"), "400, Content type")
	assert.Equal(t, "400, Invalid JSON", send(strings.NewReader("{")))
	assert.Equal(t, "400, HTTPWebhook not found", send(strings.NewReader(`{"namespace": "a", "name": "b", "action": "apply"}`)))
	assert.Equal(t, "400, action: Invalid action", a.fire("destroy", good))
	assert.Equal(t, "400, size: maximum: got 4, want 3", a.fire("apply", object{"size": 4}))
	assert.Equal(t, "400, name: is required, tags/1: expected string, but got number", a.fire("delete", object{"tags": []any{"a", 1}}))
	assert.Equal(t, "400, expected object, but got null", a.fire("apply", nil))
	assert.Contains(t, a.fire("apply", object{"name": "../Pr"}), `400, Invalid resource name "../Pr"`)
	assert.Equal(t, "413, The body exceeds the limit of 1048576 bytes", a.fire("apply", huge))
	assert.Equal(t, "413, The body exceeds the limit of 1048576 bytes", send(io.MultiReader(a.httpEventBody("apply", huge))), "a request without Content-Length")

	for spec, want := range map[string]string{
		"{triggers: [{name: first}]}": "403, The webhook has no secret",
		"{secretToken: {secretKeyRef: {name: none, key: key}}, allowUnauthenticated: true}": "403, Secret not found",
		"{secretToken: {secretKeyRef: {name: hook, key: none}}}":                            "403, The key in the webhook's Secret is missing or empty",
		"{" + secretToken + ", triggers: [{name: first}, {name: none}]}":                    "400, Trigger not found",
		"{" + secretToken + ", triggers: [{name: first}], action: '{{ .action }} '}":        "400, Invalid action",
		"{" + secretToken + ", triggers: [{name: first}], schema: {type: colour}}":          "400, Invalid JSON schema",
		"{" + secretToken + ", triggers: [{name: first, transform: '{{ .event.none }}'}]}":  "500, Internal server error",
	} {
		a.apply(resource("HTTPWebhook", "hook", spec))
		assert.Contains(t, a.fire("apply", good), want, spec)
	}
	assert.Empty(t, a.templateNames())
	assert.Empty(t, a.MustKubectl("get", "httpwebhooks", "--output=jsonpath={..deliveries}"))
}

func TestAnEventThatIsTooLargeToStoreIsRejected(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch))
	// JSON encodes each "<" as \u003c, so it takes six bytes in the store.
	body := fmt.Sprintf(`{"namespace": %q, "name": "hook", "action": "apply", "data": {"name": "pr", "value": "%s"}}`, a.Namespace, strings.Repeat("<", 300_000))
	assert.Contains(t, a.post("/webhooks/http", strings.NewReader(body), "Pullup-Webhook-Secret", secret).String(), "413, The event exceeds")
	assert.Empty(t, a.templateNames())
}

func TestASlowRequestBodyTimesOut(t *testing.T) {
	a := newApp(t)
	connection, err := net.Dial("tcp", strings.TrimPrefix(a.WebhookURL, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	_, err = fmt.Fprint(connection, "POST /webhooks/http HTTP/1.1\r\nHost: convoy\r\nContent-Type: application/json\r\nContent-Length: 100\r\n\r\n{")
	require.NoError(t, err)

	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusRequestTimeout, response.StatusCode)
	assert.Equal(t, "no-store", response.Header.Get("Cache-Control"))
}

// flood sends requests until one is rejected by a rate limit, and returns the number of responses with each status code.
func flood(send func(n int) webhookResponse) map[int]int {
	var mutex sync.Mutex
	var callers sync.WaitGroup
	codes := map[int]int{}
	for caller := range 150 {
		callers.Go(func() {
			for n, limited := caller, false; n < 3000 && !limited; n += 150 {
				code := send(n).code
				mutex.Lock()
				codes[code]++
				limited = codes[http.StatusTooManyRequests] > 0
				mutex.Unlock()
			}
		})
	}
	callers.Wait()
	return codes
}

// This test is not parallel, because it would slow down the requests of the other tests.
func TestAFloodIsRateLimitedAndDoesNotBlockOtherClients(t *testing.T) {
	a := newSerialApp(t)
	a.apply(trigger())
	from := func(address, token, name string) webhookResponse {
		return a.post("/webhooks/http", a.httpEventBody("apply", object{"name": name}), clientHeader, address, "Pullup-Webhook-Secret", token)
	}

	codes := flood(func(int) webhookResponse { return from("10.0.0.1", "guess", "pr") })
	assert.Positive(t, codes[http.StatusTooManyRequests])
	assert.Empty(t, a.templateNames())
	assert.Equal(t, "200, Created pr", from("10.0.0.2", secret, "pr").String())

	codes = flood(func(n int) webhookResponse {
		return from(fmt.Sprintf("10.1.%d.%d", n/256, n%256), secret, fmt.Sprint("pr-", n))
	})
	assert.Positive(t, codes[http.StatusTooManyRequests], "each webhook must have a rate limit that covers all clients")
	assert.Len(t, a.templateNames(), 1+codes[http.StatusOK], "%v", codes)
}

func TestGitHubsDeliveriesAreCheckedAndFiltered(t *testing.T) {
	a := newApp(t)
	a.apply(resource("Trigger", "set", `{resourceName: 'pr-{{ .event.number }}',
			patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: '{{ .event.pull_request.head.ref }}'}}}]}`),
		resource("GitHubWebhook", "hook", "{"+secretToken+", triggers: [{name: set}], repositories: [{name: example/"+a.Namespace+", pullRequest: {}}]}"))
	opened, fork := a.pullRequest("opened", 1, "abc"), a.pullRequest("opened", 2, "abc")
	fork["pull_request"].(object)["head"].(object)["repo"] = object{"full_name": "stranger/fork"}

	assert.Equal(t, "400, Invalid signature in X-Hub-Signature-256", a.deliver("pull_request", opened, "guess"))
	assert.Contains(t, a.post("/webhooks/github", bytes.NewReader(a.encode(opened)), "X-GitHub-Event", "pull_request").String(), "400, Invalid signature")
	assert.Contains(t, a.deliver("gossip", opened, secret), "400, Unknown event type")
	assert.Equal(t, "200", a.deliver("ping", object{"repository": a.repository()}, secret))
	assert.Equal(t, "200", a.deliver("pull_request", fork, secret))
	assert.Empty(t, a.templateNames())

	form := []byte(url.Values{"payload": {string(a.encode(opened))}}.Encode())
	assert.Equal(t, "200, Created pr-1", a.post("/webhooks/github", bytes.NewReader(form),
		"Content-Type", "application/x-www-form-urlencoded", "X-GitHub-Event", "pull_request", "X-Hub-Signature-256", harness.Sign(form, secret)).String())
	a.awaitValue("pr-1", specialCharacters)
}
