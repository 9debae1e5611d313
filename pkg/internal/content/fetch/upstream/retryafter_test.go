package upstream

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	in := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for name, test := range map[string]struct {
		code        int
		value, date string
		want        time.Duration
	}{
		"the value can be in seconds":              {429, "90", "", 90 * time.Second},
		"the value can be a date":                  {503, in(time.Minute), "", time.Minute},
		"a date is relative to the server's clock": {403, in(3 * time.Minute), in(2 * time.Minute), time.Minute},
		"a date in the past is no pause":           {429, in(-time.Minute), "", 0},
		"a pause is at most one hour":              {429, "99999999999999999999", "", time.Hour},
		"an invalid value is ignored":              {429, "-1", "", 0},
		"a login challenge starts no pause":        {401, "90", "", 0},
		"a success starts no pause":                {200, "90", "", 0},
	} {
		response := &http.Response{StatusCode: test.code, Header: http.Header{"Retry-After": {test.value}, "Date": {test.date}}}
		assert.Equal(t, test.want, RetryAfter(response, now), name)
	}
}

func TestAPauseAppliesToOneHostUntilItEnds(t *testing.T) {
	var p pauses
	now := time.Now()
	for _, seconds := range []string{"60", "5"} {
		p.record("a", &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}}, now)
	}
	require.ErrorIs(t, p.check("a", now.Add(59*time.Second)), StatusError(http.StatusTooManyRequests))
	require.NoError(t, p.check("b", now))
	require.NoError(t, p.check("a", now.Add(time.Minute)))
	assert.Equal(t, now.Add(time.Minute), p.end())
}
