package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

// scriptedClient talks to a server that ends each watch at once, and answers each get with the next of the answers.
// It repeats the last.
func scriptedClient(t *testing.T, answers ...any) *Client {
	var lock sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			return
		}
		answer := answers[0]
		answers = answers[min(1, len(answers)-1):]
		if failure, ok := answer.(*apierrors.StatusError); ok {
			status := failure.Status()
			status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			w.WriteHeader(int(status.Code))
			answer = status
		}
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(server.Close)
	convoy, err := coreclient.NewForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return &Client{IOStreams: genericiooptions.IOStreams{Out: io.Discard, ErrOut: io.Discard}, Namespace: "prod", Convoy: convoy}
}

func TestStatusWatch(t *testing.T) {
	syncing, done := clitest.ReleaseAt(core.StageApply), clitest.ReleaseAt(core.StageDone, clitest.Ready)
	deleting := clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.DeletionTimestamp = clitest.Second(10) })
	namesake := clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.UID = "uid-2" })
	notFound := apierrors.NewNotFound(core.Resource("releases"), "shop")
	for name, test := range map[string]struct {
		answers []any
		timeout time.Duration
		want    outcome
	}{
		"it outlasts broken watches and a server that is away": {answers: []any{syncing, apierrors.NewServiceUnavailable("away"), done}},
		"it polls the subresource if it may read nothing else": {answers: []any{apierrors.NewForbidden(core.Resource("releases"), "shop", nil), syncing, done}},
		"a deletion that it was started for is a success":      {answers: []any{deleting, notFound}},
		"any other is not":                      {answers: []any{syncing, notFound}, want: outcome{err: "deleted"}},
		"a namesake is not taken for its own":   {answers: []any{syncing, namesake}, want: outcome{err: "deleted"}},
		"a timeout says what it was waiting on": {answers: []any{syncing}, timeout: time.Millisecond, want: outcome{err: "timed out waiting for the Release to be Ready"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := scriptedClient(t, test.answers...).Status(t.Context(), "shop", Wait{Enabled: true, Timeout: test.timeout})
			test.want.check(t, standing{failure: err})
		})
	}
}
