package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// awaitTimeout stops a run that is stuck. It is long, because the last release of a large fleet waits for all of the others.
const awaitTimeout = time.Hour

// milestones is a set of named events that each happen once. A caller can wait for an event before or after it happens.
type milestones struct {
	byKey sync.Map // string to *milestone
}

type milestone struct {
	once    sync.Once
	reached chan struct{}
}

func (m *milestones) get(key string) *milestone {
	found, _ := m.byKey.LoadOrStore(key, &milestone{reached: make(chan struct{})})
	return found.(*milestone)
}

func (m *milestones) reach(key string) {
	found := m.get(key)
	found.once.Do(func() { close(found.reached) })
}

func (m *milestones) await(ctx context.Context, key string) error {
	select {
	case <-m.get(key).reached:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(awaitTimeout):
		return fmt.Errorf("timed out after %s waiting for %s", awaitTimeout, key)
	}
}
