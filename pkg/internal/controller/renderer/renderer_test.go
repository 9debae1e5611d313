package renderer

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

func TestAPanicFailsTheRenderAndNotTheProcess(t *testing.T) {
	notified := make(chan struct{})
	// A Renderer without a Pool panics as soon as a job uses the Pool.
	r := &Renderer{notify: func(types.NamespacedName) { close(notified) }, turns: fair.NewSemaphore(1, 0), lifetime: t.Context()}
	newJob := func() *job {
		return &job{Renderer: r, Request: Request{Release: &core.Release{}, Manifests: []string{"text"}}, resolvedInputs: &resolvedInputs{}, createdAt: time.Now(), downloaded: &sync.Map{}}
	}
	state := &releaseState{}
	r.resultOrStart(t.Context(), state, newJob())
	<-notified

	result := r.resultOrStart(t.Context(), state, newJob())
	require.NotNil(t, result.Failure)
	assert.Equal(t, core.ReasonRenderFailed, result.Failure.Reason)
	assert.Contains(t, result.Failure.Message, "internal error")
	assert.False(t, result.RetryAt.IsZero())
}
