// Package records writes a HookRun as the record of each finished run of a hook, and deletes old HookRuns.
package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// These annotations let the cleanup work from metadata alone, so that it never has to download logs.
const (
	// annotationOrder contains the sync and attempt numbers, padded with zeros so that the runs of a hook can be sorted as text.
	annotationOrder = "convoy.kumodo.io/run-order"
	// annotationFailed marks a run that failed, even if it was skipped afterwards.
	annotationFailed  = "convoy.kumodo.io/run-failed"
	annotationHasLogs = "convoy.kumodo.io/has-logs"
	// annotationOrphanedAt is the time when the cleanup first noticed that the Release no longer exists.
	annotationOrphanedAt = "convoy.kumodo.io/orphaned-at"
)

// PodDetails is the information that could be read from a run's Pods. A field is nil if its value is unknown.
type PodDetails struct {
	ExitCode *int32
	// Pods is how many Pods have started.
	Pods *int32
	Logs []byte
}

// errResultConflict means that the HookRun was not changed because it contains a different result. A later Write settles the
// conflict, after the correct result is stored in the Release.
var errResultConflict = errors.New("the HookRun already contains a different result")

// Write creates or updates the HookRun of a run. An update keeps the Pod details that can no longer be read.
//
// Write does not change the result of a finished HookRun unless the new result is already stored in the Release. The caller's
// copy of the Release may be stale, in which case a workload that was cleaned up long ago would look like a failure.
func (s *Store) Write(ctx context.Context, release *core.Release, run protocol.Run, details PodDetails, resultIsStored bool) error {
	labels, annotations := hook.LabelsAndAnnotations(release, run.Hook())
	record := &core.HookRun{ObjectMeta: metav1.ObjectMeta{
		Namespace:   cmp.Or(run.Account().Namespace, release.Namespace),
		Name:        naming.Name(fmt.Sprintf("%s-%s-%s", release.Name, run.Phase, run.Name), hook.RunHash(release, run.Reference(), run.RenderRef)),
		Labels:      labels,
		Annotations: annotations,
	}}
	fill(record, release, run, details)
	if run.Sync > 1 || run.Attempt > 1 {
		defer s.queueCleanup(record.Namespace)
	}
	err := s.client.Create(ctx, record)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	stored := &core.HookRun{}
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(record), stored); err != nil {
		return err
	}
	if !mayUpdate(stored.Spec, run, resultIsStored) {
		return errResultConflict
	}
	fill(stored, release, run, details)
	return s.client.Update(ctx, stored)
}

// mayUpdate reports whether the run's result may be written to an existing HookRun.
func mayUpdate(record core.HookRunSpec, run protocol.Run, resultIsStored bool) bool {
	switch {
	case resultIsStored:
		return true
	case record.CompletedAt == nil:
		// The HookRun was written to save the logs before the run was stopped, and has no final result yet.
		return true
	case run.State == core.HookSkipped && run.Request != nil && (record.State == core.HookFailed || record.State == core.HookTimedOut):
		// The request to skip this failed run is stored in the Release, so the skip cannot be caused by a stale
		// copy of the Release.
		return true
	default:
		return run.CompletedAt != nil && record.State == run.State && record.Message == run.Message
	}
}

func fill(record *core.HookRun, release *core.Release, run protocol.Run, details PodDetails) {
	record.Spec = core.HookRunSpec{
		ReleaseName: release.Name, Run: run.Reference(), Source: run.Source, RenderRef: run.RenderRef,
		State: run.State, Message: run.Message, StartedAt: run.StartedAt, CompletedAt: run.CompletedAt, Request: run.Request,
		ExitCode: cmp.Or(details.ExitCode, record.Spec.ExitCode), Logs: record.Spec.Logs, Pods: record.Spec.Pods, Decisions: run.Decisions,
	}
	if details.Pods != nil {
		// Never lower the count, because Pods that were stopped no longer exist when the final HookRun is written.
		record.Spec.Pods = ptr.To(max(*details.Pods, ptr.Deref(record.Spec.Pods, 0)))
	}
	if len(details.Logs) > 0 {
		record.Spec.Logs = compress.Gzip(details.Logs)
		metav1.SetMetaDataAnnotation(&record.ObjectMeta, annotationHasLogs, "true")
	}
	if run.Failed() {
		metav1.SetMetaDataAnnotation(&record.ObjectMeta, annotationFailed, "true")
	}
	metav1.SetMetaDataAnnotation(&record.ObjectMeta, annotationOrder, fmt.Sprintf("%010d.%06d", run.Sync, run.Attempt))
}

func orphanedAt(record *metav1.PartialObjectMetadata) (time.Time, bool) {
	since, err := time.Parse(time.RFC3339, record.Annotations[annotationOrphanedAt])
	return since, err == nil
}
