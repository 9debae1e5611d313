package records

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	maxRunsPerHook = 10
	// orphanRetention is how long HookRuns are kept after their Release is deleted.
	orphanRetention = 30 * 24 * time.Hour
)

// retentionAction is what the cleanup does with a HookRun.
type retentionAction int

const (
	deleteRecord retentionAction = iota + 1
	dropLogs
	markOrphaned
)

type record = *metav1.PartialObjectMetadata

// retentionActions returns an action for each HookRun that must be deleted or changed. Each hook keeps its newest maxRunsPerHook
// HookRuns, with logs for only the latest run and the latest failed run.
func retentionActions(records []record, now time.Time, releaseExists func(record) bool) map[record]retentionAction {
	type hookKey struct{ release, phase, name string }
	byHook := map[hookKey][]record{}
	for _, record := range records {
		key := hookKey{record.Labels[core.LabelReleaseUID], record.Labels[core.LabelHookPhase], record.Labels[core.LabelHookName]}
		byHook[key] = append(byHook[key], record)
	}
	actions := map[record]retentionAction{}
	for _, runs := range byHook {
		slices.SortFunc(runs, func(a, b record) int {
			return cmp.Compare(b.Annotations[annotationOrder], a.Annotations[annotationOrder])
		})
		lastFailure := slices.IndexFunc(runs, func(run record) bool { return run.Annotations[annotationFailed] != "" })
		orphaned := !releaseExists(runs[0])
		for i, run := range runs {
			switch since, marked := orphanedAt(run); {
			case i >= maxRunsPerHook, orphaned && marked && now.Sub(since) > orphanRetention:
				actions[run] = deleteRecord
			case i > 0 && i != lastFailure && run.Annotations[annotationHasLogs] != "":
				actions[run] = dropLogs
			case orphaned && !marked:
				actions[run] = markOrphaned
			}
		}
	}
	return actions
}
