package lease

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// These tests run in a synctest bubble, where time.Sleep moves a fake clock and takes no time.

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
)

var ours = resourcelock.LeaderElectionRecord{HolderIdentity: "us"}

// cluster is a fake of both the Lease and the API server.
type cluster struct {
	resourcelock.Interface
	record   resourcelock.LeaderElectionRecord
	leaseErr error
	// renewalDelay delays the response to a renewal. connectDelay delays reading the body of a request.
	renewalDelay, connectDelay time.Duration
}

func (*cluster) Identity() string { return ours.HolderIdentity }

func (c *cluster) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &c.record, nil, c.leaseErr
}

func (c *cluster) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	c.record = record
	time.Sleep(c.renewalDelay)
	return c.leaseErr
}

func (c *cluster) RoundTrip(request *http.Request) (*http.Response, error) {
	time.Sleep(c.connectDelay)
	_, err := io.ReadAll(request.Body)
	return &http.Response{Body: http.NoBody}, err
}

// send sends a request through the guard. It returns context.DeadlineExceeded if the guard blocks the request.
func send(t *testing.T, lock *Lock, server *cluster, method string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var body io.Reader = strings.NewReader("{}")
	if method == http.MethodGet {
		body = http.NoBody
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://cluster.invalid", body)
	require.NoError(t, err)
	response, err := lock.Guard(server).RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestAWriteIsSentOnlyWhileTheLeaseIsCertainlyHeld(t *testing.T) {
	type step = func(context.Context, *Lock, *cluster)
	renew := func(ctx context.Context, lock *Lock, _ *cluster) { _ = lock.Update(ctx, ours) }
	read := func(ctx context.Context, lock *Lock, _ *cluster) { _, _, _ = lock.Get(ctx) }
	release := func(ctx context.Context, lock *Lock, _ *cluster) {
		_ = lock.Update(ctx, resourcelock.LeaderElectionRecord{})
	}
	wait := func(duration time.Duration) step {
		return func(context.Context, *Lock, *cluster) { time.Sleep(duration) }
	}
	set := func(state cluster) step {
		return func(_ context.Context, _ *Lock, server *cluster) { *server = state }
	}
	theirs := cluster{record: resourcelock.LeaderElectionRecord{HolderIdentity: "them"}}
	deleted := cluster{leaseErr: apierrors.NewNotFound(coordinationv1.Resource("leases"), "convoy")}
	blocked := context.DeadlineExceeded

	for name, test := range map[string]struct {
		steps []step
		want  error
	}{
		"a standby":                                   {[]step{set(theirs), read}, blocked},
		"a standby that has taken over":               {[]step{set(theirs), read, renew}, nil},
		"a leader just before its deadline":           {[]step{renew, wait(renewDeadline - time.Millisecond)}, nil},
		"a leader that was frozen":                    {[]step{renew, wait(renewDeadline)}, blocked},
		"a frozen leader that nobody replaced":        {[]step{renew, wait(time.Hour), read, renew}, nil},
		"a leader whose renewal failed":               {[]step{renew, wait(renewDeadline), set(cluster{leaseErr: errors.New("timeout")}), renew}, blocked},
		"a leader frozen before a renewal's response": {[]step{set(cluster{renewalDelay: renewDeadline}), renew}, blocked},
		"a leader frozen while it opens a socket":     {[]step{set(cluster{connectDelay: renewDeadline}), renew}, blocked},
		"a leader that has released the Lease":        {[]step{renew, release}, blocked},
		"a leader that has seen its successor":        {[]step{renew, set(theirs), read}, ErrLost},
		"a leader whose Lease was deleted":            {[]step{renew, set(deleted), read}, ErrLost},
		"a former leader that finds the Lease empty":  {[]step{renew, set(theirs), read, set(cluster{}), renew}, ErrLost},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &cluster{}
				lock := NewLock(server, leaseDuration, renewDeadline)
				for _, step := range test.steps {
					step(t.Context(), lock, server)
				}
				for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
					require.ErrorIs(t, send(t, lock, server, method), test.want, method)
				}
				require.NoError(t, send(t, lock, server, http.MethodGet))
			})
		})
	}
}

func TestAWriteWaitsForALateRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &cluster{}
		lock := NewLock(server, leaseDuration, renewDeadline)
		time.AfterFunc(time.Second, func() { assert.NoError(t, lock.Update(t.Context(), ours)) })
		require.NoError(t, send(t, lock, server, http.MethodPut))
	})
}

func TestStartReturnsOnceAnotherProcessHoldsTheLease(t *testing.T) {
	server := &cluster{}
	lock := NewLock(server, leaseDuration, renewDeadline)
	require.NoError(t, lock.Update(t.Context(), ours))
	server.record.HolderIdentity = "them"
	_, _, err := lock.Get(t.Context())
	require.NoError(t, err)
	require.True(t, lock.isLost())
}
