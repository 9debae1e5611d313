// Package credential obtains short-lived credentials for sources and Clusters. It runs the administrator's credential plugins, and
// decides when a credential is renewed. Its errors never contain a credential, or the output of a plugin.
package credential

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/util/backoff"
)

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

var errExpired = errors.New("the new credentials have already expired; check the clocks of the issuer and of convoy's node")

// IssueFunc obtains a new credential, and returns the time at which the credential expires.
type IssueFunc[T any] func(context.Context) (T, time.Time, error)

// Cache keeps one credential, and renews it when half of its lifetime has passed. The other half is the time for which an outage
// of the issuer does no harm. The zero value is an empty cache. A Cache is safe for concurrent use.
type Cache[T comparable] struct {
	mutex sync.Mutex
	state state[T]
}

// Get returns the credential, and calls issue first if a renewal is due. It returns an error only if there is no valid credential.
func (c *Cache[T]) Get(ctx context.Context, issue IssueFunc[T]) (T, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !time.Now().Before(c.state.renewAt) {
		value, expiresAt, err := issue(ctx)
		// A caller that gives up says nothing about the issuer, and must not delay the next caller.
		if err != nil && errors.Is(ctx.Err(), context.Canceled) {
			return value, err
		}
		c.state.record(value, expiresAt, err, time.Now())
	}
	return c.state.current(time.Now())
}

// Reject records that a server has rejected a credential. It reports whether calling Get immediately can return a different one.
func (c *Cache[T]) Reject(value T) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.state.reject(value, time.Now())
}

// RenewAt returns the time from which Get calls the issuer again.
func (c *Cache[T]) RenewAt() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.state.renewAt
}

// state contains the decisions of a Cache. It has no clock.
type state[T comparable] struct {
	value     T
	expiresAt time.Time
	rejected  bool

	// attemptedAt and err are the time and the error of the last call of the issuer.
	attemptedAt time.Time
	err         error
	renewAt     time.Time
	// failures counts the failed renewals and the rejected credentials in a row.
	failures int
}

// record stores the result of a call of the issuer.
func (s *state[T]) record(value T, expiresAt time.Time, err error, now time.Time) {
	if err == nil && !expiresAt.After(now) {
		err = errExpired
	}
	if s.attemptedAt, s.err = now, err; err != nil {
		s.failures++
		s.renewAt = s.retryAt()
		return
	}
	if !s.rejected {
		s.failures = 0
	}
	s.value, s.expiresAt, s.rejected, s.renewAt = value, expiresAt, false, now.Add(expiresAt.Sub(now)/2)
}

func (s *state[T]) current(now time.Time) (T, error) {
	if s.err != nil && (s.rejected || !now.Before(s.expiresAt)) {
		var none T
		return none, s.err
	}
	return s.value, nil
}

// reject brings the renewal forward. It backs off, so that a server that rejects every credential cannot keep the issuer busy.
func (s *state[T]) reject(value T, now time.Time) bool {
	if value != s.value {
		return true
	}
	if !s.rejected {
		s.rejected = true
		s.failures++
		if retryAt := s.retryAt(); retryAt.Before(s.renewAt) {
			s.renewAt = retryAt
		}
	}
	return !now.Before(s.renewAt)
}

func (s *state[T]) retryAt() time.Time {
	return s.attemptedAt.Add(backoff.Delay(firstRetry, lastRetry, 2, s.failures))
}
