package credential

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhenACredentialIsRenewed(t *testing.T) {
	// A step happens at a number of seconds after the start. It rejects a credential, if reject is set, and then calls Get. The
	// issuer returns the number of its call as the credential.
	type step struct {
		at         int
		reject     string
		issuerDown bool
		want       string
	}
	const down = "the issuer is down"
	for name, test := range map[string]struct {
		lifetime int
		steps    []step
	}{
		"a credential is kept for half of its lifetime": {600, []step{{want: "1"}, {at: 299, want: "1"}, {at: 300, want: "2"}, {at: 599, want: "2"}}},
		"an outage does no harm until the credential expires": {600, []step{
			{want: "1"}, {at: 300, issuerDown: true, want: "1"}, {at: 599, issuerDown: true, want: "1"}, {at: 600, want: down}, {at: 601, want: "4"},
		}},
		"failures back off": {600, []step{
			{issuerDown: true, want: down}, {at: 1, issuerDown: true, want: down}, {at: 2, want: down}, {at: 3, want: "3"},
		}},
		"a rejected credential is replaced immediately": {600, []step{{want: "1"}, {at: 10, reject: "1", want: "2"}}},
		"a late rejection keeps the newer credential":   {600, []step{{want: "1"}, {at: 10, reject: "1", want: "2"}, {at: 20, reject: "1", want: "2"}}},
		"rejections back off": {600, []step{
			{want: "1"}, {at: 1, reject: "1", want: "2"}, {at: 2, reject: "2", want: "2"}, {at: 3, want: "3"}, {at: 6, reject: "3", want: "3"}, {at: 7, want: "4"},
		}},
		"a rejected credential does not hide the issuer's error": {600, []step{{want: "1"}, {at: 10, reject: "1", issuerDown: true, want: down}}},
		"a credential that has already expired is an error":      {0, []step{{want: errExpired.Error()}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var cache Cache[string]
				start, calls := time.Now(), 0
				for _, step := range test.steps {
					time.Sleep(time.Until(start.Add(time.Duration(step.at) * time.Second)))
					if step.reject != "" {
						cache.Reject(step.reject)
					}
					got, err := cache.Get(t.Context(), func(context.Context) (string, time.Time, error) {
						if calls++; step.issuerDown {
							return "", time.Time{}, errors.New(down)
						}
						return strconv.Itoa(calls), time.Now().Add(time.Duration(test.lifetime) * time.Second), nil
					})
					if err != nil {
						got = err.Error()
					}
					assert.Equal(t, step.want, got, "after %d s", step.at)
				}
			})
		})
	}
}

func TestACallerThatGivesUpDoesNotDelayTheNextCaller(t *testing.T) {
	var cache Cache[string]
	issue := func(ctx context.Context) (string, time.Time, error) {
		return "token", time.Now().Add(time.Hour), ctx.Err()
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := cache.Get(cancelled, issue)
	require.ErrorIs(t, err, context.Canceled)

	token, err := cache.Get(t.Context(), issue)
	require.NoError(t, err)
	assert.Equal(t, "token", token)
}
