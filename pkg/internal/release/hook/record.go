package hook

import (
	"fmt"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// logsRetryPeriod is how long after the end of a run the executor keeps trying to read its logs.
const logsRetryPeriod = 30 * time.Second

// These are the prefixes of an entry's RecordFailure. setRecordFailure compares them with the stored value.
const (
	recordNotWritten = "its HookRun cannot be written yet"
	logsNotRead      = "its logs cannot be read yet"
)

// record requests a write of the run's HookRun. The planner's copy of the Release may be stale, so a result that is not stored in
// the status yet never overwrites a different result in the HookRun.
func (p *planner) record(run protocol.Run) (Outcome, bool) {
	action := actionOn(Record, run)
	action.Run, action.Entry = run.Reference(), run.DeepCopy()
	stored, found := p.storedRun(run)
	action.ResultIsStored = found && stored.Finished() && stored.State == run.State
	action.Detail = fmt.Sprint(run.State, run.CompletedAt != nil, action.ResultIsStored)
	if job := observeRun(run, p.Workloads).workload; job != nil {
		action.FinishedPods = job.FinishedPods
	}
	return p.requestAction(action)
}

func (p *planner) storedRun(run protocol.Run) (protocol.Run, bool) {
	for stored := range protocol.Runs(p.Release) {
		if stored.Reference() == run.Reference() {
			return stored, true
		}
	}
	return protocol.Run{}, false
}

// completeRecord requests a write of the HookRun of a finished run. It returns true when the HookRun is complete,
// or when retrying would not make it more complete. After a failure it sets the entry's RecordFailure, which makes
// a later reconcile try again.
func (p *planner) completeRecord(run protocol.Run) bool {
	outcome, done := p.record(run)
	age := p.Now.Sub(run.CompletedAt.Time)
	switch {
	case !done:
		return false
	case outcome.Error != "" && !outcome.Permanent:
		setRecordFailure(run, recordNotWritten, outcome.Error)
	case outcome.LogsError != "" && age < logsRetryPeriod:
		setRecordFailure(run, logsNotRead, outcome.LogsError)
	default:
		return true
	}
	p.scheduleRequeue(p.Now.Add(min(max(age/4, retryInterval), maxRequeueInterval)))
	return false
}

// setRecordFailure sets RecordFailure unless it already has the same prefix. Keeping the first error avoids a status write on
// every retry when the error contains something that varies, such as a port or a time.
func setRecordFailure(run protocol.Run, prefix, cause string) {
	if !strings.HasPrefix(run.RecordFailure, prefix) {
		run.RecordFailure = text.TruncateTo(text.WithDetail(prefix, cause), text.MaxMessage/4)
	}
}
