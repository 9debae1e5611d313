package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// patience ends a run that is stuck. The last of a large fleet waits for all the others.
const patience = 15 * time.Minute

// milestones are things that happen once, and that may be waited for before or after they do.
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
	case <-time.After(patience):
		return fmt.Errorf("waited %s in vain for %s", patience, key)
	}
}
