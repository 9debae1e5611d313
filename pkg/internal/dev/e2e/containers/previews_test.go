package containers

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestThePreviewExampleSeedsAndDropsItsDatabase(t *testing.T) {
	const secret = "s3cret"
	app := newApp(t).Named("shop-pr-7")
	commit := app.InstallPreviews(secret)
	send := func(action string) {
		body := fmt.Appendf(nil, `{"action": %q, "number": 7, "repository": {"full_name": "example/%s"},
			"pull_request": {"title": "Sell hats", "head": {"sha": %q}}}`, action, app.Namespace, commit)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, app.WebhookURL+"/webhooks/github", bytes.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "X-Github-Event": {"pull_request"}, "X-Hub-Signature-256": {harness.Sign(body, secret)}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
	execIn := func(deployment, script string) string {
		command := app.KubectlCommand("", "exec", "deployment/"+deployment)
		command.Args = append(command.Args, "--", "sh", "-c", script)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}

	send("opened")
	app.AwaitReady(1)
	assert.Equal(t, "3 products", execIn("database", "cat /data/shop-pr-7"))
	assert.Equal(t, "Sell hats", execIn(app.Name, "wget -qO- http://127.0.0.1:8080/title"))

	send("closed")
	app.AwaitDeleted()
	assert.NotContains(t, execIn("database", "ls /data"), app.Name)
}
