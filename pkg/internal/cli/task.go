package cli

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	watchtools "k8s.io/client-go/tools/watch"
)

// firstTaskPoll is short, because a small tree is ready after a few milliseconds. The delay then doubles up to pollInterval.
const firstTaskPoll = 20 * time.Millisecond

// awaitTask repeats a request that the controller manager answers, until post reports that it has the result. what names that
// result for the error after a timeout.
func awaitTask(ctx context.Context, what string, timeout time.Duration, post func(context.Context) (answered bool, err error)) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	waitingFor := "the API server has not responded"
	for delay := firstTaskPoll; ctx.Err() == nil; delay = min(2*delay, pollInterval) {
		switch answered, err := post(ctx); {
		case answered:
			return nil
		case err == nil:
			waitingFor = "convoy's controller manager has not answered; check that it is running, or raise --timeout"
		case apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err):
			waitingFor = err.Error()
		case ctx.Err() == nil:
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
	return fmt.Errorf("timed out waiting for %s: %s", what, waitingFor)
}
