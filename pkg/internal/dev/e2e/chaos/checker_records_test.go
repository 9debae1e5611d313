package chaos

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// keptRecords is the number of HookRuns that convoy guarantees to keep for each hook.
const keptRecords = 10

// checkRecords checks every version of each HookRun, so a wrong result is a violation even if it was corrected later.
func (k *checker) checkRecords() {
	last, wrong := map[runID]record{}, sets.New[runID]()
	for _, record := range k.reported.records {
		if record.removedFromStore {
			k.checkRecordDeletion(record, last)
			continue
		}
		last[record.runID] = record
		// Before convoy stops a run, it saves the logs in a HookRun that has no completedAt and no result yet.
		if record.spec.CompletedAt == nil || wrong.Has(record.runID) {
			continue
		}
		if k.requested.hook(record.release, record.HookReference).kind == core.HookApproval {
			k.checkApprovalRecord(record)
			continue
		}
		r := k.runOf(record.runID)
		if problem := k.disagreement(record, r); problem != "" {
			wrong.Insert(record.runID)
			k.violation(wrongRecord, record.release, "the HookRun of %v says %s (%q), but %s: %s",
				record.RunReference, record.spec.State, record.spec.Message, problem, r)
		}
	}
	for _, r := range k.runs {
		report := k.reported.runs[r.uid]
		spec := last[report.runID].spec
		endedByItself := spec.State == core.HookSucceeded || spec.State == core.HookFailed
		switch {
		case !r.ended || report.withdrawn || wrong.Has(report.runID):
		case spec.CompletedAt == nil:
			k.violation(missingRecord, r.release, "%s has no HookRun with a result", r)
		case endedByItself && spec.ExitCode == nil && len(r.exitCodes()) > 0:
			k.violation(wrongRecord, r.release, "the HookRun of %s is missing the exit code %v", r, r.exitCodes())
		}
	}
}

// checkRecordDeletion allows only the user to delete one of the newest HookRuns of a hook.
func (k *checker) checkRecordDeletion(deleted record, records map[runID]record) {
	if requestedAt := k.releases[deleted.release].leftoversDeletedAfter; requestedAt > 0 && requestedAt < deleted.at {
		return
	}
	if newer := countNewer(records, deleted.runID); newer < keptRecords {
		k.violation(missingRecord, deleted.release, "the HookRun of %v was deleted with only %d newer ones", deleted.RunReference, newer)
	}
}

func countNewer(records map[runID]record, than runID) (count int) {
	for id := range records {
		isNewer := id.Sync > than.Sync || id.Sync == than.Sync && id.Attempt > than.Attempt
		if id.release == than.release && id.HookReference == than.HookReference && isNewer {
			count++
		}
	}
	return count
}

func (r *run) exitCodes() (codes []int32) {
	if r == nil {
		return nil
	}
	for _, pod := range r.startedPods {
		if pod.exitCode != nil {
			codes = append(codes, *pod.exitCode)
		}
	}
	return codes
}

// disagreement describes how a HookRun contradicts what happened in the cluster, or returns "". r is nil if no workload was
// allowed to start.
func (k *checker) disagreement(record record, r *run) string {
	spec, codes := record.spec, r.exitCodes()
	if spec.ExitCode != nil && !slices.Contains(codes, *spec.ExitCode) {
		return fmt.Sprintf("the HookRun has the exit code %d, and the Pod has %v", *spec.ExitCode, codes)
	}
	switch spec.State {
	case core.HookSucceeded:
		if !slices.Contains(codes, 0) {
			return "no Pod succeeded"
		}
	case core.HookFailed:
		if slices.Contains(codes, 0) {
			return "the Pod succeeded"
		}
	case core.HookTimedOut:
		timeout := k.requested.hook(record.release, record.HookReference).timeout
		if timeout == 0 || spec.StartedAt == nil || spec.CompletedAt.Sub(spec.StartedAt.Time) < timeout {
			return "no timeout had passed"
		}
		// This uses the result of the workload, not of the Pod, because no Job completes while kube-controller-manager is down.
		if r != nil && r.result == succeeded && r.resultAt.Before(spec.StartedAt.Add(timeout)) {
			return "the workload succeeded in time"
		}
	case core.HookSkipped:
		if r == nil {
			return "no skip was requested"
		}
		if _, wasRequested := k.requested.skipped[r.uid]; !wasRequested {
			return "no skip was requested"
		}
	default:
		return "that state is not a final result"
	}
	return ""
}
