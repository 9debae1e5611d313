package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// pass is one look at a Release.
type pass struct {
	*syncer
	state
	key types.NamespacedName
	// stored is the Release as it was read or last written.
	stored      *core.Release
	destination framework.Destination
	rules       health.Rules
	views       map[viewKey]view
	// bodies are the deployed objects in full, once drift has called for them.
	bodies []manifest.Object
	// confirmed is true once a write or an uncached read has shown that the stored Release was not a stale copy.
	confirmed bool
	// polledSince is the time of another Release's request for a poll that this reconcile has answered, if any.
	polledSince time.Time
	access      map[access]bool
	ruleBudget  health.Budget
}

// newPass gathers all but the live objects. It returns a pass even with an error.
func (s *syncer) newPass(ctx context.Context, stored *core.Release) (*pass, error) {
	p := &pass{syncer: s, key: client.ObjectKeyFromObject(stored), state: state{now: time.Now()}, views: map[viewKey]view{}, access: map[access]bool{}}
	p.adopt(stored)
	p.ledger = s.ledgerOf(stored)
	var err error
	if p.destination, err = s.Destination(ctx, stored); err != nil {
		return p, err
	}
	p.unavailable = p.destination.Missing
	if p.rules, err = s.selectedRules(ctx, stored); err != nil {
		return p, err
	}
	// The bodies are needed only to apply the objects, and to build the delete hooks.
	whole := stored.DeletionTimestamp != nil || !protocol.Reached(stored, core.StagePrune)
	number := protocol.CurrentSync(stored).Number
	if p.content, err = s.revisions.Load(ctx, stored, number, whole); apierrors.IsNotFound(err) {
		p.content, err = &revision.Content{}, nil
		p.unavailable = fmt.Sprintf("the ReleaseRevision of sync %d is gone, and the inventory with it; request a sync", number)
	}
	return p, err
}

func (p *pass) adopt(stored *core.Release) {
	release := *stored
	release.Status = *stored.Status.DeepCopy()
	p.stored, p.release = stored, &release
}

func (p *pass) run(ctx context.Context) error {
	if err := p.recoverDeletions(ctx); err != nil {
		return err
	}
	if p.release.DeletionTimestamp != nil {
		return p.delete(ctx)
	}
	if hold, err := p.takeRender(ctx); err != nil || hold {
		return err
	}
	err := p.sync(ctx)
	if cause := p.rollbackCause(); err == nil && cause != "" && p.hooksHaveEnded() {
		if err = p.rollBack(ctx, cause); err == nil {
			err = p.sync(ctx)
		}
		err = p.noteNotStored(err)
	}
	if err == nil {
		err = p.mindDrift(ctx)
	}
	if err == nil {
		err = p.keepComparison(ctx)
	}
	if err != nil {
		return err
	}
	if p.conclude(); p.mayLag(&p.stored.Status, p.ledger.storedAt.Add(progressPause)) {
		return nil
	}
	return p.write(ctx)
}

// sync takes the current sync as far as it can go without waiting.
func (p *pass) sync(ctx context.Context) error {
	for {
		p.observe(ctx)
		next := p.advance()
		if next.verb == wait {
			return nil
		}
		result, err := p.take(ctx, next)
		if err != nil {
			return err
		}
		if !p.record(next, result) {
			p.observe(ctx)
			p.judge()
			return nil
		}
	}
}

func (p *pass) delete(ctx context.Context) error {
	p.renderer.Forget(p.key)
	if err := p.findSpared(ctx); err != nil {
		return err
	}
	p.observe(ctx)
	next := p.advanceDeletion()
	if next.verb == checkOthers {
		if err := p.checkOthers(ctx, next.deletions); err != nil {
			return err
		}
		next = p.advanceDeletion()
	}
	if next.verb == remove {
		result, err := p.take(ctx, next)
		if err != nil {
			return err
		}
		p.recordDeletion(result)
	}
	abandons := next.verb != finalize && p.givesUp(p.giveUpAfter)
	if next.verb != finalize && !abandons {
		return p.store(ctx)
	}
	// Like a write of the status, this holds only if no hook has been added or started since the Release was read.
	err := framework.DropFinalizer(ctx, p.GetClient(), p.stored)
	p.releases.Doubt(p.stored)
	if err == nil && abandons {
		p.Announce(p.stored, framework.Event{
			Type: corev1.EventTypeWarning, Reason: "DeletionAbandoned",
			Message: fmt.Sprintf("Gave up on the Release's objects after %s: %s", p.giveUpAfter, p.trouble),
		})
	}
	return err
}

// take carries out a step. One that changes the cluster comes only after the status that it follows from is stored.
func (p *pass) take(ctx context.Context, next step) (result outcome, err error) {
	switch next.verb {
	case dryRun, checkOthers, remove:
		// The first two change nothing, and deleteObjects stores the objects that it deletes.
	case expire:
		// The Job's outcome has to be stored before the Job can expire.
		if err = p.store(ctx); err == nil {
			err = p.storeIntent(ctx)
		}
	default:
		err = p.storeIntent(ctx)
	}
	if err == nil {
		result, err = p.carryOut(ctx, next)
	}
	p.now = time.Now()
	// A step that was cut short by shutdown has not failed.
	return result, cmp.Or(ctx.Err(), err)
}

// storeIntent stores what the syncer is about to do. If that is stored already, as it is for a retry, it makes sure that
// the cached Release was not outdated: its sync may have been superseded, or the Release suspended or deleted.
func (p *pass) storeIntent(ctx context.Context) error {
	intent := func(status *core.ReleaseStatus) []any {
		return []any{status.LastAttempted, status.Deletion, status.PendingDeletions}
	}
	if !equality.Semantic.DeepEqual(intent(&p.stored.Status), intent(&p.release.Status)) {
		return p.store(ctx)
	}
	if p.confirmed {
		return nil
	}
	return p.confirm(ctx)
}

// confirm returns a conflict unless an uncached read shows the Release as this reconcile knows it.
func (p *pass) confirm(ctx context.Context) error {
	live, err := p.releases.Refresh(ctx, p.key)
	if err == nil && (live == nil || live.ResourceVersion != p.stored.ResourceVersion) {
		return apierrors.NewConflict(core.Resource("releases"), p.key.Name, errors.New("it has changed"))
	}
	p.confirmed = err == nil
	return err
}

// store derives the conditions, and writes the status.
func (p *pass) store(ctx context.Context) error {
	p.conclude()
	return p.write(ctx)
}

// write writes the status if it has changed, and then does what follows from the change.
func (p *pass) write(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.release.Status, p.stored.Status) {
		return nil
	}
	before := p.stored
	after, err := p.releases.WriteStatus(ctx, before, p.release.Status)
	if err != nil {
		return err
	}
	p.adopt(after)
	p.confirmed = true
	p.ledger.storedAt = time.Now()
	p.Announce(after, eventsBetween(before, after)...)
	return errors.Join(p.keepRevisions(ctx, before, after), p.dropAttachments(ctx, before, after))
}
