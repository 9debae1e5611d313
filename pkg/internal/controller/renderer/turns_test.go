package renderer

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

func TestARenderWaitsForItsTurnUnlessAnotherReleaseWaitsForIt(t *testing.T) {
	for name, test := range map[string]struct {
		// isAwaited has an entry for each reconcile.
		isAwaited []bool
		wantDone  bool
	}{
		"nobody waits":                 {[]bool{false, false}, false},
		"awaited from the start":       {[]bool{true}, true},
		"awaited while it is in queue": {[]bool{false, true}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &Renderer{notify: func(types.NamespacedName) {}, turns: fair.NewSemaphore(1, 0), lifetime: t.Context()}
			_, err := r.turns.Acquire(t.Context())
			require.NoError(t, err)
			state := &releaseState{}
			for _, isAwaited := range test.isAwaited {
				request := Request{Release: &core.Release{}, Manifests: []string{"text"}, IsAwaited: isAwaited}
				r.resultOrStart(t.Context(), state, &job{Renderer: r, Request: request, resolvedInputs: &resolvedInputs{}, downloaded: &sync.Map{}})
				synctest.Wait()
			}
			assert.Equal(t, test.wantDone, isClosed(state.job.done), name)
		})
	}
}
