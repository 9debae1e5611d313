package syncer

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// acceptContent splits the differences of a live object into drift, and the fields to which the current sync gives their live values.
func (r *reconciler) acceptContent(ctx context.Context, applier *apply.Applier, ref manifest.Ref, live *unstructured.Unstructured, differences []apply.Difference,
) (drift []apply.Difference, accepted []string) {
	objects := r.Content.Objects()
	i := slices.IndexFunc(objects, func(object manifest.Object) bool { return object.Ref == ref })
	if i < 0 {
		return differences, nil
	}
	next, err := applier.DryRun(ctx, objects[i])
	if err != nil {
		// This may be the object whose dry run fails. Without the cluster's defaults, fewer fields are equal, but no wrong ones.
		if next, err = objects[i].Decode(); err != nil {
			return differences, nil
		}
	}
	return splitAccepted(differences, apply.Comparison{Live: live, Applied: next}.Differences())
}

// splitAccepted accepts each difference whose field the next render would not change, neither in whole nor in part.
func splitAccepted(differences, ofNextRender []apply.Difference) (drift []apply.Difference, accepted []string) {
	for _, difference := range differences {
		if slices.ContainsFunc(ofNextRender, func(other apply.Difference) bool {
			return strings.HasPrefix(other.Field+"/", difference.Field+"/") || strings.HasPrefix(difference.Field, other.Field+"/")
		}) {
			drift = append(drift, difference)
		} else {
			accepted = append(accepted, difference.Field)
		}
	}
	return drift, accepted
}

// applierKeepingAccepted returns an Applier that treats the accepted fields of the objects like those in spec.ignoreDifferences.
func (r *reconciler) applierKeepingAccepted(objects []manifest.Object) apply.Applier {
	applier, release := r.deployedApplier(), *r.Release
	applier.Release = &release
	for _, object := range objects {
		if id := object.ID(); len(r.DriftChecks[id].Accepted) > 0 {
			rule := core.IgnoreDifferences{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, JSONPointers: r.DriftChecks[id].Accepted}
			release.Spec.IgnoreDifferences = append(slices.Clip(release.Spec.IgnoreDifferences), rule)
		}
	}
	return applier
}
