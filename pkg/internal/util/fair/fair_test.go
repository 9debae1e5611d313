package fair

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// drain frees one slot after the other, and returns the order in which the waiters got them. A key begins with its namespace.
func drain(s *Slots[string], holder string) (order []string) {
	for granted := s.Free(holder); len(granted) > 0; granted = s.Free(granted[0][:1]) {
		order = append(order, granted...)
	}
	return order
}

func TestTheOrderOfWaiters(t *testing.T) {
	type waiter struct {
		key      string
		priority Priority
	}
	for name, test := range map[string]struct {
		waiters []waiter
		want    []string
	}{
		"one namespace is served in order":   {[]waiter{{"a1", Normal}, {"a2", Normal}, {"a1", Normal}}, []string{"a1", "a2"}},
		"namespaces take turns":              {[]waiter{{"a1", Normal}, {"a2", Normal}, {"a3", Normal}, {"b1", Normal}, {"b2", Normal}}, []string{"a1", "b1", "a2", "b2", "a3"}},
		"a higher priority goes first":       {[]waiter{{"a1", Normal}, {"b1", Begun}, {"a2", Urgent}}, []string{"a2", "b1", "a1"}},
		"a waiter can get a higher priority": {[]waiter{{"a1", Normal}, {"a2", Normal}, {"a2", Urgent}}, []string{"a2", "a1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewSlots[string](1, 0)
			require.True(t, s.Take("x", Claim{Namespace: "x"}))
			for _, w := range test.waiters {
				require.False(t, s.Take(w.key, Claim{w.key[:1], w.priority}))
			}
			assert.Equal(t, test.want, drain(s, "x"))
			assert.Zero(t, s.Used())
		})
	}
}

func TestUrgentWorkCannotKeepOtherWorkWaiting(t *testing.T) {
	s := NewSlots[string](1, 0)
	s.Take("x", Claim{Namespace: "x"})
	for i := range 100 {
		s.Take(fmt.Sprint("a", i), Claim{"a", Urgent})
	}
	s.Take("b", Claim{"b", Normal})
	assert.Equal(t, reverseEvery-1, slices.Index(drain(s, "x"), "b"))
}

func TestWhoGetsAnExtraSlot(t *testing.T) {
	s := NewSlots[int](2, 3)
	for i, step := range []struct {
		why   string
		claim Claim
		want  bool
	}{
		{"a slot is free", Claim{"busy", Normal}, true},
		{"a slot is free", Claim{"busy", Normal}, true},
		{"the namespace has all slots", Claim{"busy", Urgent}, false},
		{"the namespace has no slot", Claim{"quiet", Normal}, true},
		{"the namespace has a slot now", Claim{"quiet", Begun}, false},
		{"the work is urgent", Claim{"quiet", Urgent}, true},
		{"the namespace has no slot", Claim{"third", Normal}, true},
		{"no extra slot is left", Claim{"fourth", Urgent}, false},
	} {
		assert.Equal(t, step.want, s.Take(i, step.claim), "step %d: %s", i, step.why)
	}
}

func TestACancelledWaiterTakesNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSemaphore(1, 0)
		release, err := s.Acquire(t.Context())
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.Acquire(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		order := make(chan Priority, 2)
		for _, priority := range []Priority{Normal, Urgent} {
			go func() {
				if release, err := s.Acquire(WithClaim(t.Context(), Claim{Priority: priority})); err == nil {
					order <- priority
					release()
				}
			}()
			synctest.Wait()
		}
		release()
		release()
		synctest.Wait()
		assert.Equal(t, []Priority{Urgent, Normal}, []Priority{<-order, <-order})
		assert.Zero(t, s.Used())
	})
}
