package fair

import (
	"context"
	"sync"
)

type claimKey struct{}

// WithClaim returns a context whose work waits for each Semaphore with the given claim.
func WithClaim(ctx context.Context, claim Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// Semaphore lets goroutines wait for Slots.
type Semaphore struct {
	mutex sync.Mutex
	slots *Slots[chan struct{}]
}

// NewSemaphore returns a Semaphore. The arguments are those of NewSlots.
func NewSemaphore(size, extra int) *Semaphore {
	return &Semaphore{slots: NewSlots[chan struct{}](size, extra)}
}

// Acquire waits for a slot, with the claim of the context. The function that releases the slot may be called more than once.
func (s *Semaphore) Acquire(ctx context.Context) (release func(), err error) {
	claim, _ := ctx.Value(claimKey{}).(Claim)
	granted := make(chan struct{})
	release = sync.OnceFunc(func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if !s.slots.Leave(granted) {
			for _, next := range s.slots.Free(claim.Namespace) {
				close(next)
			}
		}
	})
	s.mutex.Lock()
	isFree := s.slots.Take(granted, claim)
	s.mutex.Unlock()
	if isFree {
		return release, nil
	}
	select {
	case <-granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
}

// Used returns the number of slots that are taken.
func (s *Semaphore) Used() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.slots.Used()
}
