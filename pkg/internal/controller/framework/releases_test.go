package framework

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// fixedVersionClient returns every Release with the same resourceVersion.
type fixedVersionClient struct {
	client.Client
	version string
}

func (a fixedVersionClient) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	obj.SetResourceVersion(a.version)
	return nil
}

func TestGetNeverReturnsAVersionOlderThanTheLastWrite(t *testing.T) {
	const cached, live = "10", "99"
	stored := func(version string) writeResult {
		return writeResult{stored: &core.Release{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}}
	}
	later := time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		last writeResult
		// want is empty if the reconcile has to wait for the watch.
		want string
	}{
		"a write that is not in the cache yet is used":       {stored("11"), "11"},
		"the cache is used once it has caught up":            {stored("9"), cached},
		"a write without a response causes an uncached read": {writeResult{}, live},
		"the version that had a conflict is not used":        {writeResult{outdated: cached, deadline: later}, ""},
		"a version older than the conflict is not used":      {writeResult{outdated: "11", deadline: later}, ""},
		"a version newer than the conflict is used":          {writeResult{outdated: "9", deadline: later}, cached},
		"a watch that is too slow causes an uncached read":   {writeResult{outdated: cached, deadline: time.Unix(1, 0)}, live},
	} {
		t.Run(name, func(t *testing.T) {
			releases := &Releases{client: fixedVersionClient{version: cached}, live: fixedVersionClient{version: live}}
			releases.lastWrites.Store(client.ObjectKey{}, c.last)
			release, err := releases.Get(t.Context(), client.ObjectKey{})
			if c.want == "" {
				result, err := ToResult(time.Time{}, err)
				require.NoError(t, err)
				assert.Equal(t, maxWatchLag, result.RequeueAfter)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, release.ResourceVersion)
		})
	}
}
