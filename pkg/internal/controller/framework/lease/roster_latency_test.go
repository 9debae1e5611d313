package lease

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPauseAfterRenewal(t *testing.T) {
	for name, test := range map[string]struct {
		oneTry time.Duration
		others int
		want   time.Duration
	}{
		"a fast API server":      {10 * time.Millisecond, 31, rosterTiming.RetryPeriod},
		"a slow API server":      {time.Second, 3, 3 * time.Second},
		"a very slow API server": {4 * time.Second, 3, rosterTiming.RenewDeadline / 2},
		"the only replica":       {4 * time.Second, 0, rosterTiming.RetryPeriod},
	} {
		assert.Equal(t, test.want, pauseAfterRenewal(rosterTiming, test.oneTry, test.others), name)
	}
}

// slowClient delays each request and each response by a random time.
type slowClient struct {
	*leaseClient
	rng       *rand.Rand
	meanDelay time.Duration
}

func (c slowClient) delay(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(c.rng.ExpFloat64() * float64(c.meanDelay))):
	}
	return ctx.Err()
}

func (c slowClient) send(ctx context.Context, request func() (*coordinationv1.Lease, error)) (*coordinationv1.Lease, error) {
	if err := c.delay(ctx); err != nil {
		return nil, err
	}
	lease, err := request()
	if err := c.delay(ctx); err != nil {
		return nil, err
	}
	return lease, err
}

func (c slowClient) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	return c.send(ctx, func() (*coordinationv1.Lease, error) { return c.leaseClient.Get(ctx, name, options) })
}

func (c slowClient) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return c.send(ctx, func() (*coordinationv1.Lease, error) { return c.leaseClient.Update(ctx, lease, options) })
}

func TestNoReplicaIsRemovedWhileEachRequestTakesHalfASecond(t *testing.T) {
	const replicas = 4
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			server := &leaseServer{}
			var running sync.WaitGroup
			for i := range uint64(replicas) {
				client := slowClient{&leaseClient{leaseServer: server}, rand.New(rand.NewPCG(seed, i)), 250 * time.Millisecond}
				running.Go(func() {
					roster := NewRoster(client, "program", fmt.Sprint(i), replicas, rosterTiming)
					err := roster.Run(ctx)
					assert.True(t, roster.hasBeenLeader(), "seed %d: replica %d has never joined", seed, i)
					assert.NoError(t, err, "seed %d, replica %d", seed, i)
				})
			}
			running.Wait()
		})
	}
}
