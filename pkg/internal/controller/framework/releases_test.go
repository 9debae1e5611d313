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

// atVersion has every Release, at one resourceVersion.
type atVersion struct {
	client.Client
	version string
}

func (a atVersion) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	obj.SetResourceVersion(a.version)
	return nil
}

func TestAReleaseIsNeverReadFromBeforeTheLastWrite(t *testing.T) {
	const cached, live = "10", "99"
	stored := func(version string) news {
		return news{stored: &core.Release{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}}
	}
	later := time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		known news
		// want is blank if the pass has to wait.
		want string
	}{
		"a write that the cache lacks is used":         {stored("11"), "11"},
		"the cache is used once it has caught up":      {stored("9"), cached},
		"a write with no answer calls for a read":      {news{}, live},
		"the version that met a conflict is not used":  {news{outdated: cached, due: later}, ""},
		"nor is an older one":                          {news{outdated: "11", due: later}, ""},
		"a newer one is":                               {news{outdated: "9", due: later}, cached},
		"a watch that brings none gives way to a read": {news{outdated: cached, due: time.Unix(1, 0)}, live},
	} {
		t.Run(name, func(t *testing.T) {
			releases := &Releases{client: atVersion{version: cached}, live: atVersion{version: live}}
			releases.ahead.Store(client.ObjectKey{}, c.known)
			release, err := releases.Get(t.Context(), client.ObjectKey{})
			if c.want == "" {
				result, err := Finish(time.Time{}, err)
				require.NoError(t, err)
				assert.Equal(t, watchLag, result.RequeueAfter)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, release.ResourceVersion)
		})
	}
}
