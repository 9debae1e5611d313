package etcd

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhetherAWriteHasRoom(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		quota, used, size, toFollow int64
		fits                        bool
	}{
		"a series may use a small store up to its headroom":  {quota: 16 * mib, used: mib, size: mib, toFollow: 8 * mib, fits: true},
		"and is refused at its first write if it needs more": {quota: 16 * mib, used: mib, size: 1, toFollow: 9 * mib},
		"a single write still fits after such a series":      {quota: 16 * mib, used: 10 * mib, size: mib, fits: true},
		"but not in the last of the headroom":                {quota: 16 * mib, used: 13 * mib, size: 1},
		"a large store keeps an eighth from a series":        {quota: 2048 * mib, used: 1790 * mib, size: mib, toFollow: 2 * mib},
		"and a sixteenth from a single write":                {quota: 2048 * mib, used: 1919 * mib, size: mib, fits: true},
	} {
		t.Run(name, func(t *testing.T) {
			err := Usage{Quota: c.quota, Used: c.used}.checkRoom(c.size, c.toFollow)
			assert.Equal(t, c.fits, err == nil, err)
		})
	}
}
