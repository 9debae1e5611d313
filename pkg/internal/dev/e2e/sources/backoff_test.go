package sources

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/gitserver"
)

func gitHandler(a *harness.App) http.Handler {
	handler, err := gitserver.NewHandler(filepath.Join(a.Dir, "git"), io.Discard)
	require.NoError(a.T, err)
	return handler
}

// awaitRepository waits until a GitRepository's Ready condition has the status, and its message contains the text.
func awaitRepository(a *harness.App, name, status, text string) {
	a.T.Helper()
	a.Eventually("GitRepository "+name+" to have Ready="+status, func() bool {
		var repository source.GitRepository
		a.Exists(name, &repository)
		ready := meta.FindStatusCondition(repository.Status.Conditions, core.ConditionReady)
		return ready != nil && string(ready.Status) == status && strings.Contains(ready.Message, text)
	})
}

func TestARejectedPasswordIsNotSentAgainUntilTheSecretChanges(t *testing.T) {
	a := newApp(t)
	private := fetchtest.Serve(t, fetchtest.RequirePassword("ann", secretMarker, gitHandler(a)))
	putSecret(a, "login", map[string]string{"secret": "expired"})
	putSource(a, "GitRepository", "private", `url: "%s/%s", interval: 1s, %s`, private.URL, a.Namespace, basicAuth)
	awaitRepository(a, "private", "False", "HTTP 401")
	patch(a, &corev1.Secret{}, "login", `{"metadata": {"labels": {"refreshed": "true"}}}`)

	// A working source with the same interval shows how often the private source would have been polled.
	public := fetchtest.Serve(t, gitHandler(a))
	putSource(a, "GitRepository", "public", `url: "%s/%s", interval: 1s`, public.URL, a.Namespace)
	a.Eventually("four polls of the working source", func() bool { return len(public.Requests("")) >= 4 })
	require.Len(t, private.Requests(""), 1)

	// With this minSyncInterval, only the change of the Secret can start another poll.
	putSource(a, "GitRepository", "private", `url: "%s/%s", minSyncInterval: 1h, %s`, private.URL, a.Namespace, basicAuth)
	a.Eventually("a poll of the edited source", func() bool { return len(private.Requests("")) == 2 })
	putSecret(a, "login", map[string]string{"secret": secretMarker})
	awaitRepository(a, "private", "True", "")
	assertSecretIsNotLeaked(a)
}

func TestNoRequestIsSentBeforeRetryAfterHasPassed(t *testing.T) {
	a := newApp(t)
	var limitedAt atomic.Pointer[time.Time]
	var early atomic.Int32
	backend := gitHandler(a)
	server := fetchtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !limitedAt.CompareAndSwap(nil, new(time.Now())) {
			if time.Since(*limitedAt.Load()) >= 5*time.Second {
				backend.ServeHTTP(w, r)
				return
			}
			early.Add(1)
		}
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	putSource(a, "GitRepository", "limited", `url: "%s/%s", interval: 1s`, server.URL, a.Namespace)
	a.Eventually("the first poll", func() bool { return limitedAt.Load() != nil })
	a.RequestReconcile(&source.GitRepository{}, "limited")
	awaitRepository(a, "limited", "True", "")
	assert.Zero(t, early.Load())
}
