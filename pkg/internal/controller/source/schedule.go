package source

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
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
	last    *Poll
	running *runningPoll
	// wanted is the time after which some Release wants a poll to have begun.
	wanted time.Time
	// users holds each Release's own interval, or 0.
	users   map[types.NamespacedName]time.Duration
	waiting sets.Set[types.NamespacedName]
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
	return &schedule{users: map[types.NamespacedName]time.Duration{}, waiting: sets.New[types.NamespacedName]()}
}

func durationOf(duration *metav1.Duration) time.Duration {
	return ptr.Deref(duration, metav1.Duration{}).Duration
}

// subscribe is true if the next poll may now be due sooner.
func (s *schedule) subscribe(user types.NamespacedName, interval *metav1.Duration) bool {
	changed := s.users[user] != durationOf(interval)
	s.users[user] = durationOf(interval)
	return changed
}

func (s *schedule) look(repository *source.GitRepository, user types.NamespacedName, want Freshness) *Poll {
	if !want.ByHand {
		want.Since = want.Since.Add(-durationOf(repository.Spec.MinSyncInterval))
	}
	if s.last != nil && s.last.of == versionOf(repository) && !s.last.began.Before(want.Since) {
		return s.last
	}
	if want.Since.After(s.wanted) {
		s.wanted = want.Since
	}
	s.waiting.Insert(user)
	return nil
}

// nextPoll returns the zero time if a poll is due at once.
func (s *schedule) nextPoll(repository *source.GitRepository) time.Time {
	if s.last == nil || s.last.of != versionOf(repository) || s.last.began.Before(s.wanted) {
		return time.Time{}
	}
	interval := ptr.Deref(repository.Spec.Interval, metav1.Duration{Duration: defaultInterval}).Duration
	for _, own := range s.users {
		if own > 0 {
			interval = min(interval, own)
		}
	}
	if s.last.Err != nil {
		interval = min(interval, retryInterval)
	}
	return s.last.began.Add(max(interval, durationOf(repository.Spec.MinSyncInterval), shortestInterval))
}

// finish stores a poll, and returns the Releases to tell: those that wait, or all if there is news.
func (s *schedule) finish(poll *Poll) []types.NamespacedName {
	last, told := s.last, s.waiting.UnsortedList()
	s.last = poll
	s.waiting.Clear()
	if last == nil || poll == nil || fmt.Sprint(last.Err) != fmt.Sprint(poll.Err) || poll.Err == nil && !poll.Refs.Equal(last.Refs) {
		return slices.Collect(maps.Keys(s.users))
	}
	return told
}
