// Package syncer brings each Release's stored render to its cluster, judges its health, deletes it, and derives its conditions.
//
// The decisions are methods of state, and do no I/O. A pass gathers a state, and carries out the steps that it asks for.
package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

// Config is what the syncer is made of.
type Config struct {
	renderer.Config
	// GiveUpAfter is how long a deletion waits for a cluster that cannot be reached.
	GiveUpAfter time.Duration
}

type syncer struct {
	*framework.Manager
	giveUpAfter  time.Duration
	releases     *framework.Releases
	revisions    *revisionstore.Store
	renderer     *renderer.Renderer
	watches      *target.Watches[*apply.Live]
	outlines     *outlines
	reservations *reservations
	polls        *pollRequests
	large        largeObjects
	ledgers      sync.Map // types.NamespacedName to *ledger
}

// Add adds the syncer, and the renderer that feeds it, to a manager.
func Add(manager *framework.Manager, config Config) error {
	queue := &framework.Queue{}
	revisions := revisionstore.New(manager.GetClient())
	renders, err := renderer.Add(manager, config.Config, revisions, queue.Add)
	if err != nil {
		return err
	}
	s := &syncer{
		Manager:      manager,
		giveUpAfter:  config.GiveUpAfter,
		releases:     framework.NewReleases(manager, protocol.SyncerManager),
		revisions:    revisions,
		renderer:     renders,
		watches:      target.NewWatches(apply.Lens, queue.Add),
		outlines:     &outlines{store: revisions},
		reservations: newReservations(),
		polls:        &pollRequests{requeue: queue.Add, byRelease: map[types.NamespacedName]pollRequest{}},
	}
	selectsRules := framework.ReleasesWhere(manager.GetClient(), func(release *core.Release, _ client.Object) bool {
		return release.Spec.HealthAssessment.GlobalRuleSetSelector != nil || release.Spec.HealthAssessment.LocalRuleSetSelector != nil
	})
	return builder.ControllerManagedBy(manager).
		Named("syncer").
		For(&core.Release{}).
		Watches(&core.Cluster{}, framework.ReleasesWhere(manager.GetClient(), framework.GoesTo)).
		Watches(&extensions.HealthRuleSet{}, selectsRules).
		Watches(&extensions.GlobalHealthRuleSet{}, selectsRules).
		WatchesRawSource(queue).
		WithOptions(manager.ByTargetOptions()).
		Complete(manager.ByTarget(s, queue))
}

func (s *syncer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	release, err := s.releases.Get(ctx, request.NamespacedName)
	if err != nil {
		return framework.Finish(time.Time{}, err)
	}
	if release == nil || release.DeletionTimestamp != nil && !slices.Contains(release.Finalizers, core.Finalizer) {
		s.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	pass, err := s.newPass(ctx, release)
	if err == nil {
		err = pass.run(ctx)
	}
	if err == nil {
		s.polls.answer(pass.stored, pass.polledSince)
	}
	return framework.Finish(pass.nextLook, err)
}

func (s *syncer) forget(release types.NamespacedName) {
	s.renderer.Forget(release)
	s.revisions.Forget(release)
	s.ledgers.Delete(release)
	s.watches.Forget(release)
	s.outlines.forget(release)
	s.reservations.drop(release)
	s.polls.forget(release)
}
