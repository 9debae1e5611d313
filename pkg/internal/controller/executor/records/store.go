package records

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

const (
	// fullCleanupInterval is the time between two cleanups of all namespaces. Those cleanups find the HookRuns of
	// deleted Releases.
	fullCleanupInterval = time.Hour
	retryInterval       = time.Minute
	// idleFactor limits the load on the API server, which has no cache for HookRuns. After each list, the cleanup waits this many
	// times as long as the list took, up to retryInterval.
	idleFactor = 20
	pageSize   = 500
)

// Store writes HookRuns. In the background it deletes old HookRuns and old logs, one namespace at a time.
type Store struct {
	client     client.Client
	shard      shard.Shard
	namespaces workqueue.TypedDelayingInterface[string]
}

// NewStore returns a Store. The client must not cache HookRuns. The Store cleans up only after the shard's own Releases.
func NewStore(client client.Client, own shard.Shard) *Store {
	return &Store{client: client, shard: own, namespaces: workqueue.NewTypedDelayingQueue[string]()}
}

func (s *Store) queueCleanup(namespace string) {
	s.namespaces.Add(namespace)
}

// Start runs the background cleanup until the context is canceled.
func (s *Store) Start(ctx context.Context) error {
	context.AfterFunc(ctx, s.namespaces.ShutDown)
	s.namespaces.AddAfter(metav1.NamespaceAll, retryInterval)
	for {
		namespace, shutDown := s.namespaces.Get()
		if shutDown {
			return nil
		}
		start := time.Now()
		records, err := s.list(ctx, namespace)
		idle := time.After(min(idleFactor*time.Since(start), retryInterval))
		if err == nil {
			err = s.cleanUp(ctx, records)
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot clean up old HookRuns, will retry", "namespace", namespace)
			s.namespaces.AddAfter(namespace, retryInterval)
		} else if namespace == metav1.NamespaceAll {
			s.namespaces.AddAfter(namespace, fullCleanupInterval)
		}
		s.namespaces.Done(namespace)
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

func (s *Store) list(ctx context.Context, namespace string) ([]record, error) {
	var records []record
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("HookRunList"))
		if err := s.client.List(ctx, page, client.InNamespace(namespace), client.HasLabels{core.LabelReleaseUID}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, err
		}
		for i := range page.Items {
			page.Items[i].ManagedFields = nil
			if s.shard.Owns(releaseOf(&page.Items[i]).Namespace) {
				records = append(records, &page.Items[i])
			}
		}
		if next = page.Continue; next == "" {
			return records, nil
		}
	}
}

func (s *Store) cleanUp(ctx context.Context, records []record) error {
	releaseExists := func(run record) bool {
		var release core.Release
		err := s.client.Get(ctx, releaseOf(run), &release, client.UnsafeDisableDeepCopy)
		// If the Release cannot be read, assume that it exists, so that its HookRuns are kept.
		return client.IgnoreNotFound(err) != nil || string(release.UID) == run.Labels[core.LabelReleaseUID]
	}
	now := time.Now()
	for record, action := range retentionActions(records, now, releaseExists) {
		run := &core.HookRun{ObjectMeta: metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name}}
		var err error
		switch action {
		case deleteRecord:
			err = s.client.Delete(ctx, run)
		case dropLogs:
			err = s.client.Patch(ctx, run, mergePatch(`{"metadata":{"annotations":{%q:null}},"spec":{"logs":null}}`, annotationHasLogs))
		case markOrphaned:
			err = s.client.Patch(ctx, run, mergePatch(`{"metadata":{"annotations":{%q:%q}}}`, annotationOrphanedAt, now.UTC().Format(time.RFC3339)))
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// releaseOf returns the Release of a HookRun. The HookRuns of a policy with runAs are not in their Release's namespace.
func releaseOf(run record) types.NamespacedName {
	key := hook.ReleaseOf(run)
	key.Namespace = cmp.Or(key.Namespace, run.Namespace)
	return key
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
