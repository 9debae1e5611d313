package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// ReceiptPrefix is the key prefix of receipts. A receipt is a key in etcd that records that all Releases have been suspended
// after a restore, so that later starts do not suspend them again.
const ReceiptPrefix = "/restores"

// ReceiptKey returns the key of a restore's receipt, without the store's prefix.
func ReceiptKey(restoreID string) string {
	return path.Join(ReceiptPrefix, naming.Hash(restoreID))
}

// errConcurrentWrite means that another replica wrote first, so the caller must read and decide again.
var errConcurrentWrite = errors.New("another API server wrote at the same time")

// marker is the value of the etcd key that identifies a store. It is never encrypted, so that it stays readable when an
// encryption key is removed.
type marker struct {
	ID    string `json:"id"`
	Epoch int64  `json:"epoch"`
	// Host identifies the host cluster by the UID of its kube-system namespace.
	Host types.UID `json:"host"`
	// Origin identifies the oldest Cluster that the store contained when it was given its ID. A copy of the store from before
	// that time has no ID, but can be recognized because it contains the same Cluster.
	Origin string `json:"origin,omitempty"`
	// Replaces is the ID that the record had when this epoch began.
	Replaces string `json:"replaces,omitempty"`
	// Restore is the ID of the restore that began this epoch.
	Restore string `json:"restore,omitempty"`
	// MinRevision is the revision that etcd must reach to be above every revision that clients may have seen. It is reset to 0
	// when that is done.
	MinRevision int64 `json:"minRevision,omitempty"`
}

// storeState is the result of one consistent read of the store. Its marker is the zero value if the store has no marker.
type storeState struct {
	marker                   marker
	markerRevision, revision int64
}

func (s storeState) position() position {
	return position{Epoch: s.marker.Epoch, MarkerRevision: s.markerRevision, Revision: s.revision}
}

// store reads and writes the etcd keys that are not API objects.
type store struct {
	client *clientv3.Client
	prefix string
}

func (s store) key(parts ...string) string {
	return path.Join("/", s.prefix, path.Join(parts...))
}

func (s store) read(ctx context.Context) (storeState, error) {
	response, err := s.client.Get(ctx, s.key("store"))
	if err != nil {
		return storeState{}, fmt.Errorf("reading the store's ID from etcd: %w", err)
	}
	state := storeState{revision: response.Header.Revision}
	if len(response.Kvs) > 0 {
		state.markerRevision = response.Kvs[0].ModRevision
		if err := json.Unmarshal(response.Kvs[0].Value, &state.marker); err != nil {
			return storeState{}, fmt.Errorf("decoding etcd's key %s: %w", s.key("store"), err)
		}
	}
	return state, nil
}

// write stores a marker. It returns errConcurrentWrite if the stored marker has changed since it was read.
func (s store) write(ctx context.Context, read storeState, next marker) (storeState, error) {
	value, err := json.Marshal(next)
	if err != nil {
		return read, err
	}
	key := s.key("store")
	response, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", read.markerRevision)).
		Then(clientv3.OpPut(key, string(value))).Commit()
	if err != nil {
		return read, fmt.Errorf("writing the store's ID to etcd: %w", err)
	}
	if !response.Succeeded {
		return read, errConcurrentWrite
	}
	return storeState{marker: next, markerRevision: response.Header.Revision, revision: response.Header.Revision}, nil
}

// readOrInitialize reads the store's state. If the store has no marker yet, it writes a marker with a new ID.
func (s store) readOrInitialize(ctx context.Context, host types.UID) (storeState, error) {
	state, err := s.read(ctx)
	if err != nil || state.marker.ID != "" {
		return state, err
	}
	oldest, err := s.client.Get(ctx, s.key(core.SchemeGroupVersion.Group, "clusters")+"/", clientv3.WithFirstCreate()...)
	if err != nil {
		return state, fmt.Errorf("reading the oldest Cluster from etcd: %w", err)
	}
	first := marker{ID: string(uuid.NewUUID()), Host: host}
	if len(oldest.Kvs) > 0 {
		first.Origin = naming.Hash(string(oldest.Kvs[0].Key), oldest.Kvs[0].CreateRevision)
	}
	return s.write(ctx, state, first)
}

func (s store) hasReceipt(ctx context.Context, restoreID string) (bool, error) {
	count, err := s.count(ctx, s.key(ReceiptKey(restoreID)))
	return count > 0, err
}

// hasObjects reports whether the store contains any keys other than its marker and receipts.
func (s store) hasObjects(ctx context.Context) (bool, error) {
	all, allErr := s.count(ctx, s.key()+"/", clientv3.WithPrefix())
	receipts, receiptsErr := s.count(ctx, s.key(ReceiptPrefix)+"/", clientv3.WithPrefix())
	return all > receipts+1, errors.Join(allErr, receiptsErr)
}

func (s store) count(ctx context.Context, key string, options ...clientv3.OpOption) (int64, error) {
	response, err := s.client.Get(ctx, key, append(options, clientv3.WithCountOnly())...)
	if err != nil {
		return 0, fmt.Errorf("reading etcd's key %s: %w", key, err)
	}
	return response.Count, nil
}

// compact discards all of etcd's history.
func (s store) compact(ctx context.Context) error {
	state, err := s.read(ctx)
	if err != nil {
		return err
	}
	if _, err := s.client.Compact(ctx, state.revision); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return fmt.Errorf("compacting etcd: %w", err)
	}
	return nil
}
