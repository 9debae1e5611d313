package chaos

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// revision is an etcd revision. It orders all writes to one etcd, across all kinds of objects.
type revision int64

// storedWrite is one write to an etcd. For a deletion, object is the last state that was stored.
type storedWrite struct {
	at                        revision
	object                    runtime.Object
	created, removedFromStore bool
}

// storeWatch watches an etcd directly. A watch through an API server would not work, because a restarted API server does not
// serve the events from before its start. The writes just before a kill would be lost, and those writes matter most.
type storeWatch struct {
	client *clientv3.Client
	// seen is the last revision that has been handled. The watch covers every key, so it sees every revision.
	seen   atomic.Int64
	broken atomic.Pointer[error]
	// nextCompaction is the revision that compactEarlier will compact up to.
	nextCompaction int64
}

// watchStore calls handle for each later write to the given resources, in order. dir is the etcd's directory within the sandbox.
func watchStore(t *testing.T, dir string, resources []string, handle func(storedWrite)) *storeWatch {
	endpoint := "unix://" + filepath.Join(sandbox.Dir, dir, "run", "etcd.sock")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	w := &storeWatch{client: client}
	start, err := w.current(t.Context())
	require.NoError(t, err, "reading %s", endpoint)
	w.seen.Store(start)

	// convoy's etcd is killed together with its API server. The client then resumes at the next revision, but only after gRPC's
	// backoff, so keep resetting that backoff.
	go wait.UntilWithContext(t.Context(), func(context.Context) { client.ActiveConnection().ResetConnectBackoff() }, 200*time.Millisecond)
	go func() {
		err := w.follow(t.Context(), resources, handle)
		w.broken.Store(&err)
	}()
	return w
}

// follow returns only when it can no longer deliver every write.
func (w *storeWatch) follow(ctx context.Context, resources []string, handle func(storedWrite)) error {
	decoder := serializer.NewCodecFactory(sandbox.Client.Scheme()).UniversalDeserializer()
	for response := range w.client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithPrevKV(), clientv3.WithRev(w.seen.Load()+1)) {
		if err := response.Err(); err != nil {
			return err
		}
		// The writes of one transaction have the same revision, and arrive in the same response.
		last := w.seen.Load()
		for _, event := range response.Events {
			if event.Kv.ModRevision > last+1 {
				return fmt.Errorf("revision %d came after revision %d", event.Kv.ModRevision, last)
			}
			last = event.Kv.ModRevision
			if !isKeyOf(string(event.Kv.Key), resources) {
				continue
			}
			write := storedWrite{at: revision(last), created: event.IsCreate(), removedFromStore: event.Type == clientv3.EventTypeDelete}
			value := event.Kv.Value
			if write.removedFromStore {
				value = event.PrevKv.GetValue()
			}
			var err error
			if write.object, err = runtime.Decode(decoder, value); err != nil {
				return fmt.Errorf("decoding %s at revision %d: %w", event.Kv.Key, last, err)
			}
			handle(write)
		}
		w.seen.Store(last)
	}
	return errors.New("the watch was closed")
}

// isKeyOf reports whether an etcd key belongs to one of the resources. The key of a namespaced object ends in
// resource/namespace/name, and the key of any other object in resource/name.
func isKeyOf(key string, resources []string) bool {
	parts := strings.Split(key, "/")
	return len(parts) >= 3 && (slices.Contains(resources, parts[len(parts)-3]) || slices.Contains(resources, parts[len(parts)-2]))
}

func (w *storeWatch) current(ctx context.Context) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.WaitTimeout)
	defer cancel()
	response, err := w.client.Get(ctx, "any")
	if err != nil {
		return 0, err
	}
	return response.Header.Revision, nil
}

// now returns a revision that has already been written.
func (w *storeWatch) now() revision {
	return revision(w.seen.Load())
}

// compactEarlier drops etcd's history up to the previous call. An API server compacts its etcd after it has run for five minutes,
// which the faults never allow. The history since the previous call stays, so that a violation can be traced in it.
func (w *storeWatch) compactEarlier(ctx context.Context) error {
	earlier := w.nextCompaction
	if w.nextCompaction = w.seen.Load(); earlier == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, harness.WaitTimeout)
	defer cancel()
	if _, err := w.client.Compact(ctx, earlier); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return fmt.Errorf("compacting etcd up to revision %d: %w", earlier, err)
	}
	return nil
}

// catchUp waits until every write so far has been handled. It returns an error if the watch has missed a write.
func (w *storeWatch) catchUp(ctx context.Context) error {
	current, err := w.current(ctx)
	if err == nil {
		err = await(ctx, "the watch on etcd to catch up", func() bool { return w.seen.Load() >= current || w.broken.Load() != nil })
	}
	if broken := w.broken.Load(); broken != nil {
		return fmt.Errorf("the watch on etcd has missed writes, so the history cannot be checked: %w", *broken)
	}
	return err
}
