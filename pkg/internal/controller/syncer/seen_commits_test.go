package syncer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
)

func TestPollsOfAnEarlierCommitAreForgottenBeforeTheStatusIsWritten(t *testing.T) {
	poll := func(revision string, second int64) []renderer.Poll {
		return []renderer.Poll{{Ref: renderer.Ref{Name: "main"}, Revision: revision, StartedAt: time.Unix(second, 0)}}
	}
	for name, test := range map[string]struct {
		polls    []renderer.Poll
		wantKept bool
	}{
		"the render is pending":           {wantKept: true},
		"a later poll of the same commit": {polls: poll("broken", 2), wantKept: true},
		"another commit":                  {polls: poll("revert", 2)},
	} {
		r := &reconciler{syncer: &syncer{}, stored: &core.Release{}, ownPolls: test.polls}
		r.seen.Store(r.key, seenSources{polls: seenSources{}.updatedBy(poll("broken", 1))})
		r.forgetOutdatedPolls()
		assert.Equal(t, test.wantKept, r.seenBy(r.stored).polls != nil, name)
	}
}

func TestFirstDisagreement(t *testing.T) {
	// polled returns what is known after polls that have all found the same revision.
	polled := func(ref, revision string, seconds ...int64) []seenPoll {
		var seen seenSources
		for _, second := range seconds {
			seen.polls = seen.updatedBy([]renderer.Poll{{Ref: renderer.Ref{Name: ref}, Revision: revision, StartedAt: time.Unix(second, 0)}})
		}
		return seen.polls
	}
	ours := polled("main", "new", 10, 20)
	for name, test := range map[string]struct {
		ref      string
		theirs   []seenPoll
		rendered string
		want     bool
	}{
		"the same commit from an earlier poll": {ref: "main", theirs: polled("main", "new", 5)},
		"the same commit in the status":        {ref: "main", rendered: "new"},
		"another branch":                       {ref: "stable", theirs: polled("stable", "old", 5)},
		"HEAD turns out to be another branch":  {ref: "HEAD", theirs: polled("HEAD", "other", 15, 25)},
		"an earlier commit":                    {ref: "main", theirs: polled("main", "old", 5), rendered: "old", want: true},
		"a later commit":                       {ref: "main", theirs: polled("main", "revert", 21), rendered: "revert", want: true},
		"a later commit from a slow poll":      {ref: "main", theirs: polled("main", "revert", 19), rendered: "revert", want: true},
		"no poll yet":                          {ref: "main", rendered: "old", want: true},
		"HEAD may be at an earlier commit":     {ref: "HEAD", theirs: polled("HEAD", "old", 5), want: true},
		"HEAD may be at a later commit":        {ref: "HEAD", theirs: polled("HEAD", "revert", 21), want: true},
	} {
		_, _, found := firstDisagreement(ours, []renderer.Poll{{Ref: renderer.Ref{Name: test.ref}}}, test.theirs, test.rendered)
		assert.Equal(t, test.want, found, name)
	}
}
