package triggers

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(port int, path string) string {
	response, err := http.Get(fmt.Sprint("http://127.0.0.1:", port, path))
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// This test is not parallel, because it stops convoy-webhook.
func TestTheWebhookServerCountsRequestsAndFinishesThemOnShutdown(t *testing.T) {
	a := newSerialApp(t)
	a.apply(trigger(configMapPatch))
	var ports struct{ Webhook struct{ Health, Metrics int } }
	stored, err := os.ReadFile(filepath.Join(a.Dir, "ports.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &ports))
	body, err := io.ReadAll(a.httpEventBody("apply", object{"name": "pr", "value": "late"}))
	require.NoError(t, err)

	connection, err := net.Dial("tcp", strings.TrimPrefix(a.WebhookURL, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	responses := bufio.NewReader(connection)
	status := func() int {
		response, err := http.ReadResponse(responses, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	fmt.Fprintf(connection, "POST /webhooks/http HTTP/1.1\r\nHost: convoy\r\nContent-Type: application/json\r\n"+
		"Pullup-Webhook-Secret: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", secret, len(body))
	require.Equal(t, http.StatusContinue, status())
	require.NoError(t, a.Signal("convoy-webhook", syscall.SIGTERM))
	a.Eventually("convoy-webhook to stop listening", func() bool { return get(ports.Webhook.Health, "/healthz") == "" })
	fmt.Fprintf(connection, "%s", body)
	assert.Equal(t, http.StatusOK, status())
	a.awaitValue("pr", "late")

	a.Eventually("convoy-webhook to restart", func() bool { return get(ports.Webhook.Health, "/readyz") == "ok\n" })
	assert.Equal(t, "200, Deleted pr", a.fire("delete", object{"name": "pr"}))
	metrics := get(ports.Webhook.Metrics, "/metrics")
	assert.Contains(t, metrics, `convoy_webhook_requests_total{code="200",endpoint="http"} 1`)
	assert.Contains(t, metrics, `convoy_webhook_results_total{result="Deleted"} 1`)
	assert.Contains(t, metrics, `convoy_webhook_request_duration_seconds_count{endpoint="http"} 1`)
}
