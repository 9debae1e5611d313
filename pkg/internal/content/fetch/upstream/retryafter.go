package upstream

import (
	"errors"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// maxPause limits Retry-After, so that one wrong header cannot stop a source for days.
const maxPause = time.Hour

// pauses remembers the hosts that have asked, with the header Retry-After, not to be sent requests for some time.
type pauses struct {
	mutex  sync.Mutex
	byHost map[string]pause
}

type pause struct {
	until  time.Time
	status StatusError
}

// check returns the error that started a host's pause, or nil if requests may be sent to the host.
func (p *pauses) check(host string, now time.Time) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if current := p.byHost[host]; now.Before(current.until) {
		return current.status
	}
	return nil
}

func (p *pauses) record(host string, response *http.Response, now time.Time) {
	delay := RetryAfter(response, now)
	if delay == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byHost == nil {
		p.byHost = map[string]pause{}
	}
	maps.DeleteFunc(p.byHost, func(_ string, old pause) bool { return old.until.Before(now) })
	if until := now.Add(delay); until.After(p.byHost[host].until) {
		p.byHost[host] = pause{until, StatusError(response.StatusCode)}
	}
}

func (p *pauses) end() (last time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, current := range p.byHost {
		if current.until.After(last) {
			last = current.until
		}
	}
	return last
}

// RetryAfter returns how long a response asks the client to wait, or 0. GitHub reports some of its rate limits with the status 403.
func RetryAfter(response *http.Response, now time.Time) time.Duration {
	if code := response.StatusCode; code != http.StatusTooManyRequests && code != http.StatusForbidden && code < http.StatusInternalServerError {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxPause)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is in the time of the server, whose clock may differ from ours.
	if serverTime, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		now = serverTime
	}
	return min(max(until.Sub(now), 0), maxPause)
}
