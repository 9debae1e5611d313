// Package executor runs the hooks. Package hook decides; this package reads the world for it, and carries out its actions.
package executor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/executor/records"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

// podAccessEntries bounds the answers about Pods that are remembered.
const podAccessEntries = 1000

type executor struct {
	*framework.Manager
	releases  *framework.Releases
	revisions *revisionstore.Store
	records   *records.Keeper
	workloads *target.Watches[*hook.Workload]
	// claims knows whether each claim is being deleted. It is used only while a finished workload mounts one.
	claims    *target.Watches[bool]
	podAccess *cache.LRUExpireCache
	ifs       sync.Map // types.NamespacedName to *hook.IfCache
}

var workloadLens = target.Lens[*hook.Workload]{
	Selector: core.LabelHookPhase,
	Owner:    func(obj *unstructured.Unstructured) types.NamespacedName { return hook.ReleaseOf(obj) },
	Project:  hook.Observe,
}

var claimLens = target.Lens[bool]{
	Owner:   func(*unstructured.Unstructured) types.NamespacedName { return types.NamespacedName{} },
	Project: func(claim *unstructured.Unstructured) bool { return claim.GetDeletionTimestamp() != nil },
}

// Add adds the executor, and the keeper of its records, to a manager.
func Add(manager *framework.Manager) error {
	queue := &framework.Queue{}
	e := &executor{
		Manager:   manager,
		releases:  framework.NewReleases(manager, hook.FieldManager),
		revisions: revisionstore.New(manager.GetClient()),
		records:   records.NewKeeper(manager.GetClient()),
		workloads: target.NewWatches(workloadLens, queue.Add),
		claims:    target.NewWatches(claimLens, queue.Add),
		podAccess: cache.NewLRUExpireCache(podAccessEntries),
	}
	if err := manager.Add(e.records); err != nil {
		return err
	}
	// There is no filter on Releases: a write to the lifecycle changes the reconcile annotation, but not the generation.
	return builder.ControllerManagedBy(manager).
		Named("executor").
		For(&core.Release{}).
		Watches(&core.Cluster{}, framework.ReleasesWhere(manager.GetClient(), framework.GoesTo)).
		WatchesRawSource(queue).
		WithOptions(manager.ByTargetOptions()).
		Complete(manager.ByTarget(e, queue))
}

func (e *executor) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	release, err := e.releases.Get(ctx, request.NamespacedName)
	if err != nil {
		return framework.Finish(time.Time{}, err)
	}
	if release == nil {
		e.revisions.Forget(request.NamespacedName)
		e.workloads.Forget(request.NamespacedName)
		e.claims.Forget(request.NamespacedName)
		e.ifs.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	p := &pass{executor: e, ctx: ctx, key: request.NamespacedName, views: map[viewKey]*target.View[*hook.Workload]{}}
	var nextLook time.Time
	if err = p.gather(release); err == nil {
		nextLook, err = hook.Drive(release, p)
	}
	return framework.Finish(nextLook, err)
}

// pass is the world of one look at a Release.
type pass struct {
	*executor
	ctx         context.Context
	key         types.NamespacedName
	destination framework.Destination
	content     *revision.Content
	unavailable string
	views       map[viewKey]*target.View[*hook.Workload]
}

var _ hook.World = &pass{}

func (p *pass) gather(release *core.Release) (err error) {
	if p.destination, err = p.Destination(p.ctx, release); err != nil {
		return err
	}
	p.unavailable, p.content = p.destination.Missing, &revision.Content{}
	if !protocol.HasHooks(release, protocol.Phases...) {
		return nil
	}
	number := protocol.CurrentSync(release).Number
	if release.DeletionTimestamp != nil {
		number = protocol.DeployedSync(release).Number
	}
	content, err := p.revisions.Load(p.ctx, release, number, mayCreate(release))
	if apierrors.IsNotFound(err) {
		p.unavailable = fmt.Sprintf("the ReleaseRevision of sync %d is gone", number)
		return nil
	}
	p.content = content
	return err
}

// mayCreate is true if the pass may need the bodies in the revision: those of chart hooks, or of what a preSync hook needs.
// After a sync that takes a retry, since what a late hook needs has been applied.
func mayCreate(release *core.Release) bool {
	return !protocol.Reached(release, core.StageDone) || release.DeletionTimestamp != nil ||
		len(protocol.PendingHookActions(release)) > 0 || slices.ContainsFunc(protocol.CurrentRuns(release), func(run protocol.Run) bool {
		return run.Source == core.HookFromChart && (!run.Finished() || run.RetryAsked())
	})
}

// Store writes the status, and tells of what it changed.
func (p *pass) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	stored, err := p.releases.WriteStatus(p.ctx, release, status)
	if err == nil {
		p.Announce(stored, eventsBetween(release, stored)...)
	}
	return stored, err
}
