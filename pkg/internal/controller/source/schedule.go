package source

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	defaultInterval  = time.Minute
	shortestInterval = time.Second
	// retryInterval is the longest wait after a poll that failed.
	retryInterval = 10 * time.Second
)

// Freshness says how recent a poll must be.
type Freshness struct {
	// Since is the time after which it must have begun.
	Since time.Time
	// ByHand is true for a person's request, which the source's minSyncInterval does not hold back.
	ByHand bool
}

// schedule decides when one source is polled, and who is told.
type schedule struct {
	last    *poll
	running *runningPoll
	// wanted is the time after which some Release wants a poll to have begun.
	wanted  time.Time
	users   map[types.NamespacedName]interest
	waiting sets.Set[types.NamespacedName]
}

// interest is what one Release wants of a source. Its interval is 0 if it has none of its own.
type interest struct {
	interval  time.Duration
	selectors []upstream.Selector
}

// runningPoll is a poll that has yet to end.
type runningPoll struct {
	of     version
	cancel func()
}

// abandonUnless cuts short the poll of a source that has been changed or deleted, as its address may never answer.
func (s *schedule) abandonUnless(current version) {
	if poll := s.running; poll != nil && (poll.of.uid != current.uid || poll.of.generation != current.generation) {
		poll.cancel()
	}
}

func newSchedule() *schedule {
	return &schedule{users: map[types.NamespacedName]interest{}, waiting: sets.New[types.NamespacedName]()}
}

func durationOf(duration *metav1.Duration) time.Duration {
	return ptr.Deref(duration, metav1.Duration{}).Duration
}

func (s *schedule) isUnused() bool {
	return len(s.users) == 0 && s.last == nil && s.running == nil
}

// subscribe is true if the next poll may now be due sooner.
func (s *schedule) subscribe(user types.NamespacedName, wants interest) bool {
	changed := s.users[user].interval != wants.interval
	s.users[user] = wants
	return changed
}

func (s *schedule) selectors() []upstream.Selector {
	var all []upstream.Selector
	for _, wants := range s.users {
		all = append(all, wants.selectors...)
	}
	return all
}

// look is true if the last poll serves. If not, it asks for another.
func (s *schedule) look(src view, user types.NamespacedName, selector upstream.Selector, want Freshness) bool {
	if !want.ByHand {
		want.Since = want.Since.Add(-durationOf(src.minSyncInterval))
	}
	if s.last != nil && s.last.of == src.version() && !s.last.began.Before(want.Since) {
		if s.last.answers(selector) {
			return true
		}
		want.Since = s.last.began.Add(time.Nanosecond)
	}
	if want.Since.After(s.wanted) {
		s.wanted = want.Since
	}
	s.waiting.Insert(user)
	return false
}

// nextPoll returns the zero time if a poll is due at once.
func (s *schedule) nextPoll(src view) time.Time {
	if s.last == nil || s.last.of != src.version() || s.last.began.Before(s.wanted) {
		return time.Time{}
	}
	interval := cmp.Or(durationOf(src.interval), defaultInterval)
	for _, wants := range s.users {
		if wants.interval > 0 {
			interval = min(interval, wants.interval)
		}
	}
	if s.last.err != nil {
		interval = min(interval, retryInterval)
	}
	return s.last.began.Add(max(interval, durationOf(src.minSyncInterval), shortestInterval))
}

// finish stores a poll, and returns the Releases to tell: those that wait, and those whose answer has changed.
func (s *schedule) finish(poll *poll) (told []types.NamespacedName) {
	last := s.last
	isNews := func(selector upstream.Selector) bool {
		return last == nil || poll == nil || !poll.agreesWith(last, selector)
	}
	for user, wants := range s.users {
		if s.waiting.Has(user) || slices.ContainsFunc(wants.selectors, isNews) {
			told = append(told, user)
		}
	}
	s.last = poll
	s.waiting.Clear()
	return told
}
