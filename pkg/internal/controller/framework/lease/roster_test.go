package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

func TestAssign(t *testing.T) {
	for name, test := range map[string]struct{ before, want [][]int }{
		"one replica has all shards":                {[][]int{nil}, [][]int{{0, 1, 2, 3}}},
		"a new replica takes its share":             {[][]int{{0, 1, 2, 3}, nil}, [][]int{{0, 1}, {2, 3}}},
		"only the shard of a lost replica moves":    {[][]int{{3}, {0}, {2}}, [][]int{{3, 1}, {0}, {2}}},
		"an uneven share stays where it is":         {[][]int{{3}, {0, 1}, {2}}, [][]int{{3}, {0, 1}, {2}}},
		"a fifth replica is a standby":              {[][]int{{3}, {0}, {2}, {1}, nil}, [][]int{{3}, {0}, {2}, {1}, nil}},
		"a shard that is listed wrongly is dropped": {[][]int{{0, 9}, {0, 1}}, [][]int{{0, 2}, {1, 3}}},
	} {
		var members []member
		for i, shards := range test.before {
			members = append(members, member{Heartbeat: int64(i), Shards: shards})
		}
		got := make([][]int, len(members))
		for _, m := range assign(members, 4) {
			got[m.Heartbeat] = m.Shards
		}
		assert.Equal(t, test.want, got, name)
	}
}

// leaseServer stores one Lease, and rejects a write that is based on an older version.
type leaseServer struct {
	coordinationclient.LeaseInterface
	mutex   sync.Mutex
	lease   coordinationv1.Lease
	version int
}

// leaseClient is one replica's connection to a leaseServer.
type leaseClient struct {
	*leaseServer
	isCutOff atomic.Bool
}

func (c *leaseClient) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.isCutOff.Load() {
		return nil, errors.New("connection refused")
	}
	return c.lease.DeepCopy(), nil
}

func (c *leaseClient) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if lease.ResourceVersion != c.lease.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, nil)
	}
	c.version++
	c.lease = *lease.DeepCopy()
	c.lease.ResourceVersion = fmt.Sprint(c.version)
	return lease, nil
}

var rosterTiming = Timing{LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}

type testReplica struct {
	*Roster
	client *leaseClient
	stop   func()
	result chan error
	shards atomic.Int32
}

func startReplica(t *testing.T, server *leaseServer, identity string, count int) *testReplica {
	ctx, stop := context.WithCancel(t.Context())
	r := &testReplica{client: &leaseClient{leaseServer: server}, stop: stop, result: make(chan error, 1)}
	r.Roster = NewRoster(r.client, "program", identity, count, rosterTiming)
	go func() { r.result <- r.Run(ctx) }()
	for index := range count {
		go func() {
			assert.NoError(t, r.WhileAssigned(ctx, index, func(ctx context.Context) error {
				r.shards.Add(1)
				defer r.shards.Add(-1)
				<-ctx.Done()
				return nil
			}))
		}()
	}
	synctest.Wait()
	return r
}

// pass lets the fake clock of synctest advance.
func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r *testReplica) mayWrite() bool {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return r.waitUntilHeld(ctx) == nil
}

func TestAReplicaStopsWritingBeforeItsShardsAreTakenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		a, b := startReplica(t, server, "a", 4), startReplica(t, server, "b", 4)
		pass(rosterTiming.RetryPeriod)
		require.Equal(t, []int32{2, 2}, []int32{a.shards.Load(), b.shards.Load()})

		a.client.isCutOff.Store(true)
		pass(rosterTiming.RenewDeadline)
		assert.False(t, a.mayWrite())
		assert.False(t, b.HasLeft("a"))
		pass(rosterTiming.LeaseDuration)
		assert.True(t, b.HasLeft("a"))
		assert.EqualValues(t, 4, b.shards.Load())

		a.client.isCutOff.Store(false)
		require.ErrorIs(t, <-a.result, ErrLost)
		assert.False(t, a.mayWrite())
	})
}

func TestReplicasWithAnotherNumberOfShardsWait(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*testReplica)
		wait time.Duration
	}{
		"until the last replica has left": {func(r *testReplica) { r.stop() }, rosterTiming.RetryPeriod},
		"until the last replica has died": {func(r *testReplica) { r.client.isCutOff.Store(true) }, rosterTiming.LeaseDuration + 2*rosterTiming.RetryPeriod},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &leaseServer{}
				a, b, next := startReplica(t, server, "a", 2), startReplica(t, server, "b", 2), startReplica(t, server, "next", 3)
				test.end(a)
				pass(time.Minute)
				assert.False(t, next.mayWrite())
				assert.Zero(t, next.shards.Load())

				test.end(b)
				pass(test.wait)
				assert.True(t, next.mayWrite())
				assert.False(t, b.mayWrite())
				assert.EqualValues(t, 3, next.shards.Load())
			})
		})
	}
}
