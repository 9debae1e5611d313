package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/fleetplan"
)

// pollTrigger contains the fields of a Fleet that require a new poll of its sources when they change.
type pollTrigger struct {
	templateGeneration int64
	requestedAt        string
}

func (r *reconciler) gather(ctx context.Context) (fleetplan.Input, error) {
	input := fleetplan.Input{Fleet: r.fleet, Rejections: r.rejections, StoredAt: r.storedAt, WatchingSince: r.createdAt}
	if r.fleet.DeletionTimestamp == nil {
		if err := r.resolveSources(ctx, &input); err != nil {
			return input, err
		}
		if err := r.loadTemplates(ctx, input.Sources != nil); err != nil {
			return input, err
		}
		input.ChartDigests, input.Desired = r.chartDigests(), r.cachedDesired()
	}
	return input, r.readMembers(ctx, &input, false)
}

func (r *reconciler) resolveSources(ctx context.Context, input *fleetplan.Input) error {
	if trigger := (pollTrigger{fleet.TemplateGeneration(r.fleet), r.fleet.Annotations[core.AnnotationReconcileRequestedAt]}); trigger != r.pollTrigger {
		r.pollTrigger, r.pollSince = trigger, time.Now()
	}
	references := fleet.DistinctSources(&r.fleet.Spec.Template)
	var queries []source.Query
	for _, reference := range references {
		queries = append(queries, source.QueryFor(reference.Source()))
	}
	resolved, err := r.poller.ResolveForFleet(ctx, r.fleet, queries, source.Freshness{Since: r.pollSince})
	if notReady, ok := errors.AsType[source.NotReadyError](err); ok {
		input.SourceErr, err = notReady, nil
	}
	if resolved == nil {
		return err
	}
	for i, reference := range references {
		entry, version := reference.Unresolved(), resolved[queries[i]].Version
		entry.Revision, entry.Digest = version.Revision, version.Digest
		input.Sources = append(input.Sources, entry)
	}
	return nil
}

// chartDigests looks up the charts of all candidates in the last index of their HelmRegistry.
func (r *reconciler) chartDigests() map[core.FleetSource]string {
	digests := map[core.FleetSource]string{}
	for _, candidate := range r.fleet.Status.Candidates {
		for _, chart := range candidate.Sources {
			if chart.Kind != fleet.HelmRegistry {
				continue
			}
			query := source.Query{Kind: upstream.HelmRegistry, Name: chart.Name, Selector: upstream.Selector{Name: chart.Artifact, Version: chart.Revision}}
			if resolved, found := r.poller.LastResolved(r.fleet.Namespace, query); found {
				digests[chart] = resolved.Version.Digest
			}
		}
	}
	return digests
}

// readMembers fills in the Clusters, the Releases and the time. It reads from the API server if fresh is true, or if the cache
// does not show the controller's own writes yet.
func (r *reconciler) readMembers(ctx context.Context, input *fleetplan.Input, fresh bool) error {
	var reader client.Reader = r.GetClient()
	if input.Fresh = fresh || !r.hasCacheCaughtUp(ctx); input.Fresh {
		reader = r.GetAPIReader()
	}
	var clusters core.ClusterList
	var releases core.ReleaseList
	// A soak that has ended by this time has also ended for what is read afterwards.
	input.Now, input.Clusters, input.Releases = time.Now(), nil, nil
	for _, list := range []client.ObjectList{&releases, &clusters} {
		if err := reader.List(ctx, list, client.InNamespace(r.fleet.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing the Releases and Clusters: %w", err)
		}
	}
	for i := range clusters.Items {
		input.Clusters = append(input.Clusters, &clusters.Items[i])
	}
	unconfirmed := maps.Clone(r.written)
	clear(r.written)
	for i := range releases.Items {
		release := &releases.Items[i]
		input.Releases = append(input.Releases, release)
		if version, found := unconfirmed[release.Name]; found {
			r.written[release.Name] = cmp.Or(version, release.ResourceVersion)
		}
	}
	return nil
}

// hasCacheCaughtUp forgets the writes that the cache shows, and reports whether it shows all of them.
func (r *reconciler) hasCacheCaughtUp(ctx context.Context) bool {
	maps.DeleteFunc(r.written, func(name, version string) bool {
		var cached core.Release
		err := r.GetClient().Get(ctx, client.ObjectKey{Namespace: r.fleet.Namespace, Name: name}, &cached, client.UnsafeDisableDeepCopy)
		return err == nil && version != "" && !target.IsOlder(cached.ResourceVersion, version)
	})
	return len(r.written) == 0
}

// confirm returns a conflict if the Fleet has changed since it was read, for example because it has just been suspended.
func (r *reconciler) confirm(ctx context.Context) error {
	current := &metav1.PartialObjectMetadata{}
	current.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Fleet"))
	err := r.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(r.fleet), current)
	if apierrors.IsNotFound(err) || err == nil && current.ResourceVersion != r.fleet.ResourceVersion {
		return apierrors.NewConflict(core.Resource("fleets"), r.fleet.Name, errors.New("the Fleet has changed"))
	}
	return err
}
