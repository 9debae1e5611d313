// Package heap tunes the garbage collector of convoy's servers.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// baseGrowth is how many bytes the heap may grow between two garbage collections, whatever its size.
const baseGrowth = 16 << 20

// TuneGC lets the heap grow by baseGrowth plus a quarter of its size between garbage collections. It does nothing if GOGC is set.
// By default, Go lets the heap double. With that default, a small heap is collected all the time, and a large heap, which
// consists mostly of caches, uses twice the memory that it needs.
//
// Without this tuning, the benchmark's peak memory with 1,000 Releases is 20% higher. GOMEMLIMIT is not an alternative, because
// it has an effect only near a fixed limit. With a limit that suits a small installation, a large installation would collect
// garbage constantly.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		updateGCPercent(struct{}{})
	}
}

func updateGCPercent(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	// The next garbage collection finds that this new object is unreachable, and calls this function again.
	runtime.AddCleanup(new(*byte), updateGCPercent, struct{}{})
}

// growthPercent returns the GOGC value for a live heap of the given size. The result has an upper bound, because the runtime
// also scales its minimum heap size by this value.
func growthPercent(live uint64) int {
	return int(25 + 100*baseGrowth/max(live, baseGrowth/4))
}
