package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// reconciler does the I/O of one reconcile of one Release.
type reconciler struct {
	*syncer
	// Input is that of the step in progress. Its Release has the status that has been decided so far.
	syncplan.Input

	key types.NamespacedName
	// stored is the Release as it was read or last written.
	stored      *core.Release
	memory      *releaseMemory
	destination framework.Destination
	assessor    health.Assessor
	views       map[viewKey]view
	permissions map[permission]bool
	// allScope and allScopeErr are the result of scopeOfAll.
	allScope    framework.Scope
	allScopeErr error
	// owners contains the Releases of other shards that this reconcile has read. See owningRelease.
	owners sync.Map // apply.Ownership to *core.Release
	// deployedObjects are the objects of Input.Deployed with their bodies, once a drift check or a repair has needed them.
	deployedObjects []manifest.Object
	// polledSince is the time of another Release's request for a poll that this reconcile has answered, if any.
	polledSince time.Time
	// ownPolls are the polls that Input.Render is based on. They are nil if there is no such render.
	ownPolls  []renderer.Poll
	decrypted decryptedValues
}

var _ syncplan.World = &reconciler{}

func (s *syncer) newReconciler(stored *core.Release) *reconciler {
	memory := s.memoryOf(stored)
	return &reconciler{
		syncer: s,
		Input: syncplan.Input{
			Release: stored, StoredAt: memory.storedAt, DriftChecks: memory.driftChecks, LastComparison: memory.comparison.id, GiveUpAfter: s.giveUpAfter,
			HasOtherShards: s.Shard.HasOthers(),
		},
		key: client.ObjectKeyFromObject(stored), stored: stored, memory: memory, views: map[viewKey]view{}, permissions: map[permission]bool{},
	}
}

func (r *reconciler) Time() time.Time {
	return time.Now()
}

func (r *reconciler) Do(ctx context.Context, input syncplan.Input, step syncplan.Step) (outcome syncplan.Outcome, err error) {
	r.Input = input
	switch step.Verb {
	case syncplan.StoreNextSync:
		outcome, err = r.storeNextSync(ctx, *step.Rendered, step.IsRollback, nil)
	case syncplan.RefreshNextSync:
		outcome, err = r.refreshNextSync(ctx)
	case syncplan.StoreRollback:
		outcome, err = r.storeRollback(ctx)
	case syncplan.RemoveFinalizer:
		err = r.removeFinalizer(ctx, step.Cause)
	case syncplan.DryRun:
		outcome.Failures = r.dryRun(ctx, step)
	case syncplan.Reserve:
		outcome.Failures, err = r.reserveAcrossShards(ctx)
	case syncplan.DryRunRequest:
		outcome.DryRun, err = r.dryRunRequest(ctx, *step.Rendered, step.Overrides)
	case syncplan.CheckOtherReleases:
		outcome.Others, err = r.checkOtherReleases(ctx, step.Deletions)
	case syncplan.CheckDeletions:
		outcome = r.forEachDeletion(ctx, step.Deletions, r.wasDeleted)
	case syncplan.CheckDrift:
		outcome, err = r.checkDrift(ctx, step)
	case syncplan.StoreComparison:
		outcome, err = r.storeComparison(ctx, step.Comparison)
	case syncplan.CreateNamespace:
		outcome.Failures = r.createNamespace(ctx)
	case syncplan.Apply:
		outcome = r.apply(ctx, step)
	case syncplan.Repair:
		outcome, err = r.repair(ctx, step)
	case syncplan.Delete:
		outcome = r.forEachDeletion(ctx, step.Deletions, r.deleteObject)
	case syncplan.RestoreJobTTL:
		outcome.Failures = r.restoreJobTTLs(ctx, step.Jobs)
	default:
		err = fmt.Errorf("the syncer cannot carry out the step %q", step.Verb)
	}
	redactOutcome(&outcome, r.secrets())
	// If the program is shutting down, the step was interrupted, and its failures must not be recorded.
	return outcome, cmp.Or(ctx.Err(), err)
}

// Store writes the status. Then it records the Events for the change, and deletes the revisions that are no longer needed.
func (r *reconciler) Store(ctx context.Context, input syncplan.Input) (*core.Release, error) {
	before := r.stored
	after, err := r.writeStatus(ctx, input.Release.Status)
	if err != nil {
		return nil, err
	}
	r.Input, r.stored, r.memory.storedAt = input, after, time.Now()
	r.RecordEvents(after, eventsBetween(before, after)...)
	return after, errors.Join(r.cleanUpRevisions(ctx, before, after), r.cleanUpAttachments(ctx, before, after))
}

func (r *reconciler) Confirm(ctx context.Context) error {
	live, err := r.releases.Refresh(ctx, r.key)
	if err == nil && (live == nil || live.ResourceVersion != r.stored.ResourceVersion) {
		return apierrors.NewConflict(core.Resource("releases"), r.key.Name, errors.New("the Release has changed since it was read"))
	}
	return err
}

// removeFinalizer lets the Release be deleted. If the syncer is giving up on the Release's objects, unreachable says why.
func (r *reconciler) removeFinalizer(ctx context.Context, unreachable string) error {
	if err := r.flushOutbox(ctx); err != nil {
		return err
	}
	// Like a write of the status, this fails if the Release has changed, for example because a hook was added or started.
	err := framework.RemoveFinalizer(ctx, r.GetClient(), r.stored)
	r.releases.Invalidate(r.stored)
	if err == nil && unreachable != "" {
		r.RecordEvents(r.stored, framework.Event{
			Type: corev1.EventTypeWarning, Reason: "DeletionAbandoned",
			Message: fmt.Sprintf("Gave up deleting the Release's objects after %s, so they may still be on the cluster: %s", r.giveUpAfter, unreachable),
		})
	}
	return err
}
