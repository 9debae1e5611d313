package records

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

const (
	// sweepInterval spaces the looks at all namespaces, which find the records of Releases that have gone.
	sweepInterval = time.Hour
	retryPause    = time.Minute
	// restFactor keeps listing to a small part of the time, however many records there are: no cache serves the list.
	restFactor = 20
	pageSize   = 500
)

// Keeper writes records, and trims them in the background, a namespace at a time.
type Keeper struct {
	client     client.Client
	namespaces workqueue.TypedDelayingInterface[string]
}

// NewKeeper returns a Keeper. The client must not cache HookRuns.
func NewKeeper(client client.Client) *Keeper {
	return &Keeper{client: client, namespaces: workqueue.NewTypedDelayingQueue[string]()}
}

func (k *Keeper) trimSoon(namespace string) {
	k.namespaces.Add(namespace)
}

// Start trims until the context ends.
func (k *Keeper) Start(ctx context.Context) error {
	context.AfterFunc(ctx, k.namespaces.ShutDown)
	k.namespaces.AddAfter(metav1.NamespaceAll, retryPause)
	for {
		namespace, shutDown := k.namespaces.Get()
		if shutDown {
			return nil
		}
		began := time.Now()
		records, err := k.list(ctx, namespace)
		rest := time.After(min(restFactor*time.Since(began), retryPause))
		if err == nil {
			err = k.trim(ctx, records)
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot trim HookRuns", "namespace", namespace)
			k.namespaces.AddAfter(namespace, retryPause)
		} else if namespace == metav1.NamespaceAll {
			k.namespaces.AddAfter(namespace, sweepInterval)
		}
		k.namespaces.Done(namespace)
		select {
		case <-rest:
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) list(ctx context.Context, namespace string) ([]record, error) {
	var records []record
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("HookRunList"))
		if err := k.client.List(ctx, page, client.InNamespace(namespace), client.HasLabels{core.LabelReleaseUID}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, err
		}
		for i := range page.Items {
			page.Items[i].ManagedFields = nil
			records = append(records, &page.Items[i])
		}
		if next = page.Continue; next == "" {
			return records, nil
		}
	}
}

func (k *Keeper) trim(ctx context.Context, records []record) error {
	releaseExists := func(run record) bool {
		var release core.Release
		err := k.client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: hook.Marked(run, core.LabelReleaseName)}, &release, client.UnsafeDisableDeepCopy)
		// In doubt, keep.
		return client.IgnoreNotFound(err) != nil || string(release.UID) == run.Labels[core.LabelReleaseUID]
	}
	now := time.Now()
	for record, fate := range fates(records, now, releaseExists) {
		run := &core.HookRun{ObjectMeta: metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name}}
		var err error
		switch fate {
		case erase:
			err = k.client.Delete(ctx, run)
		case dropLogs:
			err = k.client.Patch(ctx, run, mergePatch(`{"metadata":{"annotations":{%q:null}},"spec":{"logs":null}}`, annotationHasLogs))
		case markOrphaned:
			err = k.client.Patch(ctx, run, mergePatch(`{"metadata":{"annotations":{%q:%q}}}`, annotationOrphanedAt, now.UTC().Format(time.RFC3339)))
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
