// Package guard detects when the API server's store (its data in etcd) has been lost, replaced or rolled back. Serving such a
// store is dangerous: the garbage collector would delete everything that the missing objects own, and hooks that have already run
// would run again.
//
// The guard compares two things. The marker is a key in etcd that contains the store's ID. The record is a Lease on the host
// cluster (the cluster that convoy is installed in) that contains the same ID and the store's latest revision. The marker is
// always written before the record, so a store can be behind its record only if it has lost writes.
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

const (
	// attemptTimeout limits one round of requests to etcd and to the host cluster.
	attemptTimeout = 20 * time.Second
	// pollInterval is the interval between the reads that detect whether someone else has changed the store or the record.
	pollInterval = time.Second
	// reminderInterval is the interval between the log messages of a server that is waiting for its store to be restored.
	reminderInterval = time.Minute
)

// Config specifies the store that a Guard checks, and the location of the store's record.
type Config struct {
	Etcd   *clientv3.Client
	Prefix string
	Host   kubernetes.Interface
	Record types.NamespacedName
	// Required makes Start fail if RBAC denies access to the record. If Required is false, the server logs a warning and serves
	// without the protection of the guard.
	Required bool
	// RestoreIDs are the IDs of the restores that an administrator has declared, with --restore-id or by restoring a snapshot.
	// They may include restores that were completed long ago.
	RestoreIDs []string
	// RaiseRevision raises etcd's revision to at least the given value.
	RaiseRevision func(ctx context.Context, revision int64) error
}

// Guard compares a store with its record on the host cluster, and keeps the record up to date.
type Guard struct {
	config  Config
	store   store
	records records
	host    types.UID

	// serving is the marker of the store that this process serves. It is nil until the store has been checked.
	serving atomic.Pointer[marker]
	// lastRecord is the record as this process last read or wrote it.
	lastRecord atomic.Pointer[record]
	// writes contains a value while the store has writes that the record does not include yet.
	writes chan struct{}
	// replaced receives ErrReplaced when the store is replaced.
	replaced chan error
}

// New returns a Guard. It sends no requests until Start is called.
func New(config Config) *Guard {
	return &Guard{
		config: config, store: store{config.Etcd, config.Prefix}, records: records{config.Host.CoordinationV1(), config.Record},
		writes: make(chan struct{}, 1), replaced: make(chan error, 1),
	}
}

// Outcome says what the server has to do before it serves.
type Outcome struct {
	// AwaitingRestoreErr is not nil if the store must not be served. The server then returns this error for every resource
	// request.
	AwaitingRestoreErr error
	// RestoreIDs are the restores after which every Release must be suspended. The server skips each restore whose receipt is
	// already in the store (see ReceiptPrefix).
	RestoreIDs []string
}

// Start checks the store against its record. If the store has been restored, Start begins a new epoch (see position) and raises
// etcd's revision.
func (g *Guard) Start(ctx context.Context) (Outcome, error) {
	system, err := g.config.Host.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return Outcome{}, fmt.Errorf("identifying the host cluster: %w", err)
	}
	g.host = system.UID

	var outcome Outcome
	err = retryOnConcurrentWrite(func() (err error) {
		outcome, err = g.start(ctx)
		return err
	})
	return outcome, err
}

func (g *Guard) start(ctx context.Context) (Outcome, error) {
	observed, err := g.observeAtStart(ctx)
	isUnrecordedAndFull := observed.record == nil && storeerror.IsFull(err)
	if isUnrecordedAndFull || apierrors.IsForbidden(err) && !g.config.Required {
		// Serve without the check. Run logs the cause and tries again. A full store must be served, because otherwise nobody
		// could delete objects to free space.
		g.NotifyWrite()
		state, err := g.store.read(ctx)
		return g.outcome(state.marker), err
	}
	if err != nil {
		return Outcome{}, err
	}

	switch action, reason := decide(observed); action {
	case reject:
		return Outcome{AwaitingRestoreErr: g.awaitingRestoreError(observed)}, nil
	case suspend:
		next := afterRestore(observed, time.Now().UTC().Format(time.RFC3339Nano))
		if observed.store, err = g.store.write(ctx, observed.store, next); err != nil {
			return Outcome{}, err
		}
		klog.InfoS("The store has been restored or replaced, so every Release will be suspended", "reason", reason, "store", next.ID, "restore", next.Restore)
	}
	if observed.store.marker.MinRevision > 0 {
		if observed.store, err = g.invalidateResourceVersions(ctx, observed.store); err != nil {
			return Outcome{}, err
		}
	}

	// Update the record, because the previous server may have been killed before it recorded its last writes.
	if err := g.advance(ctx, observed); errors.Is(err, errConcurrentWrite) {
		return Outcome{}, err
	} else if err != nil {
		if g.config.Required && (observed.record == nil || observed.record.storeID != observed.store.marker.ID) {
			return Outcome{}, err
		}
		g.NotifyWrite()
	}
	g.serving.Store(&observed.store.marker)
	return g.outcome(observed.store.marker), nil
}

func (g *Guard) outcome(current marker) Outcome {
	ids := slices.Clone(g.config.RestoreIDs)
	if current.Restore != "" {
		ids = append(ids, current.Restore)
	}
	return Outcome{RestoreIDs: ids}
}

func (g *Guard) observe(ctx context.Context) (observed observation, err error) {
	observed.host = g.host
	if observed.record, err = g.records.read(ctx); err != nil {
		return observed, err
	}
	observed.store, err = g.store.readOrInitialize(ctx, g.host)
	return observed, err
}

// observeAtStart is like observe, but also looks for a restore that an administrator has declared and that has not been handled
// yet.
func (g *Guard) observeAtStart(ctx context.Context) (observation, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	observed, err := g.observe(ctx)
	if err != nil {
		return observed, err
	}
	var pending []string
	for _, id := range g.config.RestoreIDs {
		if completed, err := g.store.hasReceipt(ctx, id); err != nil {
			return observed, err
		} else if !completed {
			pending = append(pending, id)
		}
	}
	if len(pending) > 0 && !slices.Contains(pending, observed.store.marker.Restore) {
		observed.declaredRestore = pending[0]
		observed.hasObjects, err = g.store.hasObjects(ctx)
	}
	return observed, err
}

// invalidateResourceVersions raises etcd's revision above every resourceVersion that clients may have from the previous store,
// and compacts the history so that they cannot resume a watch. Each client then lists again, and treats the result as newer than
// its cache.
func (g *Guard) invalidateResourceVersions(ctx context.Context, state storeState) (storeState, error) {
	if state.revision < state.marker.MinRevision {
		if err := g.config.RaiseRevision(ctx, state.marker.MinRevision); err != nil {
			return state, err
		}
	}
	if err := g.store.compact(ctx); err != nil {
		return state, err
	}
	done := state.marker
	done.MinRevision = 0
	return g.store.write(ctx, state, done)
}

func (g *Guard) awaitingRestoreError(observed observation) error {
	id := observed.store.marker.ID
	return storeerror.NewAwaitingRestore(fmt.Sprintf(
		"convoy serves no objects, because its store (ID %s) is new or is not the store that this cluster has been using (ID %s). "+
			"Serving it would make Kubernetes delete everything that the missing objects own. "+
			"Reconnect the original volume or etcd, or restore a backup with \"convoy-apiserver snapshot restore\" (see docs/backup.md). "+
			"To continue with this store and allow those deletions, run: kubectl --namespace %s annotate lease %s --overwrite %s=%s",
		id, observed.record.storeID, g.config.Record.Namespace, g.config.Record.Name, annotationAccept, id))
}

// WaitForChange is for a server that must not serve its store, and that returns currentErr to its clients. It returns true as
// soon as a restart would lead to a different decision or a different error message, and false if the context ends first.
func (g *Guard) WaitForChange(ctx context.Context, currentErr error) bool {
	var lastLogged time.Time
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		observed, err := g.observeAtStart(ctx)
		if time.Since(lastLogged) > reminderInterval && ctx.Err() == nil {
			klog.ErrorS(errors.Join(currentErr, err), "Waiting for an administrator to restore or accept the store")
			lastLogged = time.Now()
		}
		// If the read failed, the next poll tries again. The reminder above logs such errors.
		action, _ := decide(observed)
		return err == nil && (action != reject || g.awaitingRestoreError(observed).Error() != currentErr.Error()), nil
	}) == nil
}

func retryOnConcurrentWrite(attempt func() error) error {
	backoff := wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}
	return retry.OnError(backoff, func(err error) bool { return errors.Is(err, errConcurrentWrite) }, attempt)
}
