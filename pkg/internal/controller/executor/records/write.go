// Package records writes the HookRuns, and clears away those that are no longer wanted.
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

// Retention works from metadata alone, so that it never has to read logs.
const (
	// annotationOrder sorts the runs of a hook, as text.
	annotationOrder = "convoy.kumodo.io/run-order"
	// annotationFailed marks a run that failed, even if it was skipped afterwards.
	annotationFailed  = "convoy.kumodo.io/run-failed"
	annotationHasLogs = "convoy.kumodo.io/has-logs"
	// annotationOrphanedAt is when the Release was first seen to be gone.
	annotationOrphanedAt = "convoy.kumodo.io/orphaned-at"
)

// Evidence is what could be read of a run's Pod.
type Evidence struct {
	ExitCode *int32
	// Pods is how many Pods have started.
	Pods *int32
	Logs []byte
}

// errOtherResult leaves it to a later Write, once the result is stored, to say which of two results is the true one.
var errOtherResult = errors.New("the HookRun has another result")

// Write creates or updates the record of a run. An update keeps the evidence that can no longer be read.
// Unless the run's result is stored in the Release, it never changes the result of a finished record: the caller's Release
// may be outdated, and its workload long cleaned up.
func (k *Keeper) Write(ctx context.Context, release *core.Release, run protocol.Run, evidence Evidence, resultIsStored bool) error {
	labels, annotations := hook.Marks(release, run.Hook())
	record := &core.HookRun{ObjectMeta: metav1.ObjectMeta{
		Namespace:   release.Namespace,
		Name:        naming.Name(fmt.Sprintf("%s-%s-%s", release.Name, run.Phase, run.Name), hook.RunHash(release, run.Reference(), run.RenderRef)),
		Labels:      labels,
		Annotations: annotations,
	}}
	fill(record, release, run, evidence)
	if run.Sync > 1 || run.Attempt > 1 {
		defer k.trimSoon(release.Namespace)
	}
	err := k.client.Create(ctx, record)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	stored := &core.HookRun{}
	if err := k.client.Get(ctx, client.ObjectKeyFromObject(record), stored); err != nil {
		return err
	}
	if !mayUpdate(stored.Spec, run, resultIsStored) {
		return errOtherResult
	}
	fill(stored, release, run, evidence)
	return k.client.Update(ctx, stored)
}

// mayUpdate reports whether a record may be given a run's result.
func mayUpdate(record core.HookRunSpec, run protocol.Run, resultIsStored bool) bool {
	switch {
	case resultIsStored:
		return true
	case record.CompletedAt == nil:
		// The record was written ahead of a stop, and has no result yet.
		return true
	case run.State == core.HookSkipped && run.Request != nil && (record.State == core.HookFailed || record.State == core.HookTimedOut):
		// The request to skip this failed run is stored, so the skip cannot come from an outdated Release.
		return true
	default:
		return run.CompletedAt != nil && record.State == run.State && record.Message == run.Message
	}
}

func fill(record *core.HookRun, release *core.Release, run protocol.Run, evidence Evidence) {
	record.Spec = core.HookRunSpec{
		ReleaseName: release.Name, Run: run.Reference(), Source: run.Source, RenderRef: run.RenderRef,
		State: run.State, Message: run.Message, StartedAt: run.StartedAt, CompletedAt: run.CompletedAt, Request: run.Request,
		ExitCode: cmp.Or(evidence.ExitCode, record.Spec.ExitCode), Logs: record.Spec.Logs, Pods: record.Spec.Pods,
	}
	if evidence.Pods != nil {
		// Pods that were stopped are gone by the time of the final record.
		record.Spec.Pods = ptr.To(max(*evidence.Pods, ptr.Deref(record.Spec.Pods, 0)))
	}
	if len(evidence.Logs) > 0 {
		record.Spec.Logs = compress.Gzip(evidence.Logs)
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
