// Package records writes the HookRuns, and clears away those that are no longer wanted.
package records

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/compress"
	"github.com/convoy-release/convoy/pkg/internal/hook"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/naming"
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
	Logs     []byte
}

// Write creates or updates the record of a run. An update keeps the evidence that can no longer be read.
func (k *Keeper) Write(ctx context.Context, release *core.Release, run lifecycle.Run, evidence Evidence) error {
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
	fill(stored, release, run, evidence)
	stored.ResourceVersion = ""
	return k.client.Update(ctx, stored)
}

func fill(record *core.HookRun, release *core.Release, run lifecycle.Run, evidence Evidence) {
	record.Spec = core.HookRunSpec{
		ReleaseName: release.Name, Run: run.Reference(), Source: run.Source, RenderRef: run.RenderRef,
		State: run.State, Message: run.Message, StartedAt: run.StartedAt, CompletedAt: run.CompletedAt, Request: run.Request,
		ExitCode: cmp.Or(evidence.ExitCode, record.Spec.ExitCode), Logs: record.Spec.Logs,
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
