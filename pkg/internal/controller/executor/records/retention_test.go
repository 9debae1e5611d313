package records

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// history returns a hook's records, one for each sync: S succeeded, F failed. All have logs.
func history(hook, outcomes string) []record {
	var records []record
	for i, outcome := range outcomes {
		entry := &core.LifecycleHookStatus{Name: hook, Sync: int64(i + 1), Attempt: 1, State: core.HookSucceeded}
		if outcome == 'F' {
			entry.State = core.HookFailed
		}
		run := &core.HookRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(hook, i+1), Labels: map[string]string{core.LabelHookName: hook}}}
		fill(run, &core.Release{}, protocol.Run{Phase: core.PhasePreSync, LifecycleHookStatus: entry}, Evidence{Logs: []byte("log")})
		records = append(records, &metav1.PartialObjectMetadata{ObjectMeta: run.ObjectMeta})
	}
	return records
}

func TestFates(t *testing.T) {
	now := time.Date(2026, time.March, 31, 12, 0, 0, 0, time.UTC)
	orphanedOn := func(day string) []record {
		records := history("a", "S")
		records[0].Annotations[annotationOrphanedAt] = day + "T00:00:00Z"
		return records
	}
	for name, test := range map[string]struct {
		records     []record
		releaseGone bool
		want        map[string]fate
	}{
		"logs stay with the latest run and the latest failure": {
			records: history("a", "FSFSS"), want: map[string]fate{"a1": dropLogs, "a2": dropLogs, "a4": dropLogs},
		},
		"each hook has a latest run of its own": {records: append(history("a", "S"), history("b", "FS")...), want: map[string]fate{}},
		"the eleventh run pushes out the first, although 10 sorts before 2 as text": {
			records: history("a", "FSSSSSSSSFS"),
			want: map[string]fate{
				"a1": erase, "a2": dropLogs, "a3": dropLogs, "a4": dropLogs, "a5": dropLogs, "a6": dropLogs, "a7": dropLogs, "a8": dropLogs, "a9": dropLogs,
			},
		},
		"the 30 days begin when the Release is found gone": {records: history("a", "S"), releaseGone: true, want: map[string]fate{"a1": markOrphaned}},
		"a record stays through its 30th day":              {records: orphanedOn("2026-03-02"), releaseGone: true, want: map[string]fate{}},
		"and goes after it":                                {records: orphanedOn("2026-03-01"), releaseGone: true, want: map[string]fate{"a1": erase}},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string]fate{}
			for record, fate := range fates(test.records, now, func(record) bool { return !test.releaseGone }) {
				got[record.Name] = fate
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestATailKeepsTheEndAndEachHeadingOnItsOwnLine(t *testing.T) {
	var tail Tail
	tail.Add([]byte(strings.Repeat("x", logLimit)))
	tail.Heading("next")
	assert.Len(t, tail.Bytes(), logLimit)
	assert.True(t, strings.HasSuffix(string(tail.Bytes()), "x\n==> next <==\n"))
}
