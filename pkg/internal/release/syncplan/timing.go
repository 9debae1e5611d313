package syncplan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/backoff"
)

const (
	// retryInterval is the time between the attempts of work that is not a stage of a sync, and so has no backoff.
	retryInterval = 5 * time.Second
	// minPollInterval and maxPollInterval bound the time between two checks of something that no watch reports.
	minPollInterval = 200 * time.Millisecond
	maxPollInterval = 10 * time.Second
)

// requeueAt has the Release reconciled again at a time, unless that time has passed or an earlier one is already set.
func (p *planner) requeueAt(when time.Time) {
	if when.After(p.Now) && (p.earliestRequeue.IsZero() || when.Before(p.earliestRequeue)) {
		p.earliestRequeue = when
	}
}

func (p *planner) requeueAfter(delay time.Duration) {
	p.requeueAt(p.Now.Add(delay))
}

// retryAt is requeueAt for a time that was set before this call of Plan, and so may have passed since. It ignores the zero time.
func (p *planner) retryAt(when time.Time) {
	if !when.IsZero() {
		p.requeueAfter(max(when.Sub(p.Now), time.Millisecond))
	}
}

// pollAgain requeues a Release that waits for something which no watch reports. The longer it has waited, the longer the interval.
func (p *planner) pollAgain(waitingSince time.Time) {
	p.requeueAfter(min(max(p.Now.Sub(waitingSince)/4, minPollInterval), maxPollInterval))
}

// timestamp returns the current time with the precision that a status stores.
func (p *planner) timestamp() *metav1.Time {
	return &metav1.Time{Time: p.Now.Truncate(time.Second)}
}

func (p *planner) microTimestamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: p.Now.Truncate(time.Microsecond)}
}

// endOf returns the end of a period that began at a stored timestamp. It adds the second that the timestamp may have lost,
// so that the period never ends early.
func endOf(since *metav1.Time, period time.Duration) time.Time {
	return since.Add(period + time.Second)
}

// Backoff returns the time to wait after a number of consecutive failures.
func Backoff(policy core.RetryBackoff, failures int32) time.Duration {
	initial := ptr.Deref(policy.Initial, metav1.Duration{Duration: 5 * time.Second}).Duration
	longest := ptr.Deref(policy.Max, metav1.Duration{Duration: 5 * time.Minute}).Duration
	return backoff.Delay(initial, longest, int(ptr.Deref(policy.Factor, 2)), int(failures))
}
