// Package syncer is the controller that applies each Release's render to its cluster, repairs drift, and deletes the Release's objects.
//
// The decisions are made in package syncplan. This package gathers their input from the caches, and carries out their steps.
package syncer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// Config configures the syncer.
type Config struct {
	renderer.Config
	// GiveUpAfter is how long a deletion waits for a cluster that cannot be reached.
	GiveUpAfter time.Duration
	Outboxes    Outboxes
	// SharePolls is called with the syncer's Poller, to add the controllers that poll the same sources.
	SharePolls func(*framework.Manager, *source.Poller) error
}

type syncer struct {
	*framework.Manager
	giveUpAfter  time.Duration
	outboxes     Outboxes
	releases     *framework.Releases
	revisions    *revisionstore.Store
	renderer     *renderer.Renderer
	watches      *target.Watches[*apply.Live]
	storage      *health.Storage
	causes       *workload.Tracker
	outlines     *outlines
	reservations *reservations
	polls        *pollRequests
	followers    *followers
	allShards    *framework.AllShards
	// applying is nil if there is only one shard.
	applying   *framework.ApplyingReleases
	shardPolls *shardPolls
	large      largeObjects
	seen       sync.Map // types.NamespacedName to seenSources
	memories   sync.Map // types.NamespacedName to *releaseMemory
}

// Add adds the syncer, and the renderer that it gets its renders from, to a manager.
func Add(manager *framework.Manager, config Config) error {
	queue := &framework.Queue{}
	revisions := revisionstore.New(manager.GetClient())
	renders, err := renderer.Add(manager, config.Config, revisions, queue.Add)
	if err != nil {
		return err
	}
	if err := config.SharePolls(manager, renders.Poller()); err != nil {
		return err
	}
	for name, index := range map[string]client.IndexerFunc{dependsOnIndex: indexDependsOn, hasReservedIndex: indexHasReserved} {
		if err := manager.GetFieldIndexer().IndexField(context.Background(), &core.Release{}, name, index); err != nil {
			return err
		}
	}
	s := &syncer{
		Manager:      manager,
		giveUpAfter:  config.GiveUpAfter,
		outboxes:     config.Outboxes,
		releases:     framework.NewReleases(manager, protocol.SyncerManager),
		revisions:    revisions,
		renderer:     renders,
		watches:      target.NewWatches(watchConfig(manager.Shard), manager.OnlyOwn(queue.Add)),
		storage:      health.NewStorage(queue.Add),
		causes:       workload.NewTracker(queue.Add),
		outlines:     &outlines{store: revisions},
		reservations: newReservations(),
		polls:        &pollRequests{requeue: queue.Add, byRelease: map[types.NamespacedName]pollRequest{}},
		followers:    &followers{requeue: queue.Add, byRelease: map[types.NamespacedName]sets.Set[types.NamespacedName]{}},
		shardPolls:   &shardPolls{requeue: queue.Add, byRelease: map[types.NamespacedName]*shardPoll{}},
	}
	s.allShards = framework.NewAllShards(manager, s.prepareAllShards)
	manager.OnStop(s.causes.Stop)
	if manager.Shard.HasOthers() {
		s.applying = framework.NewApplyingReleases(manager)
		if err := errors.Join(manager.Add(s.applying), manager.Add(ctrlmanager.RunnableFunc(s.maintainOtherShards))); err != nil {
			return err
		}
	}
	selectsRules := framework.EnqueueMatchingReleases(manager.GetClient(), func(release *core.Release, _ client.Object) bool {
		return release.Spec.HealthAssessment.GlobalRuleSetSelector != nil || release.Spec.HealthAssessment.LocalRuleSetSelector != nil
	})
	allReleases := framework.EnqueueMatchingReleases(manager.GetClient(), func(*core.Release, client.Object) bool { return true })
	return builder.ControllerManagedBy(manager).
		Named("syncer").
		For(&core.Release{}).
		Watches(&core.Release{}, s.followers.eventHandler()).
		Watches(&core.Cluster{}, framework.EnqueueMatchingReleases(manager.GetClient(), framework.UsesCluster)).
		Watches(&extensions.HealthRuleSet{}, selectsRules).
		Watches(&extensions.GlobalHealthRuleSet{}, selectsRules).
		Watches(&extensions.ReleasePolicy{}, allReleases, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&extensions.Notifier{}, allReleases, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&extensions.GlobalNotifier{}, allReleases, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(namespaceMetadata(), enqueueReleasesOfNamespace(manager.GetClient()), builder.WithPredicates(labelsUpdated)).
		WatchesRawSource(queue).
		WithOptions(manager.PerClusterOptions()).
		Complete(manager.LimitPerCluster(s, queue))
}

func (s *syncer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !s.Shard.Owns(request.Namespace) {
		return framework.ToResult(time.Time{}, s.sendPollRequest(ctx, request.NamespacedName))
	}
	release, err := s.releases.Get(ctx, request.NamespacedName)
	if err != nil {
		return framework.ToResult(time.Time{}, err)
	}
	if release == nil || release.DeletionTimestamp != nil && !slices.Contains(release.Finalizers, core.Finalizer) {
		s.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	r := s.newReconciler(release)
	r.notePollRequest()
	if err := r.gather(ctx); err != nil {
		return framework.ToResult(time.Time{}, err)
	}
	r.forgetOutdatedPolls()
	decision, err := syncplan.Reconcile(ctx, r.Input, r)
	r.memory.driftChecks = decision.DriftChecks
	if !awaitsExecutor(r.stored) {
		s.renderer.EndTurn(r.key)
	}
	if err == nil {
		s.polls.answer(r.stored, r.polledSince)
		r.recordPolls()
		err = r.answerPollRequest(ctx)
	}
	if err == nil && decision.Step.Verb != syncplan.RemoveFinalizer {
		decision.RequeueAt, err = r.updateOutbox(ctx, decision.RequeueAt)
	}
	return framework.ToResult(decision.RequeueAt, err)
}

// awaitsExecutor reports whether the executor has not yet looked at the phase that the syncer has opened.
func awaitsExecutor(release *core.Release) bool {
	open, verdict := release.Status.HookPhase, protocol.Verdict(release)
	return open != nil && (verdict == nil || verdict.Phase != open.Phase)
}

func (s *syncer) forget(release types.NamespacedName) {
	s.renderer.Forget(release)
	s.revisions.Forget(release)
	s.memories.Delete(release)
	s.seen.Delete(release)
	s.watches.Forget(release)
	s.storage.Forget(release)
	s.causes.Retain(release, nil)
	s.outlines.forget(release)
	s.reservations.drop(release)
	s.polls.forget(release)
	s.followers.forget(release)
}
