package containers

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
)

func TestANotificationHasTheLogsOfAFailedContainerWithoutItsSecrets(t *testing.T) {
	app := newApp(t)
	receiver := providertest.NewWebhook(t, "")
	receiver.FailAll(providertest.Response{Status: http.StatusServiceUnavailable})
	app.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"PASSWORD": "s3cr3t-marker"}})
	notifier := &extensions.Notifier{ObjectMeta: metav1.ObjectMeta{Name: "logs"}, Spec: extensions.NotifierSpec{
		Events: []extensions.NotificationEvent{extensions.EventDegraded}, IncludeLogs: true,
		Type: extensions.NotifierWebhook, Webhook: &extensions.WebhookReceiver{URL: receiver.URL},
	}}
	app.Create(notifier)
	app.Eventually("the Notifier to be seen", func() bool { return app.Exists("logs", notifier) && notifier.Status.ObservedGeneration > 0 })
	app.Commit(harness.Files{"app/pod.yaml": "---\n{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {restartPolicy: Never, containers: [{name: main, image: '" +
		harness.Image + "', envFrom: [{secretRef: {name: db}}], command: [sh, -c, 'echo cannot log in with $PASSWORD; exit 1']}]}}\n"})
	app.Create(app.NewRelease(core.ReleaseLifecycle{}))

	app.Await("the container to have failed", func(release *core.Release) bool { return triage.Of(release).Container != nil })
	// An attempt that is in flight may have looked for the container too early.
	attempts := receiver.Attempts()
	app.Eventually("another attempt", func() bool { return receiver.Attempts() > attempts })
	receiver.Recover()
	app.Eventually("the notification", func() bool { return len(receiver.Received()) > 0 })
	assert.Equal(t, []string{"cannot log in with ***"}, receiver.Received()[0].Message.Logs)
	assert.NotContains(t, string(receiver.Received()[0].Body), "s3cr3t")
}
