// Package shard divides the namespaces into ranges of their hashes.
package shard

import (
	"fmt"
	"math/bits"
	"strconv"

	"k8s.io/apimachinery/pkg/sharding"
)

// MaxCount is the largest number of shards. The chart grants permissions on as many Leases.
const MaxCount = 32

// endOfHashes is the end of the last range, which does not fit in a uint64.
const endOfHashes = "0x10000000000000000"

// Shard is one of Count ranges. The zero value contains every namespace.
type Shard struct {
	Index, Count int
}

// Of returns the shard that contains a namespace. Objects without a namespace belong to the first shard.
func Of(namespace string, count int) Shard {
	if namespace == "" || count <= 1 {
		return Shard{Count: count}
	}
	// The API server uses the same hash for a shardSelector. HashField returns 16 hexadecimal digits.
	hash, _ := strconv.ParseUint(sharding.HashField(namespace), 16, 64)
	index, _ := bits.Mul64(hash, uint64(count))
	return Shard{int(index), count}
}

// HasOthers reports whether some namespaces belong to other shards.
func (s Shard) HasOthers() bool {
	return s.Count > 1
}

// Owns reports whether the shard contains a namespace.
func (s Shard) Owns(namespace string) bool {
	return Of(namespace, s.Count) == s
}

// Selector returns the shardSelector that selects the objects in the shard's namespaces.
func (s Shard) Selector() string {
	return sharding.NewSelector(sharding.ShardRangeRequirement{Key: "object.metadata.namespace", Start: s.start(s.Index), End: s.start(s.Index + 1)}).String()
}

// start returns the lowest hash for which Of returns an index.
func (s Shard) start(index int) string {
	if index >= s.Count {
		return endOfHashes
	}
	count := uint64(s.Count)
	start, _ := bits.Div64(uint64(index), count-1, count)
	return fmt.Sprintf("0x%016x", start)
}
