package operations

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// notifyOfSyncs creates a Notifier for the event SyncSucceeded, and returns its receiver.
func notifyOfSyncs(a *harness.App) *providertest.Server {
	receiver := providertest.NewWebhook(a.T, "")
	a.Create(&extensions.Notifier{ObjectMeta: metav1.ObjectMeta{Name: "syncs"}, Spec: extensions.NotifierSpec{
		Events: []extensions.NotificationEvent{extensions.EventSyncSucceeded},
		Type:   extensions.NotifierWebhook, Webhook: &extensions.WebhookReceiver{URL: receiver.URL},
	}})
	awaitBacklog(a, 0)
	return receiver
}

func awaitBacklog(a *harness.App, count int32) {
	a.T.Helper()
	a.Eventually("the Notifier's backlog", func() bool {
		var notifier extensions.Notifier
		return a.Exists("syncs", &notifier) && notifier.Status.ObservedGeneration > 0 && notifier.Status.Backlog == count
	})
}

func TestARestoreRepeatsOnlyTheBacklogAndNewSyncsAreAnnounced(t *testing.T) {
	a := sandbox.NewApp(t)
	receiver := notifyOfSyncs(a)
	idsOf := func(commit string) (ids []string) {
		for _, delivery := range receiver.Received() {
			if delivery.Message.Sources[0].Revision == commit {
				ids = append(ids, delivery.Message.ID)
			}
		}
		return ids
	}
	await := func(commit string, times int) {
		t.Helper()
		a.Eventually("the notification about "+commit, func() bool { return len(idsOf(commit)) >= times })
	}
	deploy(a, core.ReleaseLifecycle{})
	delivered := a.Release().Status.Render.Revision
	await(delivered, 1)
	receiver.FailAll(providertest.Response{Status: http.StatusServiceUnavailable})
	attempts, waiting := receiver.Attempts(), a.Commit(version(2))
	a.Eventually("a failed attempt", func() bool { return receiver.Attempts() > attempts })
	saved := save(t)
	receiver.Recover()
	discarded := a.Commit(version(3))
	await(discarded, 1)
	awaitBacklog(a, 0)

	restore(a, saved)
	latest := a.Commit(version(4))
	a.Await("the new commit to be rendered", func(release *core.Release) bool { return release.Status.Render.Revision == latest })
	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	await(latest, 1)
	assert.Len(t, idsOf(delivered), 1)
	for _, commit := range []string{waiting, discarded, latest} {
		assert.Len(t, slices.Compact(idsOf(commit)), 1, "each repeat must have the same ID")
	}
	assert.NotEqual(t, idsOf(discarded)[0], idsOf(latest)[0], "both syncs have the number 3")
	require.NoError(t, a.Client.Delete(t.Context(), &extensions.Notifier{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "syncs"}}))
}

func TestMetricsFollowANotifier(t *testing.T) {
	a := sandbox.NewApp(t)
	receiver, namespace := notifyOfSyncs(a), `notifier_namespace="`+a.Namespace+`"`
	type values struct{ ready, backlog, delivered, dropped, failed float64 }
	await := func(what string, matches func(values) bool) {
		t.Helper()
		a.Eventually("the metrics of "+what, func() bool {
			page := scrape(t, controllerManager)
			sum := func(metric string, labels ...string) float64 {
				value, _ := page.sum(metric, append(labels, namespace, `notifier_name="syncs"`)...)
				return value
			}
			total := func(outcome string) float64 { return sum("convoy_notifications_total", `outcome="`+outcome+`"`) }
			return matches(values{sum("convoy_notifier_ready"), sum("convoy_notifier_backlog"), total("Delivered"), total("Dropped"), total("Failed")})
		})
	}
	receiver.FailNext(providertest.Response{Status: http.StatusBadRequest})
	deploy(a, core.ReleaseLifecycle{})
	await("a rejected notification", func(got values) bool { return got == values{ready: 1, dropped: 1} })

	receiver.FailAll(providertest.Response{Status: http.StatusServiceUnavailable})
	a.Commit(version(2))
	await("an outage", func(got values) bool {
		return got.failed > 0 && got == values{backlog: 1, dropped: 1, failed: got.failed}
	})
	receiver.Recover()
	await("a delivery", func(got values) bool {
		return got == values{ready: 1, delivered: 1, dropped: 1, failed: float64(receiver.Attempts() - 2)}
	})

	a.MustKubectl("delete", "cvnotifier", "syncs")
	a.Eventually("the metrics to be removed", func() bool { return !strings.Contains(string(scrape(t, controllerManager)), namespace) })
}
