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

// history returns one HookRun with logs for each letter of outcomes, in consecutive syncs. S is a run that
// succeeded, and F a run that failed.
func history(hook, outcomes string) []record {
	var records []record
	for i, outcome := range outcomes {
		entry := &core.LifecycleHookStatus{Name: hook, Sync: int64(i + 1), Attempt: 1, State: core.HookSucceeded}
		if outcome == 'F' {
			entry.State = core.HookFailed
		}
		run := &core.HookRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(hook, i+1), Labels: map[string]string{core.LabelHookName: hook}}}
		fill(run, &core.Release{}, protocol.Run{Phase: core.PhasePreSync, LifecycleHookStatus: entry}, PodDetails{Logs: []byte("log")})
		records = append(records, &metav1.PartialObjectMetadata{ObjectMeta: run.ObjectMeta})
	}
	return records
}

func TestRetentionActions(t *testing.T) {
	now := time.Date(2026, time.March, 31, 12, 0, 0, 0, time.UTC)
	orphanedOn := func(day string) []record {
		records := history("a", "S")
		records[0].Annotations[annotationOrphanedAt] = day + "T00:00:00Z"
		return records
	}
	for name, test := range map[string]struct {
		records        []record
		releaseDeleted bool
		want           map[string]retentionAction
	}{
		"logs are kept only for the latest run and the latest failure": {
			records: history("a", "FSFSS"), want: map[string]retentionAction{"a1": dropLogs, "a2": dropLogs, "a4": dropLogs},
		},
		"each hook keeps the logs of its own latest run": {records: append(history("a", "S"), history("b", "FS")...), want: map[string]retentionAction{}},
		"the first of eleven runs is deleted, although 10 sorts before 2 as text": {
			records: history("a", "FSSSSSSSSFS"),
			want: map[string]retentionAction{
				"a1": deleteRecord, "a2": dropLogs, "a3": dropLogs, "a4": dropLogs, "a5": dropLogs, "a6": dropLogs, "a7": dropLogs, "a8": dropLogs, "a9": dropLogs,
			},
		},
		"the 30 days begin when the deletion is noticed": {records: history("a", "S"), releaseDeleted: true, want: map[string]retentionAction{"a1": markOrphaned}},
		"an orphaned HookRun is kept on its 30th day":    {records: orphanedOn("2026-03-02"), releaseDeleted: true, want: map[string]retentionAction{}},
		"an orphaned HookRun is deleted after 30 days":   {records: orphanedOn("2026-03-01"), releaseDeleted: true, want: map[string]retentionAction{"a1": deleteRecord}},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string]retentionAction{}
			for record, action := range retentionActions(test.records, now, func(record) bool { return !test.releaseDeleted }) {
				got[record.Name] = action
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestTailKeepsTheEndAndPutsEachHeadingOnItsOwnLine(t *testing.T) {
	var tail Tail
	tail.Add([]byte(strings.Repeat("x", logLimit)))
	tail.Heading("next")
	assert.Len(t, tail.Bytes(), logLimit)
	assert.True(t, strings.HasSuffix(string(tail.Bytes()), "x\n==> next <==\n"))
}
