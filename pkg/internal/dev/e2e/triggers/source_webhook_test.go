package triggers

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	// withWebhook has an interval so long that only a call can cause a poll.
	withWebhook = `{"spec": {"interval": "24h", "webhook": {"secretRef": {"name": "hook", "key": "key"}}}}`
	// pushBody names a commit and a repository that do not exist.
	pushBody = `{"ref": "refs/heads/main", "after": "1111111111111111111111111111111111111111", "repository": {"clone_url": "http://127.0.0.1:1/a"}}`
)

func (a app) call(path string, headers ...string) string {
	a.T.Helper()
	return a.post(path, strings.NewReader(pushBody), headers...).String()
}

func (a app) callWithToken(path, token string) string {
	a.T.Helper()
	return a.call(path, "X-Gitlab-Token", token)
}

// addWebhook gives a source a webhook, waits until the receiver knows of it, and returns its path.
func (a app) addWebhook(object string) (path string) {
	a.T.Helper()
	a.MustKubectl("patch", object, "--type=merge", "--patch="+withWebhook)
	a.Eventually("the status to have the webhook's path", func() bool {
		path = a.MustKubectl("get", object, "--output=jsonpath={.status.webhook.path}")
		return path != ""
	})
	assert.Empty(a.T, a.lastCallAt(object))
	a.Eventually("the receiver to accept a call", func() bool { return a.callWithToken(path, secret) == "200" })
	return path
}

func (a app) lastCallAt(object string) string {
	a.T.Helper()
	return a.MustKubectl("get", object, "--output=jsonpath={.status.webhook.lastCallAt}")
}

func (a app) push(value string) {
	a.T.Helper()
	a.CommitWithoutPoll(harness.Files{"app/a.yaml": harness.ConfigMap("pushed", value)})
}

const repositoryObject = "gitrepository/" + harness.RepositoryName

// deployWithWebhook deploys the ConfigMap "pushed" from a GitRepository with a webhook, and returns the webhook's path.
func (a app) deployWithWebhook() string {
	a.T.Helper()
	a.push("first")
	path := a.addWebhook(repositoryObject)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	return path
}

func TestAPushFromEachGitServerIsDeployed(t *testing.T) {
	a := newApp(t)
	path := a.deployWithWebhook()
	assert.Equal(t, "/webhooks/sources/gitrepository/"+a.Namespace+"/files", path)
	signature := harness.Sign([]byte(pushBody), secret)
	for sender, headers := range map[string][]string{
		"github":    {"X-GitHub-Event", "push", "X-Hub-Signature-256", signature},
		"gitlab":    {"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", secret},
		"gitea":     {"X-Gitea-Event", "push", "X-Gitea-Signature", strings.TrimPrefix(signature, "sha256=")},
		"bitbucket": {"X-Event-Key", "repo:refs_changed", "X-Hub-Signature", signature},
	} {
		a.push(sender)
		require.Equal(t, "200", a.call(path, headers...), sender)
		a.awaitValue("pushed", sender)
	}

	before := a.lastCallAt(repositoryObject)
	assert.Equal(t, "200", a.call(path, "X-Event-Key", "diagnostics:ping"))
	assert.Equal(t, before, a.lastCallAt(repositoryObject), "a ping without a signature is not a call")
	assert.Equal(t, "200", a.call(path, "X-GitHub-Event", "ping", "X-Hub-Signature-256", signature))
	assert.NotEqual(t, before, a.lastCallAt(repositoryObject))
	assert.Regexp(t, path+` +\d+\w+ ago`, a.MustKubectl("get", repositoryObject, "--output=wide"))

	a.MustKubectl("patch", repositoryObject, "--type=merge", `--patch={"spec": {"webhook": null}}`)
	a.Eventually("the receiver to reject calls", func() bool { return strings.HasPrefix(a.callWithToken(path, secret), "403") })
	a.Eventually("the webhook's status to be removed", func() bool {
		return a.MustKubectl("get", repositoryObject, "--output=jsonpath={.status.webhook}") == ""
	})
}

func TestACallHasARegistryPolled(t *testing.T) {
	a := newApp(t)
	helm, oci := newCountingServer(t), newCountingServer(t)
	meta := metav1.ObjectMeta{Name: "charts"}
	a.Create(&source.HelmRegistry{ObjectMeta: meta, Spec: source.HelmRegistrySpec{URL: helm.URL}})
	a.Create(&source.OCIRegistry{ObjectMeta: meta, Spec: source.OCIRegistrySpec{URL: "oci://" + oci.Listener.Addr().String(), PlainHTTP: true}})
	for object, server := range map[string]*countingServer{"helmregistry/charts": helm, "ociregistry/charts": oci} {
		path := a.addWebhook(object)
		calledAt := time.Now()
		require.Equal(t, "200", a.call(path+"?token="+secret))
		a.Eventually("a poll of "+object, func() bool { return server.requestsSince(calledAt) > 0 })
	}
}

func TestAllRejectedCallsLookTheSame(t *testing.T) {
	a := newApp(t)
	path := a.addWebhook(repositoryObject)
	a.Create(&source.GitRepository{ObjectMeta: metav1.ObjectMeta{Name: "plain"}, Spec: source.GitRepositorySpec{URL: a.GitURL + "/" + a.Namespace}})
	before := a.lastCallAt(repositoryObject)
	want := a.callWithToken(path, "wrong")
	require.Regexp(t, "^403, ", want)

	assert.Equal(t, want, a.call(path), "no token")
	assert.Equal(t, want, a.call(path, "X-Event-Key", "diagnostics:ping", "X-Hub-Signature", harness.Sign([]byte(pushBody), "wrong")), "a ping with another secret")
	assert.Equal(t, want, a.callWithToken(path+"-unknown", secret), "an unknown source")
	assert.Equal(t, want, a.callWithToken(strings.TrimSuffix(path, "files")+"plain", secret), "a source without a webhook")
	a.MustKubectl("patch", "secret", "hook", `--patch={"stringData": {"key": "\n"}}`)
	assert.Equal(t, want, a.callWithToken(path, secret), "the old secret")
	assert.Equal(t, want, a.call(path, "X-Signature", harness.Sign([]byte(pushBody), "")), "an empty secret")
	a.MustKubectl("delete", "secret", "hook")
	assert.Equal(t, want, a.callWithToken(path, secret), "a missing Secret")
	assert.Equal(t, before, a.lastCallAt(repositoryObject))

	a.MustKubectl("create", "secret", "generic", "hook", "--from-literal=key=new")
	assert.Equal(t, "200", a.callWithToken(path+"/", "new"), "a new secret works immediately")
	assert.Equal(t, http.StatusNotFound, a.post("/webhooks/sources/release/a/b", nil).code)
}

func TestTheStatusReportsAWebhookSecretWithoutAValue(t *testing.T) {
	a := newApp(t)
	awaitCondition := func(want string) {
		t.Helper()
		a.Eventually("the condition to be "+want, func() bool {
			return a.MustKubectl("get", repositoryObject, `--output=jsonpath={.status.conditions[?(@.type=="WebhookReady")]['status','message']}`) == want
		})
	}
	const hasValue, isRejecting = "True the webhook's Secret has a value", "False every call is rejected, because "
	a.addWebhook(repositoryObject)
	awaitCondition(hasValue)
	a.MustKubectl("patch", "secret", "hook", `--patch={"stringData": {"key": "\n"}}`)
	awaitCondition(isRejecting + `the key "key" of Secret "hook" is missing or empty; add a value`)
	a.MustKubectl("delete", "secret", "hook")
	awaitCondition(isRejecting + `there is no Secret "hook"; create it`)
	assert.Contains(t, a.MustKubectl("get", repositoryObject, "--output=wide"), "secret missing")
	a.MustKubectl("create", "secret", "generic", "hook", "--from-literal=key=new")
	awaitCondition(hasValue)
	a.MustKubectl("patch", repositoryObject, "--type=merge", `--patch={"spec": {"webhook": null}}`)
	awaitCondition("")
}

func TestAFloodCausesFewPollsAndItsLastCallIsNotMissed(t *testing.T) {
	a := newApp(t)
	server := newCountingServer(t)
	a.Create(&source.HelmRegistry{ObjectMeta: metav1.ObjectMeta{Name: "charts"}, Spec: source.HelmRegistrySpec{URL: server.URL}})
	path := a.addWebhook("helmregistry/charts")

	// Together, the calls exceed the rate limits of the other paths.
	start := time.Now()
	var senders sync.WaitGroup
	for i := range 40 {
		senders.Go(func() {
			for range 5 {
				if i%4 == 0 {
					assert.Regexp(t, "^403, ", a.callWithToken(path, "wrong"))
				} else {
					assert.Equal(t, "200", a.callWithToken(path, secret))
				}
			}
		})
	}
	senders.Wait()
	lastCall := time.Now()
	require.Equal(t, "200", a.callWithToken(path, secret))
	a.Eventually("a poll after the last call", func() bool { return server.requestsSince(lastCall) > 0 })
	polls := server.requestsSince(start)
	// One poll may have begun before the flood, and the first poll of the flood does not have to wait.
	assert.LessOrEqual(t, polls, int(time.Since(start).Seconds())+2)
}

func TestTheWebhookSubresourceChangesOnlyTheTimeOfTheLastCall(t *testing.T) {
	a := newApp(t)
	a.addWebhook(repositoryObject)
	const patch = `--patch={"metadata": {"labels": {"a": "forged"}}, "spec": {"url": "http://127.0.0.1:1/forged"},
		"status": {"lastHandledReconcileAt": "forged", "webhook": {"path": "/forged", "lastCallAt": "2020-01-01T00:00:00.000000Z"}}}`
	stored := a.MustKubectl("patch", repositoryObject, "--type=merge", patch, "--subresource=webhook", "--output=yaml")
	assert.Contains(t, stored, "2020-01-01")
	assert.NotContains(t, stored, "forged")
}

func TestNamingAWebhookSecretRequiresPermissionToGetIt(t *testing.T) {
	a := newApp(t)
	user := "editor-" + a.Namespace
	a.Grant(user, harness.Rule(source.SchemeGroupVersion.Group, "gitrepositories", "get", "patch"))
	output, _ := a.Kubectl("patch", repositoryObject, "--type=merge", "--patch="+withWebhook, "--as="+user)
	assert.Contains(t, output, fmt.Sprintf("authenticating webhook calls with Secret %q requires permission to get it", "hook"))
}
