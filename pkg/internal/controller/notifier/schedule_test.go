package notifier

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

var now = time.Unix(1_000_000, 0)

func subject(i int) party { return party{UID: types.UID(fmt.Sprintf("%04d", i))} }

func backlogOf(i int, queuedAt time.Time) backlog {
	return backlog{subject(i), []extensions.QueuedNotification{{QueuedAt: metav1.NewTime(queuedAt)}}}
}

func backlogsOf(count int, queuedAt time.Time) (backlogs []backlog) {
	for i := range count {
		backlogs = append(backlogs, backlogOf(i, queuedAt))
	}
	return backlogs
}

func TestWhatIsSentNext(t *testing.T) {
	earlier := now.Add(-time.Minute)
	fails := func(times int, at time.Time) func(*pacing) {
		return func(p *pacing) {
			for range times {
				p.recordFailure(at, subject(0))
			}
		}
	}
	for name, test := range map[string]struct {
		backlogs  []backlog
		isChat    bool
		notBefore time.Time
		history   func(*pacing)
		want      schedule
	}{
		"the oldest notification goes first": {
			backlogs: []backlog{backlogOf(0, now), backlogOf(1, earlier)}, want: schedule{due: []backlog{backlogOf(1, earlier), backlogOf(0, now)}},
		},
		"Retry-After holds everything back": {backlogs: backlogsOf(2, now), notBefore: now.Add(time.Hour), want: schedule{wakeAt: now.Add(time.Hour)}},
		"a failure pauses all Releases":     {backlogs: backlogsOf(2, now), history: fails(1, now), want: schedule{wakeAt: now.Add(time.Second)}},
		"a Release that keeps failing holds the others back only briefly": {
			backlogs: backlogsOf(2, now), history: fails(100, now.Add(-maxPause)),
			want: schedule{due: []backlog{backlogOf(1, now)}, wakeAt: now.Add(maxBackoff - maxPause)},
		},
		"a Release that has failed goes last": {
			backlogs: backlogsOf(2, earlier), history: fails(1, earlier), want: schedule{due: []backlog{backlogOf(1, earlier), backlogOf(0, earlier)}},
		},
		"a few Releases are no storm":   {backlogs: backlogsOf(10, now), isChat: true, want: schedule{due: backlogsOf(10, now)}},
		"a webhook gets no digest":      {backlogs: backlogsOf(11, earlier), want: schedule{due: backlogsOf(11, earlier)}},
		"a storm is collected at first": {backlogs: backlogsOf(11, now), isChat: true, want: schedule{wakeAt: now.Add(digestDelay)}},
		"a storm becomes a digest":      {backlogs: backlogsOf(11, earlier), isChat: true, want: schedule{due: backlogsOf(11, earlier), isDigest: true}},
	} {
		p := newPacing()
		if test.history != nil {
			test.history(&p)
		}
		assert.Equal(t, test.want, p.plan(test.backlogs, test.isChat, test.notBefore, now), name)
	}
}

func TestAThousandFailuresBecomeAFewChatMessages(t *testing.T) {
	p, singles, digests, delivered := newPacing(), 0, 0, 0
	var waiting []backlog
	// One Release fails every 50 ms, and the receiver answers at once.
	for i := range 2000 {
		at := now.Add(time.Duration(i) * 50 * time.Millisecond)
		if i < 1000 {
			waiting = append(waiting, backlogOf(i, at))
		}
		next := p.plan(waiting, true, time.Time{}, at)
		if len(next.due) == 0 {
			continue
		}
		if next.isDigest {
			digests, p.lastDigestAt = digests+1, at
		} else {
			singles += len(next.due)
		}
		for _, sent := range next.due {
			p.recordSuccess(sent.subject, at)
		}
		delivered, waiting = delivered+len(next.due), nil
	}
	assert.Equal(t, []int{1000, 10, 3}, []int{delivered, singles, digests})
}
