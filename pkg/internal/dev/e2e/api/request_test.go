package api

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAPostToSyncWorksWithAndWithoutABody(t *testing.T) {
	a := newApp(t)
	a.Grant("releaser", harness.Rule(group, "releases/sync", "create"))
	createIdle(a, preSync())

	for i, body := range []string{"", "{}", `{"apiVersion": "core.convoy.kumodo.io/v1alpha1", "kind": "SyncRequest", "metadata": {"name": "app"}}`} {
		var response core.SyncRequest
		require.NoError(t, json.Unmarshal([]byte(requireAccepted(a, body, "create", "--raw="+subresourcePath(a, "sync"), "--filename=-", "--as=releaser")), &response))
		assert.Equal(t, "SyncRequest", response.Kind)
		assert.EqualValues(t, i+1, response.Status.ID)

		release := a.AwaitReady(int64(i + 1))
		assert.Equal(t, response.Status.ID, release.Status.LastHandledSyncRequest)
		assert.Equal(t, "releaser", release.Status.LastAttempted.RequestedBy)
		assert.EqualValues(t, 1, release.Generation)
	}
}

func TestAStrictPostToSyncRejectsAnUnknownField(t *testing.T) {
	a := newApp(t)
	before := createIdle(a, preSync())
	requireRejected(a, `unknown field "spec.skipHooks"`, `{"spec": {"skipHooks": true}}`,
		"create", "--raw="+subresourcePath(a, "sync")+"?fieldValidation=Strict", "--filename=-")
	assert.Equal(t, before, a.Release())
}
