package records

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	keptRuns = 10
	// afterlife is how long records outlive their Release.
	afterlife = 30 * 24 * time.Hour
)

// fate is what is to be done with a record.
type fate int

const (
	erase fate = iota + 1
	dropLogs
	markOrphaned
)

type record = *metav1.PartialObjectMetadata

// fates decides about each record that is not to stay as it is.
func fates(records []record, now time.Time, releaseExists func(record) bool) map[record]fate {
	type hookKey struct{ release, phase, name string }
	byHook := map[hookKey][]record{}
	for _, record := range records {
		key := hookKey{record.Labels[core.LabelReleaseUID], record.Labels[core.LabelHookPhase], record.Labels[core.LabelHookName]}
		byHook[key] = append(byHook[key], record)
	}
	decided := map[record]fate{}
	for _, runs := range byHook {
		slices.SortFunc(runs, func(a, b record) int {
			return cmp.Compare(b.Annotations[annotationOrder], a.Annotations[annotationOrder])
		})
		lastFailure := slices.IndexFunc(runs, func(run record) bool { return run.Annotations[annotationFailed] != "" })
		orphaned := !releaseExists(runs[0])
		for i, run := range runs {
			switch since, marked := orphanedAt(run); {
			case i >= keptRuns, orphaned && marked && now.Sub(since) > afterlife:
				decided[run] = erase
			case i > 0 && i != lastFailure && run.Annotations[annotationHasLogs] != "":
				decided[run] = dropLogs
			case orphaned && !marked:
				decided[run] = markOrphaned
			}
		}
	}
	return decided
}
