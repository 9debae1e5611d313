package webhook

import (
	"context"
	"sync"
	"time"
)

// batchInterval is the shortest time between two runs for the same key.
const batchInterval = 250 * time.Millisecond

// batcher lets the calls for a key share their requests to the API server. Unlike a cache or a rate limit, it gives no caller an
// outdated result and rejects no caller, because each caller waits for a run that starts after it has asked.
type batcher[T any] struct {
	mutex sync.Mutex
	// next has an entry for each key that has a goroutine. The entry is nil while no caller is waiting for the next run.
	next map[string]*batch[T]
}

type batch[T any] struct {
	work  func(context.Context) (T, error)
	done  chan struct{}
	value T
	err   error
}

func newBatcher[T any]() *batcher[T] {
	return &batcher[T]{next: map[string]*batch[T]{}}
}

// do returns the result of the next run for a key. All callers with the same key must pass equivalent work.
func (b *batcher[T]) do(ctx context.Context, key string, work func(context.Context) (T, error)) (value T, err error) {
	b.mutex.Lock()
	next, hasGoroutine := b.next[key]
	if next == nil {
		next = &batch[T]{work: work, done: make(chan struct{})}
		b.next[key] = next
	}
	b.mutex.Unlock()
	if !hasGoroutine {
		go b.run(context.WithoutCancel(ctx), key)
	}
	select {
	case <-next.done:
		return next.value, next.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (b *batcher[T]) run(ctx context.Context, key string) {
	for current := b.take(key); current != nil; current = b.take(key) {
		pause := time.After(batchInterval)
		ctx, cancel := context.WithTimeout(ctx, workTimeout)
		current.value, current.err = current.work(ctx)
		cancel()
		close(current.done)
		<-pause
	}
}

// take returns the batch that is waiting for a key. If there is none, it forgets the key and returns nil.
func (b *batcher[T]) take(key string) *batch[T] {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	current := b.next[key]
	if current == nil {
		delete(b.next, key)
	} else {
		b.next[key] = nil
	}
	return current
}
