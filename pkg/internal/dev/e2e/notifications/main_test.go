// Package notifications tests Notifiers against receivers on loopback. The sandbox has no node, so each test decides what a Pod does.
package notifications

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

const (
	controllerManager = "convoy-controller-manager"
	// credential is each token and key. It must not appear in any status or log.
	credential = "s3cr3t-marker"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none",
		"--arg="+controllerManager+"=--leader-elect=false",
		"--arg="+controllerManager+"=--allowed-notifier-hosts=127.0.0.1",
		"--arg=convoy-apiserver=--allowed-notifier-hosts=127.0.0.1")
}

type app struct{ *harness.App }

func newApp(t *testing.T) app {
	t.Parallel()
	return newSerialApp(t)
}

func newSerialApp(t *testing.T) app {
	a := app{sandbox.NewApp(t)}
	a.putSecret("credential", credential)
	return a
}

func (a app) putSecret(name, value string) {
	a.T.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name}, StringData: map[string]string{"value": value}}
	if a.Client.Update(a.T.Context(), secret) != nil {
		a.Create(secret)
	}
}

// push commits the Release's only file.
func (a app) push(manifests string) string {
	a.T.Helper()
	return a.Commit(harness.Files{"app/all.yaml": manifests})
}

func settings(value string) string { return harness.ConfigMap("settings", value) }

// install creates a Release, and waits until it is Ready.
func (a app) install() {
	a.T.Helper()
	a.push(settings("1"))
	a.awaitPoll()
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
}

// awaitPoll keeps a new Release from failing on an earlier poll, which found no commit.
func (a app) awaitPoll() {
	a.T.Helper()
	a.Eventually("the repository to be polled", func() bool {
		var repository source.GitRepository
		return a.Exists(harness.RepositoryName, &repository) && repository.Status.ObservedGeneration == repository.Generation &&
			repository.Status.LastHandledReconcileAt == repository.Annotations[core.AnnotationReconcileRequestedAt]
	})
}

// apply applies a Notifier. spec is a YAML flow mapping without the outer braces.
func (a app) apply(name, spec string, flags ...string) (string, error) {
	manifest := fmt.Sprintf("---\n{apiVersion: extensions.convoy.kumodo.io/v1alpha1, kind: Notifier, metadata: {name: %s}, spec: {%s}}", name, spec)
	return a.KubectlWithInput(manifest, append([]string{"apply", "--server-side", "--force-conflicts", "--filename=-"}, flags...)...)
}

// notify applies a Notifier, and waits until it is Ready.
func (a app) notify(name, spec string, flags ...string) {
	a.T.Helper()
	output, err := a.apply(name, spec, flags...)
	require.NoError(a.T, err, output)
	a.awaitStatus(name, "to be Ready", hasReason(core.ReasonSucceeded))
}

func webhookSpec(server *providertest.Server) string {
	return fmt.Sprintf("type: webhook, webhook: {url: %q, secretRef: {name: credential, key: value}}", server.URL)
}

// webhook creates a Notifier with a new receiver. fields are further fields of the spec.
func (a app) webhook(name, fields string) *providertest.Server {
	a.T.Helper()
	server := providertest.NewWebhook(a.T, credential)
	a.notify(name, webhookSpec(server)+", "+fields)
	return server
}

func hasReason(reason string) func(extensions.NotifierStatus) bool {
	return func(status extensions.NotifierStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, core.ConditionReady)
		return ready != nil && ready.Reason == reason
	}
}

func (a app) awaitStatus(name, what string, matches func(extensions.NotifierStatus) bool) extensions.NotifierStatus {
	a.T.Helper()
	var notifier extensions.Notifier
	a.Eventually("Notifier "+name+" "+what, func() bool {
		notifier = extensions.Notifier{}
		return a.Client.Get(a.T.Context(), a.Key(name), &notifier) == nil && notifier.Status.ObservedGeneration == notifier.Generation && matches(notifier.Status)
	})
	return notifier.Status
}

func (a app) awaitOutbox() {
	a.T.Helper()
	a.Await("the outbox to be opened", func(release *core.Release) bool { return release.Status.Outbox != "" })
}

func eventsOf(server *providertest.Server) (events []string) {
	for _, delivery := range server.Received() {
		events = append(events, delivery.Message.Event)
	}
	return events
}

// awaitEvent returns the first message with the event.
func (a app) awaitEvent(server *providertest.Server, event string) notification.Message {
	a.T.Helper()
	a.Eventually("the notification "+event, func() bool { return slices.Contains(eventsOf(server), event) })
	return server.Received()[slices.Index(eventsOf(server), event)].Message
}

func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed.Host
}
