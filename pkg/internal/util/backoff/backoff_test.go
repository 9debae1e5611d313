package backoff

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDelay(t *testing.T) {
	for name, test := range map[string]struct {
		initial          time.Duration
		factor, failures int
		want             time.Duration
	}{
		"the first failure waits for the initial delay": {time.Second, 2, 1, time.Second},
		"each further failure multiplies the delay":     {time.Second, 3, 3, 9 * time.Second},
		"the delay stops at the maximum":                {time.Second, 2, 100, time.Minute},
		"the maximum applies to the initial delay":      {time.Hour, 2, 1, time.Minute},
		"a huge factor does not overflow":               {10 * time.Second, math.MaxInt32, 3, time.Minute},
		"a factor of 1 keeps the delay":                 {time.Second, 1, 100, time.Second},
	} {
		assert.Equal(t, test.want, Delay(test.initial, time.Minute, test.factor, test.failures), name)
	}
}
