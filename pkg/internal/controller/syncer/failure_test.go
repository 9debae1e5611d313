package syncer

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTheBackOffGrowsToItsLimitAndNeverOverflows(t *testing.T) {
	for failures, want := range map[int32]time.Duration{1: 5 * time.Second, 2: 10 * time.Second, 6: 160 * time.Second, 7: 5 * time.Minute, math.MaxInt32: 5 * time.Minute} {
		assert.Equal(t, want, backoff(core.RetryBackoff{}, failures), failures)
	}
	assert.Equal(t, 5*time.Minute, backoff(core.RetryBackoff{Factor: new(int32(math.MaxInt32))}, 3))
	assert.Equal(t, 5*time.Second, backoff(core.RetryBackoff{Factor: new(int32(1))}, math.MaxInt32))
}
