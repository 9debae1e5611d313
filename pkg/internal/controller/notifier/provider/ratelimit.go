package provider

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	// maxDelay keeps one wrong header from stopping notifications for days.
	maxDelay = time.Hour
	// secondaryLimitDelay is how long GitHub asks clients to wait if a response does not say.
	secondaryLimitDelay = time.Minute
)

// retryDelay returns how long a response asks the client to wait, or 0.
func retryDelay(got response, now time.Time) time.Duration {
	if delay := upstream.RetryAfter(&http.Response{StatusCode: got.status, Header: got.header}, now); delay > 0 {
		return delay
	}
	if got.status != http.StatusForbidden && got.status != http.StatusTooManyRequests {
		return 0
	}
	// GitHub's headers have the prefix, and GitLab's do not. Both send them with every response, so the reset matters only if no
	// requests remain.
	header := func(name string) string { return cmp.Or(got.header.Get("X-"+name), got.header.Get(name)) }
	reset, err := strconv.ParseInt(header("RateLimit-Reset"), 10, 64)
	if err == nil && header("RateLimit-Remaining") == "0" {
		// The reset is in the time of the server, whose clock may differ from ours.
		if serverTime, err := http.ParseTime(got.header.Get("Date")); err == nil {
			now = serverTime
		}
		return min(max(time.Unix(reset, 0).Sub(now), time.Second), maxDelay)
	}
	if strings.Contains(got.body, "secondary rate limit") {
		return secondaryLimitDelay
	}
	return 0
}
