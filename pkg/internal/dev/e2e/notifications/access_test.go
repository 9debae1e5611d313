package notifications

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
)

func TestASampleUsesTheTemplateAndOnlyAllowedHosts(t *testing.T) {
	a := newApp(t)
	slack := providertest.NewSlack(t)
	a.putSecret("slack", slack.URL+"\r\n")
	a.notify("chat", `template: "{{ .event }} for {{ .release.name }}", type: slack, slack: {urlRef: {name: slack, key: value}}`)
	assert.Equal(t, "notifier/chat delivered a sample\n", a.MustKubectl("convoy", "notifier", "test", "chat"))
	assert.Contains(t, slack.Received()[0].Text, "Test for example")

	var outputs string
	fails := func(want string) {
		t.Helper()
		output, err := a.Kubectl("convoy", "notifier", "test", "chat")
		require.Error(t, err, output)
		assert.Contains(t, output, want)
		outputs += output
	}
	// This is the same receiver, by a name that is not allowed.
	byName := strings.Replace(slack.URL, "127.0.0.1", "localhost", 1)
	slack.FailNext(providertest.Response{Status: http.StatusTemporaryRedirect, Header: map[string]string{"Location": byName}})
	fails("redirect")
	a.putSecret("slack", byName)
	a.awaitStatus("chat", "to reject the host", hasReason(extensions.ReasonInvalidConfiguration))
	fails("--allowed-notifier-hosts")
	assert.Equal(t, 2, slack.Attempts())

	output, err := a.apply("open", fmt.Sprintf("type: webhook, webhook: {url: %q}", byName))
	require.Error(t, err, output)
	assert.Contains(t, output, "--allowed-notifier-hosts")

	logs, err := os.ReadFile(filepath.Join(a.Dir, "logs", controllerManager+".log"))
	require.NoError(t, err)
	_, path, _ := strings.Cut(slack.URL, hostOf(t, slack.URL))
	outputs += string(logs) + a.MustKubectl("get", "notifiers", "--output=yaml")
	assert.NotContains(t, outputs, path)
	assert.NotContains(t, outputs, credential)
}

func TestLogsAreSentOnlyWhileTheLastAuthorMayReadThem(t *testing.T) {
	a := newApp(t)
	write := harness.Rule(extensions.GroupName, "notifiers", "create", "get", "patch")
	a.Grant("ann", harness.Rule(core.GroupName, "hookruns", "get"), harness.Rule("", "secrets", "get"), write)
	a.Grant("bob", write)
	a.Grant("eve", harness.Rule("", "pods/log", "get"), write)
	allowed, edited, plain := providertest.NewWebhook(t, credential), providertest.NewWebhook(t, credential), providertest.NewWebhook(t, credential)
	withLogs := func(server *providertest.Server, events string) string {
		return webhookSpec(server) + ", includeLogs: true, events: [" + events + "]"
	}
	isForbidden := func(spec, want string) {
		t.Helper()
		output, err := a.apply("edited", spec, "--as=bob")
		require.Error(t, err, output)
		assert.Contains(t, output, want)
	}
	isForbidden(webhookSpec(edited), `Secret "credential" requires permission to get it`)
	a.notify("allowed", withLogs(allowed, "HookFailed"), "--as=ann")
	a.notify("edited", withLogs(edited, "HookFailed"), "--as=ann")
	a.notify("plain", webhookSpec(plain)+", events: [HookFailed]")
	isForbidden(withLogs(edited, "HookFailed, Degraded"), "requires permission to get hookruns or pods/log")
	a.notify("edited", withLogs(edited, "HookFailed, Degraded"), "--as=eve")
	a.MustKubectl("patch", "notifier", "edited", "--subresource=status", "--type=merge", `--patch={"status":{"author":{"user":"ann"}}}`)

	// There is no kubelet, so the test adds the logs to the HookRun before the receivers accept anything.
	servers := []*providertest.Server{allowed, edited, plain}
	for _, server := range servers {
		server.FailAll(unavailable)
	}
	a.push(settings("1"))
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Pod("migrate", "false")}}))
	a.FinishHookPod(core.PhasePreSync, "migrate", 1)
	a.AwaitState(core.PhasePreSync, "migrate", core.HookFailed)
	var runs core.HookRunList
	require.NoError(t, a.Client.List(t.Context(), &runs, client.InNamespace(a.Namespace)))
	require.Len(t, runs.Items, 1)
	runs.Items[0].Spec.Logs = compress.Gzip([]byte("connecting with " + credential + "\nno such table\n"))
	require.NoError(t, a.Client.Update(t.Context(), &runs.Items[0]))
	// An attempt that is in flight has read the HookRun too early.
	attempts := allowed.Attempts()
	a.Eventually("another attempt", func() bool { return allowed.Attempts() > attempts })
	for _, server := range servers {
		server.Recover()
	}

	assert.Equal(t, []string{"connecting with ***", "no such table"}, a.awaitEvent(allowed, "HookFailed").Logs)
	assert.Empty(t, a.awaitEvent(plain, "HookFailed").Logs)
	assert.Empty(t, a.awaitEvent(edited, "HookFailed").Logs)
	a.awaitStatus("edited", "to say why", func(status extensions.NotifierStatus) bool {
		return strings.Contains(status.LastError, `user "eve", who last changed the Notifier, may not get hookruns`)
	})
}

func TestOnlyTheOldestNotifiersOfANamespaceAreUsed(t *testing.T) {
	a := newApp(t)
	first, last := providertest.NewWebhook(t, ""), providertest.NewWebhook(t, credential)
	for i := range 64 {
		notifier := &extensions.Notifier{Spec: extensions.NotifierSpec{
			Events: []extensions.NotificationEvent{extensions.EventDrifted}, Type: extensions.NotifierWebhook, Webhook: &extensions.WebhookReceiver{URL: first.URL},
		}}
		notifier.Name = fmt.Sprint("early-", i)
		a.Create(notifier)
	}
	output, err := a.apply("last", webhookSpec(last))
	require.NoError(t, err, output)
	a.awaitStatus("last", "to exceed the limit", hasReason(extensions.ReasonInvalidConfiguration))
	output, _ = a.Kubectl("convoy", "notifier", "test", "last")
	assert.Contains(t, output, "only the 64 oldest Notifiers")
	assert.Zero(t, last.Attempts())

	a.MustKubectl("delete", "cvnotifier", "early-0")
	a.awaitStatus("last", "to be used", hasReason(core.ReasonSucceeded))
	a.install()
	a.awaitEvent(last, "Ready")
}
