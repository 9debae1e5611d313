package syncer

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// Outboxes is what the syncer needs from the notifier. None of its methods waits for a receiver.
type Outboxes interface {
	// NeedsOutbox reports whether a Notifier selects the Release.
	NeedsOutbox(ctx context.Context, release client.Object) bool
	// Outbox returns the value of status.outbox that the next write starts from.
	Outbox(ctx context.Context, release *core.Release) string
	// Flush saves the outbox of a Release whose finalizer is about to be removed.
	Flush(ctx context.Context, release client.Object) error
}

// writeStatus also opens, shortens or removes the outbox, so that this upkeep needs no write of its own.
func (r *reconciler) writeStatus(ctx context.Context, status core.ReleaseStatus) (*core.Release, error) {
	before := *r.stored
	before.Status.Outbox = r.outboxes.Outbox(ctx, r.stored)
	return r.releases.WriteStatus(ctx, &before, status)
}

// updateOutbox writes the status of an idle Release when the first Notifier selects it, or the last one no longer does. The executor
// records its changes only in an outbox that is already open. updateOutbox also writes the status when a notification has become
// due. It returns requeueAt, or the time when the next notification is due if that is earlier.
func (r *reconciler) updateOutbox(ctx context.Context, requeueAt time.Time) (time.Time, error) {
	status, dueAt := r.stored.Status, notification.DueAt(r.stored)
	isDue := !dueAt.IsZero() && !time.Now().Before(dueAt)
	if isDue || status.ObservedGeneration == r.stored.Generation && (status.Outbox != "") != r.outboxes.NeedsOutbox(ctx, r.stored) {
		// The write causes another reconcile.
		_, err := r.writeStatus(ctx, status)
		return requeueAt, err
	}
	if requeueAt.IsZero() || !dueAt.IsZero() && dueAt.Before(requeueAt) {
		return dueAt, nil
	}
	return requeueAt, nil
}

// flushOutbox saves the last notifications of a Release whose finalizer is about to be removed.
func (r *reconciler) flushOutbox(ctx context.Context) error {
	// A deletion that has nothing to do ends without a write of the status, but it must still end the pending commit statuses.
	if notification.Record(r.stored, r.stored, time.Now()) != r.stored.Status.Outbox {
		stored, err := r.writeStatus(ctx, r.stored.Status)
		if err != nil {
			return err
		}
		r.stored = stored
	}
	if err := r.outboxes.Flush(ctx, r.stored); err != nil {
		return fmt.Errorf("saving the Release's last notifications: %w", err)
	}
	return nil
}
