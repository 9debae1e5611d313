package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
)

func TestTheStatusSumsTheCountsOfAllShards(t *testing.T) {
	type counts = []extensions.PolicyCounts
	own, other := extensions.PolicyCounts{Selected: 3, Blocked: 1}, extensions.PolicyCounts{Selected: 10, Blocked: 4}
	for name, test := range map[string]struct {
		stored counts
		shard  shard.Shard
		want   extensions.ReleasePolicyStatus
	}{
		"one shard lists no shards": {
			stored: counts{other, other}, shard: shard.Shard{Count: 1},
			want: extensions.ReleasePolicyStatus{SelectedReleases: 3, BlockedReleases: 1},
		},
		"a shard replaces only its own counts": {
			stored: counts{other, other}, shard: shard.Shard{Index: 1, Count: 2},
			want: extensions.ReleasePolicyStatus{SelectedReleases: 13, BlockedReleases: 5, Shards: counts{other, own}},
		},
		"the counts of another number of shards are dropped": {
			stored: counts{other, other, other}, shard: shard.Shard{Index: 1, Count: 2},
			want: extensions.ReleasePolicyStatus{SelectedReleases: 3, BlockedReleases: 1, Shards: counts{{}, own}},
		},
	} {
		stored := &extensions.ReleasePolicy{Status: extensions.ReleasePolicyStatus{Shards: test.stored}}
		assert.Equal(t, test.want, nextStatus(stored, test.shard, own), name)
	}
}
