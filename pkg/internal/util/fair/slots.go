// Package fair shares a limited resource between namespaces, and gives it to the most important work first.
package fair

import (
	"slices"
)

// Priority says how soon work should get a slot.
type Priority int

const (
	// Normal is for work that nobody has begun, such as the next automatic sync.
	Normal Priority = iota
	// Begun is for work that finishes something, such as acting on the result of a hook.
	Begun
	// Urgent is for work that a person is waiting for, and for a rollback.
	Urgent
)

// reverseEvery makes every so many grants go to the lowest priority, so that no tenant can keep the others waiting with a
// steady supply of urgent work.
const reverseEvery = 8

// Claim says whose work needs a slot, and how important that work is.
type Claim struct {
	Namespace string
	Priority  Priority
}

// Slots decides which waiter gets the next free slot: the highest priority first, then the namespace that has the fewest slots,
// and then the namespace that was served least recently. It is not safe for concurrent use.
type Slots[K comparable] struct {
	size, extra int

	used, grants int
	byNamespace  map[string]int
	waiting      map[K]Claim
	lines        [Urgent + 1]line[K]
}

// NewSlots returns size slots for everyone, and extra slots for the work that should not wait for those. That is the work of a
// namespace without any slot, and urgent work.
func NewSlots[K comparable](size, extra int) *Slots[K] {
	return &Slots[K]{size: size, extra: extra, byNamespace: map[string]int{}, waiting: map[K]Claim{}}
}

// Used returns the number of slots that are taken.
func (s *Slots[K]) Used() int {
	return s.used
}

// Take reports whether the key has got a slot. Otherwise the key waits until Free returns it. A key that is already waiting keeps
// its place, unless its claim has changed.
func (s *Slots[K]) Take(key K, claim Claim) bool {
	if known, isWaiting := s.waiting[key]; isWaiting && known == claim {
		return false
	}
	s.Leave(key)
	if s.hasRoom(claim) {
		s.take(claim.Namespace)
		return true
	}
	s.waiting[key] = claim
	s.lines[claim.Priority].add(claim.Namespace, key)
	return false
}

// Leave ends the wait of a key, and reports whether the key was waiting.
func (s *Slots[K]) Leave(key K) bool {
	claim, isWaiting := s.waiting[key]
	if isWaiting {
		delete(s.waiting, key)
		s.lines[claim.Priority].remove(claim.Namespace, key)
	}
	return isWaiting
}

// Free frees a slot of a namespace, and returns the waiters that have got a slot as a result.
func (s *Slots[K]) Free(namespace string) (granted []K) {
	s.used--
	if s.byNamespace[namespace]--; s.byNamespace[namespace] == 0 {
		delete(s.byNamespace, namespace)
	}
	for {
		claim, found := s.next()
		if !found {
			return granted
		}
		key := s.lines[claim.Priority].pop(claim.Namespace)
		delete(s.waiting, key)
		s.take(claim.Namespace)
		s.grants++
		granted = append(granted, key)
	}
}

func (s *Slots[K]) take(namespace string) {
	s.used++
	s.byNamespace[namespace]++
}

// hasRoom gives a namespace extra slots for urgent work only up to size, so that some always remain for the other namespaces.
func (s *Slots[K]) hasRoom(claim Claim) bool {
	held := s.byNamespace[claim.Namespace]
	return s.used < s.size || s.used < s.size+s.extra && (held == 0 || claim.Priority == Urgent && held < s.size)
}

func (s *Slots[K]) next() (Claim, bool) {
	order := []Priority{Urgent, Begun, Normal}
	if s.grants%reverseEvery == reverseEvery-1 {
		slices.Reverse(order)
	}
	for _, priority := range order {
		if rotation := s.lines[priority].rotation; len(rotation) > 0 {
			namespace := slices.MinFunc(rotation, func(a, b string) int { return s.byNamespace[a] - s.byNamespace[b] })
			if claim := (Claim{namespace, priority}); s.hasRoom(claim) {
				return claim, true
			}
		}
	}
	return Claim{}, false
}

// line contains the waiters of one priority.
type line[K comparable] struct {
	// queues contains the waiters of each namespace, oldest first.
	queues map[string][]K
	// rotation contains the namespaces that have waiters. The namespace that was served least recently is first.
	rotation []string
}

func (l *line[K]) add(namespace string, key K) {
	if l.queues == nil {
		l.queues = map[string][]K{}
	}
	if len(l.queues[namespace]) == 0 {
		l.rotation = append(l.rotation, namespace)
	}
	l.queues[namespace] = append(l.queues[namespace], key)
}

func (l *line[K]) remove(namespace string, key K) {
	if l.queues[namespace] = slices.DeleteFunc(l.queues[namespace], func(other K) bool { return other == key }); len(l.queues[namespace]) == 0 {
		l.leaveRotation(namespace)
		delete(l.queues, namespace)
	}
}

// pop removes the oldest waiter of a namespace, and moves the namespace to the end of the rotation.
func (l *line[K]) pop(namespace string) K {
	key := l.queues[namespace][0]
	l.leaveRotation(namespace)
	if l.queues[namespace] = l.queues[namespace][1:]; len(l.queues[namespace]) == 0 {
		delete(l.queues, namespace)
	} else {
		l.rotation = append(l.rotation, namespace)
	}
	return key
}

func (l *line[K]) leaveRotation(namespace string) {
	l.rotation = slices.DeleteFunc(l.rotation, func(other string) bool { return other == namespace })
}
