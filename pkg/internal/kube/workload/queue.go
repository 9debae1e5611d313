package workload

import (
	"context"
	"maps"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

const (
	// maxRequestRate limits the requests per second for all diagnoses in the background of one cluster.
	maxRequestRate = 20
	requestBurst   = 50
	// urgentBurst is the number of urgent diagnoses that may follow each other at once. Afterwards they get a tenth of the rate.
	urgentBurst = 20
	maxWorkers  = 4
)

// Budget identifies the workloads whose diagnoses share a limit on their requests.
type Budget struct {
	cluster string
	rate    rate.Limit
}

// BudgetOf returns the Budget of a cluster. If the Cluster limits its requests, most of them are left for the syncs.
func BudgetOf(cluster *target.Target) Budget {
	budget := Budget{cluster: cluster.ClusterKey(), rate: maxRequestRate}
	if qps := cluster.QPS(); qps > 0 {
		budget.rate = min(budget.rate, rate.Limit(qps/4))
	}
	return budget
}

// queue has the entries of one Budget that are due to be read.
type queue struct {
	due              sets.Set[*entry]
	requests, urgent *rate.Limiter
	workers          int
}

func (t *Tracker) queueOf(e *entry) *queue {
	if q := t.queues[e.Budget]; q != nil {
		return q
	}
	// An idle queue is as good as a new one, and its cluster may no longer exist.
	maps.DeleteFunc(t.queues, func(_ Budget, q *queue) bool {
		return q.workers == 0 && q.requests.Tokens() >= requestBurst && q.urgent.Tokens() >= urgentBurst
	})
	q := &queue{due: sets.New[*entry](), requests: rate.NewLimiter(e.Budget.rate, requestBurst), urgent: rate.NewLimiter(e.Budget.rate/10, urgentBurst)}
	t.queues[e.Budget] = q
	return q
}

func (t *Tracker) enqueue(e *entry) {
	if !e.needsRead() {
		e.isParked = true
		return
	}
	q := t.queueOf(e)
	if q.due.Insert(e); q.workers < maxWorkers {
		q.workers++
		go t.work(q)
	}
}

// work reads the entries of a queue until the queue is empty.
func (t *Tracker) work(q *queue) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for q.due.Len() > 0 {
		// The entry is chosen after the wait, because a more important one may arrive in the meantime.
		t.mutex.Unlock()
		time.Sleep(q.requests.Reserve().Delay())
		t.mutex.Lock()
		if e := q.take(time.Now()); e != nil {
			for range t.read(context.Background(), e) - 1 {
				q.requests.Reserve()
			}
		}
	}
	q.workers--
}

// take removes and returns the entry that is most likely to have news, or nil. If the budget does not suffice for all entries, a
// workload that has just become unhealthy is thus read more often than one that has had the same cause for hours.
func (q *queue) take(now time.Time) *entry {
	var best *entry
	for e := range q.due {
		if !e.needsRead() {
			e.isParked = true
			q.due.Delete(e)
		} else if best == nil || e.priority(now) > best.priority(now) {
			best = e
		}
	}
	q.due.Delete(best)
	return best
}

// priority is the share of the time since the last change in which the workload has not been read. The added second lets the
// entry that has waited longest win among those that have never been read.
func (e *entry) priority(now time.Time) float64 {
	return float64(now.Sub(e.readAt)) / float64(now.Sub(e.changedAt)+time.Second)
}
