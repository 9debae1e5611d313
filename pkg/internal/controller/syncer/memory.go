package syncer

import (
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// releaseMemory is what the syncer remembers about one Release between reconciles. It only saves requests and writes, so a
// restart may lose it. It needs no lock, because one Release is never reconciled by two workers at once.
type releaseMemory struct {
	release types.UID
	// storedAt is when the status was last written.
	storedAt    time.Time
	driftChecks syncplan.DriftChecks
	// hasObserved is true once the live objects have been observed.
	hasObserved bool
	// obstacles are the objects that have to finish terminating before a new object of the same name is applied.
	obstacles map[manifest.ID]core.ObjectDeletion

	comparison     lastComparison
	comparisonRate *rate.Limiter
	storeFailure   storeFailure
	// catchUpSince is when the sync with the number catchUpSync began to wait for other Releases. For a deletion, catchUpSync is -1.
	catchUpSync  int64
	catchUpSince time.Time
	// requestedPoll is the latest status.requestedPoll, and requestedPollAt is when it was first seen.
	requestedPoll   int64
	requestedPollAt time.Time
	// renderedSince is the time of the last request for a poll for which the renderer has had a result.
	renderedSince time.Time
}

func (s *syncer) memoryOf(release *core.Release) *releaseMemory {
	key := client.ObjectKeyFromObject(release)
	if known, found := s.memories.Load(key); found && known.(*releaseMemory).release == release.UID {
		return known.(*releaseMemory)
	}
	memory := &releaseMemory{
		release: release.UID, obstacles: map[manifest.ID]core.ObjectDeletion{},
		comparisonRate: rate.NewLimiter(rate.Every(comparisonInterval), comparisonBurst),
	}
	s.memories.Store(key, memory)
	return memory
}
