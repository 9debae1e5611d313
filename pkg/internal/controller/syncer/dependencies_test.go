package syncer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
)

func TestFirstUnseen(t *testing.T) {
	poll := func(ref, revision string, second int64) []renderer.Poll {
		return []renderer.Poll{{Ref: renderer.Ref{Name: ref}, Revision: revision, StartedAt: time.Unix(second, 0)}}
	}
	ours := poll("main", "new", 10)
	for name, test := range map[string]struct {
		ref      string
		theirs   []renderer.Poll
		rendered string
		isBehind bool
	}{
		"the same commit from an earlier poll": {ref: "main", theirs: poll("main", "new", 5)},
		"a later poll":                         {ref: "main", theirs: poll("main", "newer", 11)},
		"the same commit in the status":        {ref: "main", rendered: "new"},
		"another branch":                       {ref: "stable", theirs: poll("stable", "old", 5)},
		"an earlier commit":                    {ref: "main", theirs: poll("main", "old", 5), rendered: "old", isBehind: true},
		"no poll yet":                          {ref: "main", rendered: "old", isBehind: true},
		"HEAD may be the same branch":          {ref: "HEAD", theirs: poll("HEAD", "old", 5), isBehind: true},
	} {
		_, isBehind := firstUnseen(ours, poll(test.ref, "", 0), test.theirs, test.rendered)
		assert.Equal(t, test.isBehind, isBehind, name)
	}
}
