package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

func fleetSample() notification.Message {
	return notification.Message{
		ID: "9d3b", Event: "FleetApprovalRequested", Outcome: notification.Pending, Time: sample().Time,
		Fleet: notification.Object{Namespace: "shop", Name: "web", UID: "f1"}, Stage: "prod", Candidate: 2,
		Summary: "candidate 2 is waiting for approval for stage prod", Cause: "it needs <!channel>",
		Command: "kubectl convoy fleet approve web --stage prod --candidate 2 -n shop",
	}
}

func lastText(server *providertest.Server) string {
	received := server.Received()
	return strings.ReplaceAll(received[len(received)-1].Text, ": \n", ":\n")
}

func TestAChatMessageAboutAFleet(t *testing.T) {
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		send(t, p, server, fleetSample(), "")
		assert.Equal(t, `⏳ Fleet shop/web: candidate 2 is waiting for approval for stage prod
Cause: it needs <!channel>
Next:
kubectl convoy fleet approve web --stage prod --candidate 2 -n shop`, lastText(server))
	})
	p, server := connectSlack(t)
	got := send(t, p, server, fleetSample(), "{{ .fleet.name }} {{ .stage }} {{ .candidate }}{{ .release.name }}: {{ .cause }}")
	assert.Equal(t, "web prod 2: it needs &lt;!channel&gt;", got.Text)
}

func TestACloudEventAboutAFleet(t *testing.T) {
	p, server := connectWebhook(t)
	got := send(t, p, server, fleetSample(), "")
	assert.Equal(t, fleetSample(), got.Message)
	assert.Contains(t, string(got.Body), `"type":"io.kumodo.convoy.fleet.FleetApprovalRequested"`)
	assert.Contains(t, string(got.Body), `"source":"/namespaces/shop/fleets/web"`)
	assert.NotContains(t, string(got.Body), `"release"`)
}

func TestTheMembersOfAFleetDoNotHideItInADigest(t *testing.T) {
	messages := append(storm(func(i int, _ string) string { return fmt.Sprint("cause ", i) }), fleetSample())
	other := fleetSample()
	other.Fleet.Namespace = "blog"
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		require.NoError(t, p.(Digester).SendDigest(t.Context(), messages))
		assert.Contains(t, lastText(server), `1001 notifications about 1000 Releases and 1 Fleet
Latest outcome of each Release: 1000 failed, 0 pending, 0 succeeded
⏳ FleetApprovalRequested: 1 Fleet
Cause: it needs <!channel>
Fleets: shop/web
Latest: candidate 2 is waiting for approval for stage prod
Next:
kubectl convoy fleet approve web --stage prod --candidate 2 -n shop
❌ Degraded`)

		require.NoError(t, p.(Digester).SendDigest(t.Context(), []notification.Message{fleetSample(), other}))
		assert.Equal(t, `2 notifications about 2 Fleets
⏳ FleetApprovalRequested: 2 Fleets
Cause: it needs <!channel>
Fleets: blog/web; shop/web
Next:
kubectl get fleets -A`, lastText(server))
	})
}
