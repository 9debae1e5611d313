// Package guard notices when the API server's store has been lost, replaced or rolled back.
//
// The store holds a marker with its ID, and the host cluster holds a record of that ID and of how far the store has come.
// The marker is always written before the record, so a store can be behind its record only if it has lost writes.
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
	// attemptTimeout bounds one round of requests to etcd and to the host.
	attemptTimeout = 20 * time.Second
	// pollInterval spaces the reads by which a server notices that its store or the record has been changed by others.
	pollInterval = time.Second
	// reminderInterval spaces the log lines of a server that refuses to serve.
	reminderInterval = time.Minute
)

// Config says which store a Guard looks after, and where its record is.
type Config struct {
	Etcd   *clientv3.Client
	Prefix string
	Host   kubernetes.Interface
	Record types.NamespacedName
	// Required makes it an error if RBAC denies access to the record. Otherwise the server warns, and serves unguarded.
	Required bool
	// RestoreIDs name the restores that an administrator has declared, however long ago.
	RestoreIDs []string
	// RaiseRevision makes etcd's revision at least the given one.
	RaiseRevision func(ctx context.Context, revision int64) error
}

// Guard compares a store with the host cluster's record of it, and keeps that record current.
type Guard struct {
	config  Config
	store   store
	records records
	host    types.UID

	// serving is the marker of the store that this process has served. It is nil until the store has been checked.
	serving atomic.Pointer[marker]
	// lastRecord is the record as this process last read or wrote it.
	lastRecord atomic.Pointer[record]
	// writes holds a value while the store has writes that the record does not cover.
	writes chan struct{}
	// replaced delivers ErrReplaced once.
	replaced chan error
}

// New returns a Guard that has not looked at anything yet.
func New(config Config) *Guard {
	return &Guard{
		config: config, store: store{config.Etcd, config.Prefix}, records: records{config.Host.CoordinationV1(), config.Record},
		writes: make(chan struct{}, 1), replaced: make(chan error, 1),
	}
}

// Outcome says what the server has to do before it serves.
type Outcome struct {
	// Refusal, if it is not nil, is the answer to every request for objects.
	Refusal error
	// RestoreIDs are restores after which every Release must be suspended, unless the store has their receipts.
	RestoreIDs []string
}

// Start checks the store. If it has been restored, Start begins a new epoch and raises the revision.
func (g *Guard) Start(ctx context.Context) (Outcome, error) {
	system, err := g.config.Host.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return Outcome{}, fmt.Errorf("identifying the host cluster: %w", err)
	}
	g.host = system.UID

	var outcome Outcome
	err = retryRaces(func() (err error) {
		outcome, err = g.start(ctx)
		return err
	})
	return outcome, err
}

func (g *Guard) start(ctx context.Context) (Outcome, error) {
	seen, err := g.observeAtStart(ctx)
	isUnrecordedAndFull := seen.record == nil && storeerror.IsFull(err)
	if isUnrecordedAndFull || apierrors.IsForbidden(err) && !g.config.Required {
		// Run reports the cause, and tries again. A full store has to be served, or nothing could be deleted from it.
		g.NoteWrite()
		state, err := g.store.read(ctx)
		return g.outcome(state.marker), err
	}
	if err != nil {
		return Outcome{}, err
	}

	switch action, reason := decide(seen); action {
	case refuse:
		return Outcome{Refusal: g.refusal(seen)}, nil
	case suspend:
		next := afterRestore(seen, time.Now().UTC().Format(time.RFC3339Nano))
		if seen.store, err = g.store.write(ctx, seen.store, next); err != nil {
			return Outcome{}, err
		}
		klog.InfoS("The store has been restored or replaced, so every Release will be suspended", "reason", reason, "store", next.ID, "restore", next.Restore)
	}
	if seen.store.marker.MinRevision > 0 {
		if seen.store, err = g.outdateClients(ctx, seen.store); err != nil {
			return Outcome{}, err
		}
	}

	// The last server may have been killed before it recorded its last writes.
	if err := g.advance(ctx, seen); errors.Is(err, errRaced) {
		return Outcome{}, err
	} else if err != nil {
		if g.config.Required && (seen.record == nil || seen.record.storeID != seen.store.marker.ID) {
			return Outcome{}, err
		}
		g.NoteWrite()
	}
	g.serving.Store(&seen.store.marker)
	return g.outcome(seen.store.marker), nil
}

func (g *Guard) outcome(current marker) Outcome {
	ids := slices.Clone(g.config.RestoreIDs)
	if current.Restore != "" {
		ids = append(ids, current.Restore)
	}
	return Outcome{RestoreIDs: ids}
}

func (g *Guard) observe(ctx context.Context) (seen observation, err error) {
	seen.host = g.host
	if seen.record, err = g.records.read(ctx); err != nil {
		return seen, err
	}
	seen.store, err = g.store.readOrIdentify(ctx, g.host)
	return seen, err
}

// observeAtStart adds the restore that an administrator has declared, if there is a new one.
func (g *Guard) observeAtStart(ctx context.Context) (observation, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	seen, err := g.observe(ctx)
	if err != nil {
		return seen, err
	}
	var unsettled []string
	for _, id := range g.config.RestoreIDs {
		if settled, err := g.store.hasReceipt(ctx, id); err != nil {
			return seen, err
		} else if !settled {
			unsettled = append(unsettled, id)
		}
	}
	if len(unsettled) > 0 && !slices.Contains(unsettled, seen.store.marker.Restore) {
		seen.declaredRestore = unsettled[0]
		seen.hasObjects, err = g.store.hasObjects(ctx)
	}
	return seen, err
}

// outdateClients makes every resourceVersion that a client has from the lost store older than the store's own, and too old to
// watch from. Each client then lists again, and takes what it gets for newer than its cache.
func (g *Guard) outdateClients(ctx context.Context, state storeState) (storeState, error) {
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

func (g *Guard) refusal(seen observation) error {
	id := seen.store.marker.ID
	return storeerror.NewAwaitingRestore(fmt.Sprintf(
		"convoy serves no objects, because its store (%s) is new or is not the store that this cluster has been using (%s). "+
			"Serving it would make Kubernetes delete everything that the missing objects own. "+
			"Put the original volume or etcd back, or restore a backup with \"convoy-apiserver snapshot restore\" (see docs/backup.md). "+
			"To go on with this store and allow those deletions, run: kubectl --namespace %s annotate lease %s --overwrite %s=%s",
		id, seen.record.storeID, g.config.Record.Namespace, g.config.Record.Name, annotationAccept, id))
}

// AwaitChange is for a server that refuses to serve. It returns true once a new start would decide otherwise, or
// would have another message, and false if the context ends first.
func (g *Guard) AwaitChange(ctx context.Context, refusal error) bool {
	var reminded time.Time
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		seen, err := g.observeAtStart(ctx)
		if time.Since(reminded) > reminderInterval && ctx.Err() == nil {
			klog.ErrorS(errors.Join(refusal, err), "Waiting for an administrator to restore or accept the store")
			reminded = time.Now()
		}
		// An error has been logged, and the next poll tries again.
		action, _ := decide(seen)
		return err == nil && (action != refuse || g.refusal(seen).Error() != refusal.Error()), nil
	}) == nil
}

func retryRaces(attempt func() error) error {
	backoff := wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}
	return retry.OnError(backoff, func(err error) bool { return errors.Is(err, errRaced) }, attempt)
}
