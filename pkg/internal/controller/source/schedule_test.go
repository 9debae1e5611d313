package source

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestWhenAFailedPollIsRetried(t *testing.T) {
	start := time.Now()
	down, denied := poll{err: upstream.ErrClosed}, poll{err: upstream.StatusError(401)}
	limited := func(pause time.Duration) poll { return poll{err: upstream.StatusError(429), retryAt: start.Add(pause)} }
	unsent, rotated := poll{err: assert.AnError, unsent: true}, poll{err: denied.err, remote: upstream.Remote{Token: "new"}}
	for name, test := range map[string]struct {
		src         sourceInfo
		polls       []poll
		wantSeconds []float64
	}{
		"the delay doubles up to five minutes":       {polls: []poll{down, down, down, down, down, down, down}, wantSeconds: []float64{10, 20, 40, 80, 160, 300, 300}},
		"a success resets the delay":                 {polls: []poll{down, down, {}, down}, wantSeconds: []float64{10, 20, 60, 10}},
		"new credentials reset the delay":            {polls: []poll{denied, denied, rotated}, wantSeconds: []float64{30, 60, 30}},
		"a rejected SSH key is a rejection":          {polls: []poll{{err: upstream.ErrSSHKey}}, wantSeconds: []float64{30}},
		"Retry-After can exceed the maximum":         {polls: []poll{limited(time.Hour)}, wantSeconds: []float64{3600}},
		"a short Retry-After still backs off":        {polls: []poll{limited(time.Second), limited(time.Second)}, wantSeconds: []float64{10, 20}},
		"an earlier Retry-After has no effect":       {polls: []poll{limited(-time.Second)}, wantSeconds: []float64{30}},
		"a poll without a request does not back off": {polls: []poll{unsent, unsent}, wantSeconds: []float64{10, 10}},
		"a short interval does not apply to a rejection": {
			src: sourceInfo{interval: &metav1.Duration{Duration: time.Second}}, polls: []poll{down, down, rotated}, wantSeconds: []float64{1, 2, 30},
		},
		"minSyncInterval applies to a retry": {
			src: sourceInfo{minSyncInterval: &metav1.Duration{Duration: time.Hour}}, polls: []poll{down}, wantSeconds: []float64{3600},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.src.object = newObject(upstream.GitRepository)
			s := newSchedule()
			var got []float64
			for _, next := range test.polls {
				next.startedAt = start
				s.finish(&next)
				got = append(got, s.nextPoll(test.src).Sub(start).Seconds())
			}
			assert.Equal(t, test.wantSeconds, got)
		})
	}
}

func TestWhenAReleaseUsesAFailedPoll(t *testing.T) {
	start := time.Now()
	for name, test := range map[string]struct {
		err   error
		fresh Freshness
		want  bool
	}{
		"a recent rejection is reused":  {upstream.StatusError(401), Freshness{Since: start.Add(time.Second)}, true},
		"an older rejection is not":     {upstream.StatusError(401), Freshness{Since: start.Add(11 * time.Second)}, false},
		"a sync request polls again":    {upstream.StatusError(401), Freshness{Since: start.Add(time.Second), Manual: true}, false},
		"other failures are not reused": {upstream.ErrClosed, Freshness{Since: start.Add(time.Second)}, false},
	} {
		s := newSchedule()
		s.finish(&poll{err: test.err, startedAt: start})
		assert.Equal(t, test.want, s.useLastPoll(infoOf(newObject(upstream.GitRepository)), types.NamespacedName{}, upstream.Selector{}, test.fresh), name)
	}
}
