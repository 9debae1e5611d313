// Package executor is the controller that runs the hooks of Releases. Package hook makes the decisions. This package reads the
// state that those decisions need, and carries out the resulting actions.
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
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// podAccessCacheSize is the maximum number of cached permission checks. See mayPatchPods.
const podAccessCacheSize = 1000

type executor struct {
	*framework.Manager
	releases  *framework.Releases
	revisions *revisionstore.Store
	records   *records.Store
	workloads *target.Watches[*hook.Workload]
	// pvcs watches whether each PVC is terminating. It is used only while a finished workload mounts a PVC.
	pvcs      *target.Watches[bool]
	podAccess *cache.LRUExpireCache
	ifCaches  sync.Map // types.NamespacedName to *hook.IfCache
}

var workloadLens = target.WatchConfig[*hook.Workload]{
	Selector:  core.LabelHookPhase,
	Owner:     func(obj *unstructured.Unstructured) types.NamespacedName { return hook.ReleaseOf(obj) },
	Transform: hook.Observe,
}

var pvcLens = target.WatchConfig[bool]{
	Owner:     func(*unstructured.Unstructured) types.NamespacedName { return types.NamespacedName{} },
	Transform: func(pvc *unstructured.Unstructured) bool { return pvc.GetDeletionTimestamp() != nil },
}

// Add registers the executor with a manager, together with the background task that deletes old HookRuns.
func Add(manager *framework.Manager) error {
	queue := &framework.Queue{}
	ownWorkloads := workloadLens
	ownWorkloads.Ignores = func(release types.NamespacedName) bool {
		return release.Name != "" && !manager.Shard.Owns(release.Namespace)
	}
	e := &executor{
		Manager:   manager,
		releases:  framework.NewReleases(manager, hook.FieldManager),
		revisions: revisionstore.New(manager.GetClient()),
		records:   records.NewStore(manager.GetClient(), manager.Shard),
		workloads: target.NewWatches(ownWorkloads, manager.OnlyOwn(queue.Add)),
		pvcs:      target.NewWatches(pvcLens, queue.Add),
		podAccess: cache.NewLRUExpireCache(podAccessCacheSize),
	}
	if err := manager.Add(e.records); err != nil {
		return err
	}
	// Releases are not filtered by generation, because an edit of the lifecycle changes the reconcile annotation
	// but not the generation.
	return builder.ControllerManagedBy(manager).
		Named("executor").
		For(&core.Release{}).
		Watches(&core.Cluster{}, framework.EnqueueMatchingReleases(manager.GetClient(), framework.UsesCluster)).
		WatchesRawSource(queue).
		WithOptions(manager.PerClusterOptions()).
		Complete(manager.LimitPerCluster(e, queue))
}

func (e *executor) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// Get also finds the Releases of other shards, and two executors must never work on one Release.
	if !e.Shard.Owns(request.Namespace) {
		return reconcile.Result{}, nil
	}
	release, err := e.releases.Get(ctx, request.NamespacedName)
	if err != nil {
		return framework.ToResult(time.Time{}, err)
	}
	if release == nil {
		e.revisions.Forget(request.NamespacedName)
		e.workloads.Forget(request.NamespacedName)
		e.pvcs.Forget(request.NamespacedName)
		e.ifCaches.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	r := &reconciliation{
		executor: e, ctx: ctx, key: request.NamespacedName, views: map[viewKey]*target.View[*hook.Workload]{}, byAccount: map[core.RunAs]*reconciliation{},
	}
	var requeueAt time.Time
	if err = r.load(release); err == nil {
		requeueAt, err = hook.Reconcile(release, r)
	}
	return framework.ToResult(requeueAt, err)
}

// reconciliation contains the state of one reconcile of a Release.
type reconciliation struct {
	*executor
	ctx         context.Context
	key         types.NamespacedName
	destination framework.Destination
	content     *revision.Content
	unavailable string
	views       map[viewKey]*target.View[*hook.Workload]
	// byAccount contains the reconciliations that act as the account of a policy. See as.
	byAccount map[core.RunAs]*reconciliation
	// assessor is nil until a hook needs it.
	assessor     *health.Assessor
	healthBudget health.Budget
	// secrets finds the decrypted values of content.
	secrets *text.Secrets
}

var _ hook.Environment = &reconciliation{}

// load looks up the Release's target cluster and, if the Release has hooks, the stored content of its sync.
func (r *reconciliation) load(release *core.Release) (err error) {
	if r.destination, err = r.Scope().Destination(r.ctx, release); err != nil {
		return err
	}
	r.unavailable, r.content = r.destination.UnavailableReason, &revision.Content{}
	// The logs of a hook that has been removed may contain decrypted values too.
	if !protocol.HasHooks(release, protocol.Phases...) && !protocol.InvolvesTests(release) && !mayHaveValuesToHide(release) {
		return nil
	}
	number := protocol.CurrentSync(release).Number
	if release.DeletionTimestamp != nil {
		number = protocol.DeployedSync(release).Number
	}
	content, err := r.revisions.Load(r.ctx, release, number, hook.NeedsManifests(release))
	if apierrors.IsNotFound(err) {
		r.unavailable = fmt.Sprintf("the ReleaseRevision of sync %d no longer exists", number)
		if release.DeletionTimestamp == nil {
			r.unavailable += fmt.Sprintf("; to start a new sync, run: kubectl convoy release sync %s -n %s", release.Name, release.Namespace)
		}
		return nil
	}
	r.content, r.secrets = content, text.NewSecrets(revision.DecryptedIn(content))
	return err
}

// mayHaveValuesToHide reports whether a Release decrypts files, or reads the variables of postBuild from a Secret.
func mayHaveValuesToHide(release *core.Release) bool {
	return release.Spec.Decryption != nil ||
		slices.ContainsFunc(identity.SecretsOfRelease(release), func(key identity.SecretKey) bool { return key.Key == identity.VariablesKey })
}

// Store writes the status, and records Events for the changes.
func (r *reconciliation) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	stored, err := r.releases.WriteStatus(r.ctx, release, status)
	if err == nil {
		r.RecordEvents(stored, eventsBetween(release, stored)...)
	}
	return stored, err
}
