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
	createAtRest(a, preSync())

	for i, body := range []string{"", "{}", `{"apiVersion": "core.convoy.kumodo.io/v1alpha1", "kind": "SyncRequest", "metadata": {"name": "app"}}`} {
		var answer core.SyncRequest
		require.NoError(t, json.Unmarshal([]byte(succeeds(a, body, "create", "--raw="+pathOf(a, "sync"), "--filename=-", "--as=releaser")), &answer))
		assert.Equal(t, "SyncRequest", answer.Kind)
		assert.EqualValues(t, i+1, answer.Status.ID)

		release := a.AwaitReady(int64(i + 1))
		assert.Equal(t, answer.Status.ID, release.Status.LastHandledSyncRequest)
		assert.Equal(t, "releaser", release.Status.LastAttempted.RequestedBy)
		assert.EqualValues(t, 1, release.Generation)
	}
}

func TestAPostToSyncThatCannotBeMeantStoresNothing(t *testing.T) {
	a := newApp(t)
	before := createAtRest(a, preSync())
	isRefused(a, `unknown field "spec.skipHooks"`, `{"spec": {"skipHooks": true}}`,
		"create", "--raw="+pathOf(a, "sync")+"?fieldValidation=Strict", "--filename=-")
	assert.Equal(t, before, a.Release())
}
