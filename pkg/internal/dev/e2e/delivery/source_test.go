package delivery

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/gitserver"
)

func withGitRef(ref core.GitRef) change {
	return func(release *core.Release) { release.Spec.Source.GitRepository.Ref = ref }
}

func TestEachKindOfGitRefResolvesToItsCommit(t *testing.T) {
	a := newApp(t)
	commits := map[string]string{}
	for _, name := range []string{"untagged", "v1.2.0", "v1.10.0", "v2.0.0", "stable", "head"} {
		commits[name] = commit(a, harness.ConfigMap("config", name))
	}
	a.Git("tag", "v1.2.0", commits["v1.2.0"])
	a.Git("tag", "--annotate", "--message=Release", "v1.10.0", commits["v1.10.0"])
	a.Git("tag", "v2.0.0", commits["v2.0.0"])
	a.Git("branch", "stable", commits["stable"])
	create(a)
	a.AwaitReady(1)
	assert.Equal(t, "head", a.ConfigMapValue("config"))

	for i, step := range []struct {
		ref    core.GitRef
		wanted string
	}{
		{core.GitRef{Branch: "stable"}, "stable"},
		{core.GitRef{Tag: "v1.2.0"}, "v1.2.0"},
		{core.GitRef{Commit: commits["untagged"]}, "untagged"},
		{core.GitRef{SemVer: "1.x"}, "v1.10.0"},
	} {
		a.Edit(withGitRef(step.ref))
		assert.Equal(t, commits[step.wanted], a.AwaitReady(int64(i+2)).Status.LastSuccessful.Revision)
		assert.Equal(t, step.wanted, a.ConfigMapValue("config"))
	}
}

func TestTheIntervalOfTheReleaseOrOfTheSourceTriggersAPoll(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one"), func(release *core.Release) { release.Spec.SyncPolicy.Interval = duration(time.Second) })
	editRepository(a, func(spec *source.GitRepositorySpec) { spec.Interval = duration(time.Hour) })
	awaitRepository(a, metav1.ConditionTrue, "")
	a.CommitWithoutPoll(files{"app/all.yaml": harness.ConfigMap("config", "two")})
	a.AwaitReady(2)

	editRepository(a, func(spec *source.GitRepositorySpec) { spec.Interval = duration(time.Second) })
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Interval = nil })
	a.AwaitReady(2)
	awaitRepository(a, metav1.ConditionTrue, "")
	a.CommitWithoutPoll(files{"app/all.yaml": harness.ConfigMap("config", "three")})
	a.AwaitReady(3)
	assert.Equal(t, "three", a.ConfigMapValue("config"))
}

func TestFixingTheURLCancelsAHangingPoll(t *testing.T) {
	a := newApp(t)
	var requests, canceled atomic.Int32
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		select {
		case <-r.Context().Done():
			canceled.Add(1)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(silent.Close)
	commit(a, baseConfigMap)
	editRepository(a, func(spec *source.GitRepositorySpec) { spec.URL = silent.URL })
	a.Eventually("the poll to start", func() bool { return requests.Load() > 0 })
	create(a)
	awaitMessage(a, core.ConditionReady, core.ReasonProgressing, "fetching")

	fixedAt := time.Now()
	editRepository(a, func(spec *source.GitRepositorySpec) { spec.URL = a.GitURL + "/" + a.Namespace })
	a.Eventually("the poll to be canceled", func() bool { return canceled.Load() == requests.Load() })
	assert.Less(t, time.Since(fixedAt), 30*time.Second, "the poll was not canceled, and ran until its timeout")
	a.AwaitReady(1)
}

func awaitRepository(a *harness.App, ready metav1.ConditionStatus, message string) {
	a.T.Helper()
	a.Eventually("the GitRepository to have Ready="+string(ready)+" with the message "+message, func() bool {
		var repository source.GitRepository
		status := &repository.Status
		return a.Exists(harness.RepositoryName, &repository) && status.ObservedGeneration == repository.Generation &&
			status.LastHandledReconcileAt == repository.Annotations[core.AnnotationReconcileRequestedAt] &&
			status.Conditions[0].Status == ready && strings.Contains(status.Conditions[0].Message, message)
	})
}

// servePrivateRepository serves the App's repository over HTTPS with basic authentication, and returns its URL. It stores the
// server's certificate in the ConfigMap "ca".
func servePrivateRepository(a *harness.App, user, password string) string {
	backend, err := gitserver.NewHandler(filepath.Join(a.Dir, "git"), io.Discard)
	require.NoError(a.T, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gotUser, gotPassword, _ := r.BasicAuth(); gotUser != user || gotPassword != password {
			// Some servers include the credentials in their response. convoy must not show them.
			http.Error(w, "who is "+gotUser+":"+gotPassword+"?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	a.T.Cleanup(server.Close)
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ca"}, Data: map[string]string{
		"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}})
	return server.URL + "/" + a.Namespace
}

func checkPrivateRepository(a *harness.App, user string, auth source.Auth) {
	address := servePrivateRepository(a, user, secretMarker+"-right")
	commit(a, harness.ConfigMap("config", "private"))
	editRepository(a, func(spec *source.GitRepositorySpec) { spec.URL = address })
	awaitRepository(a, metav1.ConditionFalse, "certificate")
	create(a)
	failsWith := func(message string) {
		a.T.Helper()
		awaitMessage(a, core.ConditionReady, core.ReasonSourceNotReady, message)
		awaitRepository(a, metav1.ConditionFalse, message)
		a.AwaitEvent(core.ReasonSourceNotReady, message)
		assertSecretNotLeaked(a)
	}
	failsWith("certificate")

	editRepository(a, func(spec *source.GitRepositorySpec) {
		spec.TLS.CAPublicCertRef, spec.Auth = &source.KeyReference{Name: "ca", Key: "ca.crt"}, auth
	})
	failsWith(`"git" not found`)

	a.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "git"}, StringData: map[string]string{"secret": secretMarker + "-wrong"}})
	a.RequestReconcile(&source.GitRepository{}, harness.RepositoryName)
	failsWith("authentication")

	patch(a, &corev1.Secret{}, "git", `{"stringData": {"secret": "`+secretMarker+`-right\n"}}`)
	a.RequestReconcile(&source.GitRepository{}, harness.RepositoryName)
	a.AwaitReady(1)
	assert.Equal(a.T, "private", a.ConfigMapValue("config"))
	assertSecretNotLeaked(a)
}

var gitSecret = source.KeyReference{Name: "git", Key: "secret"}

func TestARepositoryIsFetchedWithAPasswordAndAPrivateCA(t *testing.T) {
	checkPrivateRepository(newApp(t), "reader", source.Auth{Type: source.AuthBasic, Basic: &source.BasicAuth{Username: "reader", PasswordRef: gitSecret}})
}

func TestARepositoryIsFetchedWithATokenAndAPrivateCA(t *testing.T) {
	checkPrivateRepository(newApp(t), "oauth2", source.Auth{Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: gitSecret}})
}
