package hook

import (
	"fmt"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// logsPatience is how long after a run's end the executor keeps trying to read its logs.
const logsPatience = 30 * time.Second

// What keeps a run's record from being complete. Each begins its entry's RecordFailure.
const (
	recordNotWritten = "its HookRun cannot be written yet"
	logsNotRead      = "its logs cannot be read yet"
)

// record asks for a run's HookRun. The record of a result that is not stored yet never replaces one that says otherwise,
// because this planner's Release may be outdated.
func (p *planner) record(run protocol.Run) (Outcome, bool) {
	action := on(Record, run)
	action.Run, action.Entry = run.Reference(), run.DeepCopy()
	stored, found := p.storedRun(run)
	action.ResultIsStored = found && stored.Finished() && stored.State == run.State
	action.Detail = fmt.Sprint(run.State, run.CompletedAt != nil, action.ResultIsStored)
	if job := sight(run, p.Workloads).workload; job != nil {
		action.EndedPods = job.EndedPods
	}
	return p.try(action)
}

func (p *planner) storedRun(run protocol.Run) (protocol.Run, bool) {
	for stored := range protocol.Runs(p.Release) {
		if stored.Reference() == run.Reference() {
			return stored, true
		}
	}
	return protocol.Run{}, false
}

// completeRecord asks for the HookRun of a finished run, and returns true once that is all that it can be.
// Until then the entry says why not, which is what brings another try.
func (p *planner) completeRecord(run protocol.Run) bool {
	outcome, done := p.record(run)
	age := p.Now.Sub(run.CompletedAt.Time)
	switch {
	case !done:
		return false
	case outcome.Problem != "" && !outcome.Refused:
		noteRecordFailure(run, recordNotWritten, outcome.Problem)
	case outcome.LogsProblem != "" && age < logsPatience:
		noteRecordFailure(run, logsNotRead, outcome.LogsProblem)
	default:
		return true
	}
	p.lookAt(p.Now.Add(min(max(age/4, retryPause), slowestLook)))
	return false
}

// noteRecordFailure keeps the first error of each kind, so that one with a port or a time in it causes no write at each try.
func noteRecordFailure(run protocol.Run, kind, problem string) {
	if !strings.HasPrefix(run.RecordFailure, kind) {
		run.RecordFailure = text.ClipTo(text.Explain(kind, problem), text.MaxMessage/4)
	}
}
