package framework

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ApplyingReleases watches the Releases of all shards for which protocol.IsApplying is true. Listing them for each sync would get
// slower with every sync that is in progress, or that is waiting for an approval.
//
// It uses a reflector and not an informer, because a reflector reports a resourceVersion only after its store has reached it.
type ApplyingReleases struct {
	store     toolscache.Store
	reflector *toolscache.Reflector
}

// NewApplyingReleases returns an ApplyingReleases that is not running yet.
func NewApplyingReleases(manager *Manager) *ApplyingReleases {
	selector := fields.OneTermEqualSelector(protocol.FieldApplying, "true")
	return newApplyingReleases(toolscache.NewListWatchFromClient(manager.protobuf, "releases", metav1.NamespaceAll, selector))
}

func newApplyingReleases(source toolscache.ListerWatcher) *ApplyingReleases {
	store := toolscache.NewStore(toolscache.MetaNamespaceKeyFunc, toolscache.WithTransformer(func(obj any) (any, error) {
		stripUnusedFields(obj.(*core.Release))
		withoutDetails(obj.(*core.Release))
		return obj, nil
	}))
	options := toolscache.ReflectorOptions{Name: "applying Releases", Backoff: new(reconnectBackoff())}
	return &ApplyingReleases{store: store, reflector: toolscache.NewReflectorWithOptions(source, &core.Release{}, store, options)}
}

// Start runs the watch until the context ends.
func (a *ApplyingReleases) Start(ctx context.Context) error {
	a.reflector.RunWithContext(ctx)
	return nil
}

// List returns the Releases that were applying when the given version of a Release was stored, or at some later moment. That
// Release must be applying too, so that the watch delivers its version. The caller must not modify the Releases.
func (a *ApplyingReleases) List(ctx context.Context, notOlderThan *core.Release) ([]*core.Release, error) {
	if err := wait.PollUntilContextTimeout(ctx, catchUpInterval, catchUpTimeout, true, func(context.Context) (bool, error) {
		seen := a.reflector.LastSyncResourceVersion()
		return seen != "" && !target.IsOlder(seen, notOlderThan.ResourceVersion), nil
	}); err != nil {
		return nil, fmt.Errorf("waiting for the syncs of the other shards: %w", err)
	}
	var releases []*core.Release
	for _, item := range a.store.List() {
		releases = append(releases, item.(*core.Release))
	}
	return releases, nil
}
