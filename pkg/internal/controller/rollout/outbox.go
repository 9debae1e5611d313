package rollout

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Outboxes is what the controller needs from the notifier. None of its methods waits for a receiver.
type Outboxes interface {
	// FleetOutbox returns status.outbox for a write that gives a Fleet a new status.
	FleetOutbox(ctx context.Context, stored *core.Fleet, status core.FleetStatus) string
	// Flush saves the outbox of a Fleet whose finalizer is about to be removed.
	Flush(ctx context.Context, obj client.Object) error
}
