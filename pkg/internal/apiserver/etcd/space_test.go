package etcd

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckSpace(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		quota, used, size, remaining int64
		fits                         bool
	}{
		"a series may use a small store up to its headroom":         {quota: 16 * mib, used: mib, size: mib, remaining: 8 * mib, fits: true},
		"a series that needs more is rejected at its first write":   {quota: 16 * mib, used: mib, size: 1, remaining: 9 * mib},
		"a single write may use half of the headroom":               {quota: 16 * mib, used: 10 * mib, size: mib, fits: true},
		"a single write may not use the other half of the headroom": {quota: 16 * mib, used: 13 * mib, size: 1},
		"a series must leave an eighth of a large store free":       {quota: 2048 * mib, used: 1790 * mib, size: mib, remaining: 2 * mib},
		"a single write must leave only a sixteenth free":           {quota: 2048 * mib, used: 1919 * mib, size: mib, fits: true},
	} {
		t.Run(name, func(t *testing.T) {
			err := Usage{Quota: c.quota, Used: c.used}.checkSpace(c.size, c.remaining)
			assert.Equal(t, c.fits, err == nil, err)
		})
	}
}
