package triggerevent

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

func positionOf(t *testing.T, kind, format string, args ...any) *Position {
	var payload GitHubPayload
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, format, args...), &payload))
	return payload.Position(kind)
}

func TestWhichEventsAreOutdated(t *testing.T) {
	pr := func(action string, second int, before, head string) *Position {
		return positionOf(t, KindPullRequest, `{"action": %q, "number": 1, "before": %q,
			"pull_request": {"updated_at": "2026-01-01T00:00:%02dZ", "head": {"sha": %q}}}`, action, before, second, head)
	}
	push := func(ref string, second int, before, after string) *Position {
		return positionOf(t, KindPush, `{"ref": %q, "before": %q, "after": %q, "created": %t, "deleted": %t, "repository": {"pushed_at": %d}}`,
			ref, before, after, before == "0", after == "0", second)
	}
	otherTemplate := pr("labeled", 1, "", "a")
	otherTemplate.ResourceTemplate = "other"
	type events = []*Position
	for name, test := range map[string]struct {
		events           events
		wantLastOutdated bool
	}{
		"a newer event is handled":                       {events{pr("opened", 1, "", "a"), pr("synchronize", 2, "a", "b")}, false},
		"an older commit is ignored":                     {events{pr("synchronize", 3, "b", "c"), pr("synchronize", 2, "a", "b")}, true},
		"an older commit does not revive":                {events{pr("closed", 3, "", "b"), pr("synchronize", 2, "a", "b")}, true},
		"an older close does not delete":                 {events{pr("reopened", 3, "", "a"), pr("closed", 2, "", "a")}, true},
		"the newest event can be sent again":             {events{pr("synchronize", 2, "a", "b"), pr("synchronize", 2, "a", "b")}, false},
		"a force push can go back":                       {events{pr("synchronize", 2, "a", "b"), pr("synchronize", 2, "b", "a")}, false},
		"within a second, the commits decide":            {events{pr("synchronize", 2, "b", "c"), pr("synchronize", 2, "a", "b")}, true},
		"a label does not hide the order of the commits": {events{pr("synchronize", 2, "a", "b"), pr("labeled", 2, "", "b"), pr("opened", 2, "", "a")}, true},
		"within a second, a close wins":                  {events{pr("closed", 2, "", "b"), pr("synchronize", 2, "a", "b")}, true},
		"within a second, a close can be undone":         {events{pr("closed", 2, "", "a"), pr("reopened", 2, "", "a")}, false},
		"each ResourceTemplate has its own order":        {events{pr("labeled", 2, "", "a"), otherTemplate}, false},
		"an older push is ignored":                       {events{push("x", 3, "b", "c"), push("x", 2, "a", "b")}, true},
		"an older push does not revive a branch":         {events{push("x", 3, "a", "0"), push("x", 2, "0", "a")}, true},
		"a deleted branch can be created again":          {events{push("x", 3, "a", "0"), push("x", 3, "0", "a")}, false},
		"a push of the next commit is never ignored":     {events{push("x", 3, "a", "b"), push("x", 2, "b", "c")}, false},
		"an older deletion does not delete a new branch": {events{push("x", 3, "0", "a"), push("x", 2, "a", "0")}, true},
		"an older push does not undo a force push":       {events{push("x", 3, "b", "a"), push("x", 2, "a", "b")}, true},
		"each branch has its own order":                  {events{push("x", 3, "b", "c"), push("y", 2, "a", "b")}, false},
	} {
		var latest []pullup.LatestEvent
		last := len(test.events) - 1
		for _, event := range test.events[:last] {
			latest = event.Record(latest)
		}
		assert.Equal(t, test.wantLastOutdated, test.events[last].Newer(latest) != nil, name)
	}
}

func TestAPayloadWithoutATimeHasNoPosition(t *testing.T) {
	assert.Nil(t, positionOf(t, KindPullRequest, `{"number": 1}`))
	assert.Nil(t, positionOf(t, KindPush, `{"repository": {"pushed_at": null}}`))
}

func TestOnlyTheMostRecentlyChangedEntriesAreKept(t *testing.T) {
	var latest []pullup.LatestEvent
	for n := range maxLatestEvents + 1 {
		for _, subject := range []string{fmt.Sprint(n), "busy"} {
			latest = (&Position{LatestEvent: pullup.LatestEvent{Subject: subject}}).Record(latest)
		}
	}
	require.Len(t, latest, maxLatestEvents)
	assert.Equal(t, []string{"2", "busy"}, []string{latest[0].Subject, latest[maxLatestEvents-1].Subject})
}
