package syncer

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// ledger remembers how each of a Release's objects stood when it was last applied or compared. It only saves requests:
// a restart loses nothing that comparing the objects would not tell again.
type ledger struct {
	release types.UID
	// compared is the ID of the last comparison that was made, and attached is true if that could be stored.
	compared string
	attached bool
	// storedAt is when the status was last written.
	storedAt time.Time
	// comparisons spaces the comparisons of a drift whose values keep changing.
	comparisons *rate.Limiter
	// inTheWay holds the objects that have to finish terminating before their successors are applied.
	inTheWay     map[manifest.ID]core.ObjectDeletion
	storeFailure storeFailure
	// catchUpSince is when the sync with the number catchUpSync began to wait for other Releases. A deletion has -1.
	catchUpSync  int64
	catchUpSince time.Time

	mutex  sync.Mutex
	checks map[manifest.ID]check
}

// check is how one object stood.
type check struct {
	// body and rules are the digests of what it was held against: the rendered object, and ignoreDifferences.
	body, rules string
	// Fingerprint is blank if the watch had no such object of this Release's.
	apply.Fingerprint
	ownsAll bool

	drifted bool
	// fields are those that differ. An object that is missing has none.
	fields []string
	// values is a digest of all that differs. For a Secret it leaves out the values, since it reaches the status.
	values string
	// runsOnce is true of a Job, and of a Pod that is meant to end.
	runsOnce bool
}

// stillHolds is true if nothing has happened to an object that could change the check's outcome.
func (c check) stillHolds(object manifest.Object, rules string, seen sighting) bool {
	switch {
	case c.body != object.Digest || c.rules != rules:
		return false
	case seen.Live == nil:
		return c.Edition == ""
	case c.ownsAll && !c.drifted:
		return c.Owned == seen.Owned
	default:
		return c.Edition == seen.Edition
	}
}

func (s *syncer) ledgerOf(release *core.Release) *ledger {
	key := client.ObjectKeyFromObject(release)
	if known, found := s.ledgers.Load(key); found && known.(*ledger).release == release.UID {
		return known.(*ledger)
	}
	blank := &ledger{
		release: release.UID, checks: map[manifest.ID]check{}, inTheWay: map[manifest.ID]core.ObjectDeletion{},
		comparisons: rate.NewLimiter(rate.Every(comparisonInterval), comparisonBurst),
	}
	s.ledgers.Store(key, blank)
	return blank
}

func (l *ledger) get(id manifest.ID) check {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.checks[id]
}

func (l *ledger) set(id manifest.ID, found check) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.checks[id] = found
}

// keepOnly forgets all but these objects.
func (l *ledger) keepOnly(objects []manifest.Object) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.checks) <= len(objects) {
		return
	}
	kept := map[manifest.ID]bool{}
	for _, object := range objects {
		kept[object.ID()] = true
	}
	maps.DeleteFunc(l.checks, func(id manifest.ID, _ check) bool { return !kept[id] })
}
