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

// scriptedClient returns a Client for a fake API server. The server closes every watch immediately, and answers each get request
// with the next of the responses. It repeats the last response.
func scriptedClient(t *testing.T, responses ...any) *Client {
	var lock sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			return
		}
		response := responses[0]
		responses = responses[min(1, len(responses)-1):]
		if failure, ok := response.(*apierrors.StatusError); ok {
			status := failure.Status()
			status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			w.WriteHeader(int(status.Code))
			response = status
		}
		assert.NoError(t, json.NewEncoder(w).Encode(response))
	}))
	t.Cleanup(server.Close)
	convoy, err := coreclient.NewForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return &Client{IOStreams: genericiooptions.IOStreams{Out: io.Discard, ErrOut: io.Discard}, Namespace: "prod", Convoy: convoy}
}

func TestStatusWatch(t *testing.T) {
	syncing, done := clitest.ReleaseAt(core.StageApply), clitest.ReleaseAt(core.StageDone, clitest.Ready)
	deleting := clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.DeletionTimestamp = clitest.Second(10) })
	recreated := clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.UID = "uid-2" })
	notFound := apierrors.NewNotFound(core.Resource("releases"), "shop")
	for name, test := range map[string]struct {
		responses []any
		timeout   time.Duration
		want      outcome
	}{
		"continues after closed watches and an unavailable server": {responses: []any{syncing, apierrors.NewServiceUnavailable("unavailable"), done}},
		"polls the lifecycle subresource if get is forbidden":      {responses: []any{apierrors.NewForbidden(core.Resource("releases"), "shop", nil), syncing, done}},
		"succeeds if the Release was already being deleted":        {responses: []any{deleting, notFound}},
		"fails if the Release is deleted unexpectedly":             {responses: []any{syncing, notFound}, want: outcome{err: "deleted"}},
		"fails if the Release is recreated with the same name":     {responses: []any{syncing, recreated}, want: outcome{err: "deleted"}},
		"a timeout says what the command was waiting for":          {responses: []any{syncing}, timeout: time.Millisecond, want: outcome{err: "timed out waiting for the Release to be Ready"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := scriptedClient(t, test.responses...).Status(t.Context(), "shop", Wait{Enabled: true, Timeout: test.timeout})
			test.want.assertMatches(t, waitState{failure: err})
		})
	}
}
