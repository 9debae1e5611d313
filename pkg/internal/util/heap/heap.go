// Package heap paces the garbage collector of convoy's servers.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// baseRoom is what a heap of any size may grow by between two collections.
const baseRoom = 16 << 20

// Pace lets the heap grow by baseRoom and a quarter between collections, unless GOGC is set. Go's own rule, to let it
// double, has a small heap collected all the time, and a large one, which is mostly caches, held twice.
//
// Without this, the benchmark's peak memory with 1,000 Releases is a fifth higher. GOMEMLIMIT cannot take its place, because
// it acts only near a fixed limit, and a limit that suits a small installation would make a large one collect without end.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

func pace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	// The next collection finds this unreachable.
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}

// growthPercent is bounded, as the runtime scales its smallest heap by it too.
func growthPercent(live uint64) int {
	return int(25 + 100*baseRoom/max(live, baseRoom/4))
}
