package notifications

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var (
	oneSync     = []string{"SyncStarted", "SyncSucceeded", "Ready"}
	unavailable = providertest.Response{Status: http.StatusServiceUnavailable}
)

func hasBacklog(count int32) func(extensions.NotifierStatus) bool {
	return func(status extensions.NotifierStatus) bool { return status.Backlog == count }
}

func (a app) awaitNoQueue(release *core.Release) {
	a.T.Helper()
	a.Eventually("the queue to be deleted", func() bool {
		return a.Client.Get(a.T.Context(), client.ObjectKey{Name: string(release.UID)}, &extensions.NotificationQueue{}) != nil
	})
}

func TestANotifierAnnouncesNoOldStateAndLeavesNothingBehind(t *testing.T) {
	a := newApp(t)
	a.install()
	assert.Empty(t, a.Release().Status.Outbox)
	server := a.webhook("all", "")
	a.awaitOutbox()

	a.push(settings("2"))
	assert.EqualValues(t, 2, a.awaitEvent(server, "Ready").Sync)
	assert.Equal(t, oneSync, eventsOf(server))

	a.MustKubectl("delete", "cvnotifier", "all")
	a.awaitNoQueue(a.Await("the outbox to be removed", func(release *core.Release) bool { return release.Status.Outbox == "" }))
}

func TestAKillLosesNothingAndRepeatsNothingThatWasDelivered(t *testing.T) {
	a := newSerialApp(t)
	server := a.webhook("all", "")
	a.install()
	a.awaitEvent(server, "Ready")
	server.FailAll(unavailable)
	a.push(settings("2"))
	a.AwaitReady(2)
	a.Delete()
	a.AwaitDeleted()
	status := a.awaitStatus("all", "to report its backlog", func(status extensions.NotifierStatus) bool {
		return status.Backlog == 4 && hasReason(extensions.ReasonDeliveryFailed)(status)
	})
	assert.Contains(t, status.LastError, "503")

	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))
	server.Recover()
	a.awaitEvent(server, "Deleted")
	// A request that was in flight at the kill may be repeated.
	assert.Equal(t, slices.Concat(oneSync, oneSync, []string{"Deleted"}), slices.Compact(eventsOf(server)))
	a.awaitStatus("all", "to recover", func(status extensions.NotifierStatus) bool {
		return status.Backlog == 0 && hasReason(core.ReasonSucceeded)(status)
	})
}

func TestADeadReceiverDelaysNeitherOthersNorTheDeletionOfANamespace(t *testing.T) {
	ops, a := newApp(t), app{sandbox.NewApp(t)}
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(hanging.Close)
	a.notify("hanging", fmt.Sprintf("type: webhook, webhook: {url: %q}", hanging.URL))
	a.putSecret("credential", credential)
	working, late := a.webhook("working", ""), providertest.NewWebhook(t, credential)
	late.FailAll(unavailable)
	global := &extensions.GlobalNotifier{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}}
	global.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}}
	global.Spec.Type, global.Spec.Webhook = extensions.NotifierWebhook, &extensions.WebhookReceiver{
		URL: late.URL, SecretRef: &extensions.SecretKeyReference{Namespace: ops.Namespace, Name: "credential", Key: "value"},
	}
	require.NoError(t, a.Client.Create(t.Context(), global))
	t.Cleanup(func() { assert.NoError(t, a.Client.Delete(context.Background(), global)) })
	a.Eventually("the GlobalNotifier to be seen", func() bool {
		return a.Client.Get(t.Context(), client.ObjectKeyFromObject(global), global) == nil && global.Status.ObservedGeneration > 0
	})

	a.install()
	ops.install()
	release := a.Release()
	a.awaitEvent(working, "Ready")
	a.MustKubectl("delete", "namespace", a.Namespace, "--timeout="+harness.WaitTimeout.String())

	late.Recover()
	// A change of the Secret ends the backoff.
	ops.putSecret("credential", credential+"\n")
	assert.Equal(t, a.Namespace, a.awaitEvent(late, "Deleted").Release.Namespace)
	assert.Equal(t, oneSync, eventsOf(late)[:3])
	assert.Empty(t, ops.Release().Status.Outbox, "the GlobalNotifier does not select this namespace")
	a.awaitNoQueue(release)
	assert.Contains(t, a.MustKubectl("convoy", "notifier", "test", global.Name, "--global"), "delivered a sample")
}

func TestRetryAfterIsHonoredAndARejectedNotificationIsReported(t *testing.T) {
	a := newApp(t)
	server := a.webhook("all", "")
	server.FailNext(providertest.Response{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "5"}}, providertest.Response{Status: http.StatusBadRequest})
	began := time.Now()
	a.install()
	a.Eventually("a second attempt", func() bool { return server.Attempts() > 1 })
	assert.GreaterOrEqual(t, time.Since(began), 5*time.Second)

	a.awaitEvent(server, "Ready")
	assert.Equal(t, oneSync[1:], eventsOf(server))
	status := a.awaitStatus("all", "to count the notification", func(status extensions.NotifierStatus) bool { return status.Dropped > 0 && hasBacklog(0)(status) })
	assert.EqualValues(t, 1, status.Dropped)
	assert.Regexp(t, "was dropped: .*400", status.LastError)
	assert.Regexp(t, `all +webhook +True +0 +1 `, a.MustKubectl("get", "notifiers"))
}

func TestAStormBecomesADigestInChat(t *testing.T) {
	const releases = 25
	a := newApp(t)
	slack := providertest.NewSlack(t)
	// The Secret is missing, so the whole storm is waiting when the Notifier can send.
	output, err := a.apply("chat", "events: [RenderFailed], type: slack, slack: {urlRef: {name: slack, key: value}}")
	require.NoError(t, err, output)
	assert.Contains(t, a.awaitStatus("chat", "to miss its Secret", hasReason(extensions.ReasonInvalidConfiguration)).LastError, `no Secret "slack"`)
	a.push("kind: [")
	for i := range releases {
		a.Create(a.Named(fmt.Sprint("app-", i)).NewRelease(core.ReleaseLifecycle{}))
	}
	a.awaitStatus("chat", "to have the whole storm", hasBacklog(releases))

	a.putSecret("slack", slack.URL)
	a.awaitStatus("chat", "to deliver the storm", hasBacklog(0))
	require.Len(t, slack.Received(), 1)
	assert.Contains(t, slack.Received()[0].Text, fmt.Sprint(releases))
}

func TestCommitStatusesFollowEachCommit(t *testing.T) {
	a := newApp(t)
	gitea, other := providertest.NewGitea(t, credential), providertest.NewGitHub(t, credential)
	push := a.useOwnedRepository()
	const token = "tokenRef: {name: credential, key: value}"
	a.notify("status", fmt.Sprintf("type: gitea, gitea: {url: %q, sourceHosts: [%q], %s}", gitea.URL, hostOf(t, a.GitURL), token))
	a.notify("other", fmt.Sprintf("type: github, github: {url: %q, %s}", other.URL, token))

	await := func(commit string, want ...string) {
		t.Helper()
		var states []string
		a.Eventually(fmt.Sprint("the statuses ", want), func() bool {
			states = nil
			for _, delivery := range gitea.Received() {
				if delivery.Commit == commit && delivery.Context == "convoy/"+a.Namespace+"/app" {
					states = append(states, delivery.State)
				}
			}
			return len(states) >= len(want)
		})
		assert.Equal(t, want, states)
	}
	first := push(harness.Files{"app/all.yaml": settings("1")})
	a.awaitPoll()
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	await(first, "pending", "success")
	await(push(harness.Files{"README": "Unrelated."}), "pending", "success")
	await(push(harness.Files{"app/all.yaml": "kind: ["}), "pending", "failure")
	superseded := push(harness.Files{"app/all.yaml": settings("2") + slowPod})
	await(superseded, "pending")
	last := push(harness.Files{"app/all.yaml": settings("3")})
	await(superseded, "pending", "failure")
	await(last, "pending", "success")

	a.MustKubectl("convoy", "notifier", "test", "status")
	received := gitea.Received()
	sample := received[len(received)-1]
	assert.True(t, strings.HasPrefix(sample.Context, "convoy-test/"), sample.Context)
	assert.Equal(t, last, sample.Commit)
	a.awaitStatus("other", "to have nothing to send", hasBacklog(0))
	assert.Zero(t, other.Attempts(), "the source is not on this server")
}
