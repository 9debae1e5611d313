package workload

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	// firstReadAfter lets a quick rollout finish without any request.
	firstReadAfter = 4 * time.Second
	// readInterval is the time between two diagnoses of a workload. blindInterval replaces it while the Pods may not be read.
	readInterval  = 5 * time.Second
	blindInterval = 30 * time.Second
	readTimeout   = 10 * time.Second
)

// Tracker keeps diagnosing the workloads that are not healthy. It polls, because a watch would have to cover either the Pods of
// healthy workloads too, or be opened three times for each workload, and polls can share a budget. It reads in the background,
// and asks for a reconcile only when a cause has changed.
type Tracker struct {
	notify   func(types.NamespacedName)
	diagnose func(Clients, context.Context, *diagnosis.Workload, report) (report, error)

	// mutex guards the maps, and all entries and queues.
	mutex   sync.Mutex
	entries map[types.NamespacedName]map[types.UID]*entry
	queues  map[Budget]*queue
}

// NewTracker returns a Tracker that calls notify with each Release for which Observe has a new answer.
func NewTracker(notify func(types.NamespacedName)) *Tracker {
	return &Tracker{
		notify: notify, diagnose: Clients.diagnose,
		entries: map[types.NamespacedName]map[types.UID]*entry{}, queues: map[Budget]*queue{},
	}
}

// Observation is what a reconcile knows about a workload.
type Observation struct {
	Release  types.NamespacedName
	Workload *diagnosis.Workload
	Clients  Clients
	Budget   Budget
	Healthy  bool
	// Urgent is true if the workload's state may fail the sync now. The message of that failure is written only once.
	Urgent bool
	// Stored is the cause that an earlier process has found. It is reported until the workload has been read.
	Stored diagnosis.Cause
}

// Finding is what the Tracker knows about a workload.
type Finding struct {
	Cause diagnosis.Cause
	// Hint says which permission would give the cause.
	Hint string
	// SettlesAt is set if the workload looks healthy, but was in a crash loop a moment ago. If it is still healthy at that
	// time, the loop is over.
	SettlesAt time.Time
}

// entry is one template of a workload that is being tracked.
type entry struct {
	Observation
	report report
	timer  *time.Timer
	// isDropped is true once the entry is no longer tracked, and isParked while no read is planned.
	isDropped, isParked bool
	// reads counts the diagnoses that have begun, so that a slow one cannot overwrite a later one.
	reads int
	// changedAt is when the tracking began or the cause last changed. readAt is when the last diagnosis ended.
	changedAt, readAt time.Time
	healthySince      time.Time
}

// Observe returns what is known about a workload, and tracks the workload for as long as it is not healthy. Observe makes
// requests only for the first Observation that is Urgent.
func (t *Tracker) Observe(ctx context.Context, o Observation) Finding {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	e := t.entries[o.Release][o.Workload.UID]
	// The template of a Job cannot change.
	if e != nil && e.Workload.Template != o.Workload.Template && !o.Workload.Is(manifest.Job) {
		t.drop(e)
		e = nil
	}
	if e == nil {
		if o.Healthy && o.Stored.SettleTime == 0 {
			return Finding{}
		}
		e = t.add(o)
	}
	if o.Healthy {
		return t.observeHealthy(e, o)
	}
	isNewlyUrgent := o.Urgent && !e.Urgent || o.Workload.Failed && !e.Workload.Failed
	isNewState := o.Workload.Failed != e.Workload.Failed || o.Workload.Working != e.Workload.Working || !e.healthySince.IsZero()
	if e.Observation, e.healthySince = o, (time.Time{}); e.isParked && isNewState {
		t.plan(e, firstReadAfter)
	}
	if isNewlyUrgent && t.queueOf(e).urgent.Allow() {
		t.read(ctx, e)
	}
	return Finding{Cause: e.report.cause, Hint: e.report.hint}
}

// observeHealthy keeps the cause of a crash loop for a while. A container without a readiness probe is ready each time that it
// has started, and the health of the Release would otherwise change twice with each restart.
func (t *Tracker) observeHealthy(e *entry, o Observation) Finding {
	if e.Workload, e.Healthy = o.Workload, true; e.healthySince.IsZero() {
		e.healthySince = time.Now()
	}
	hasSucceeded := o.Workload.Is(manifest.Job) || o.Workload.Is(manifest.Pod) && !o.Workload.Working
	if settlesAt := e.healthySince.Add(e.report.cause.SettleTime); time.Now().Before(settlesAt) && !hasSucceeded {
		return Finding{Cause: e.report.cause, SettlesAt: settlesAt}
	}
	t.drop(e)
	return Finding{}
}

func (t *Tracker) add(o Observation) *entry {
	e := &entry{Observation: o, report: report{cause: o.Stored}, changedAt: time.Now(), readAt: time.Now()}
	e.Urgent = false
	if t.entries[o.Release] == nil {
		t.entries[o.Release] = map[types.UID]*entry{}
	}
	t.entries[o.Release][o.Workload.UID] = e
	t.plan(e, firstReadAfter)
	return e
}

// Retain stops tracking the workloads of a Release, except for the given ones.
func (t *Tracker) Retain(release types.NamespacedName, workloads sets.Set[types.UID]) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for uid, e := range t.entries[release] {
		if !workloads.Has(uid) {
			t.drop(e)
		}
	}
}

// Stop stops tracking all workloads.
func (t *Tracker) Stop() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, ofRelease := range t.entries {
		for _, e := range ofRelease {
			t.drop(e)
		}
	}
}

func (t *Tracker) drop(e *entry) {
	e.isDropped = true
	e.timer.Stop()
	if delete(t.entries[e.Release], e.Workload.UID); len(t.entries[e.Release]) == 0 {
		delete(t.entries, e.Release)
	}
}

// plan puts an entry in its queue after a delay.
func (t *Tracker) plan(e *entry, delay time.Duration) {
	if e.isParked = false; e.timer != nil {
		e.timer.Stop()
	}
	e.timer = time.AfterFunc(delay, func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.enqueue(e)
	})
}

// needsRead reports whether a diagnosis can find anything. For a Job that is at work, it can only find that a cause has gone.
func (e *entry) needsRead() bool {
	return !e.isDropped && !e.Healthy && (!e.Workload.Working || e.report.cause.Found() || e.report.hint != "")
}

// read diagnoses a workload, plans the next read, and returns the cost. It releases the mutex while it makes requests.
func (t *Tracker) read(ctx context.Context, e *entry) (cost int) {
	e.reads++
	number, observed, previous := e.reads, e.Observation, e.report
	next, err := func() (report, error) {
		t.mutex.Unlock()
		defer t.mutex.Lock()
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return t.diagnose(observed.Clients, ctx, observed.Workload, previous)
	}()
	if e.isDropped || e.reads != number {
		return next.cost
	}
	e.readAt = time.Now()
	switch {
	case err != nil:
		// The last cause stands. The Release's conditions already report a cluster that cannot be reached.
		klog.FromContext(ctx).V(1).Info("Cannot read the Pods of a workload", "release", e.Release, "workload", observed.Workload.String(), "err", err)
		t.plan(e, readInterval)
		return next.cost
	case next.isBlind:
		t.plan(e, blindInterval)
	case observed.Workload.Failed:
		e.timer.Stop()
		e.isParked = true
	default:
		t.plan(e, readInterval)
	}
	if e.report = next; next.cause.String() != previous.cause.String() || next.hint != previous.hint {
		e.changedAt = e.readAt
		t.notify(e.Release)
	}
	return next.cost
}
