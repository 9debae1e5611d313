package process

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	pollInterval = 50 * time.Millisecond
	checkTimeout = 10 * time.Second
	// awaitTimeout is long, because tests start several sandboxes at once on small machines.
	awaitTimeout = 3 * time.Minute
)

// Await calls check until it succeeds. After a timeout, the returned error includes the last error from check.
func Await(ctx context.Context, what string, check func(context.Context) error) error {
	deadline := time.Now().Add(awaitTimeout)
	for {
		checkCtx, cancel := context.WithTimeout(ctx, checkTimeout)
		err := check(checkCtx)
		cancel()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("timed out waiting for %s after %s", what, awaitTimeout), err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
