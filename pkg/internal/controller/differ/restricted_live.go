package differ

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/ignore"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// checkInCluster corrects a restricted diff for the objects that are missing from the cluster, and warns about the updates that
// the cluster rejects. It removes an object from public if the baseline does not describe its live form.
//
// Only the baseline is compared with a live object. If the branch were, the result would show whether it has guessed a live value.
func (c *comparison) checkInCluster(ctx context.Context, next *revision.Content, baseline []manifest.Object, public sets.Set[manifest.ID]) (sawDrift bool, err error) {
	applier, proposed := c.applier(next), map[manifest.ID]manifest.Object{}
	for _, object := range comparedObjects(next) {
		proposed[object.ID()] = object
	}
	for _, deployed := range baseline {
		id := deployed.ID()
		object, isKept := proposed[id]
		if !isKept || !public.Has(id) {
			continue
		}
		isSame := func(change core.ObjectDiff) bool { return manifest.Ref(change.ObjectReference).ID() == id }
		found, err := applier.Compare(ctx, deployed)
		switch {
		case err != nil && (found.Live == nil || target.IsUnreachable(err)):
			return false, err
		case found.Live == nil:
			// This cannot fail, because the body was encoded from an object.
			body, _ := object.Decode()
			change, _ := c.masker.Objects(nil, body)
			c.result.Objects = append(slices.DeleteFunc(c.result.Objects, isSame), change)
		case object.Shared && c.isForeign(apply.OwnershipOf(found.Live)):
			c.result.Objects = slices.DeleteFunc(c.result.Objects, isSame)
		case err != nil || len(ignore.For(c.release.Spec.IgnoreDifferences, id)) > 0 || hasDrifted(found) || hasOtherManager(found):
			public.Delete(id)
			sawDrift = sawDrift || err != nil || hasDrifted(found)
		case object.Digest != deployed.Digest:
			if _, err := applier.Compare(ctx, object); target.IsUnreachable(err) {
				return false, err
			} else if err != nil {
				c.warn("the cluster rejected the dry run of %s%s; the reason may quote live values, so only a user who may update the Release sees it",
					object.Ref, describeRejectedFields(err))
			}
		}
	}
	return sawDrift, nil
}

// hasDrifted also reports true if the comparison has no result.
func hasDrifted(found apply.Comparison) bool {
	return found.Raced || found.Applied == nil || len(found.Differences()) > 0
}

// hasOtherManager reports whether another field manager owns more of a live object than its status and its scale.
func hasOtherManager(found apply.Comparison) bool {
	for entry := range managedfields.Entries(found.Live) {
		if entry.Manager != apply.FieldManager && entry.Subresource != "status" && entry.Subresource != "scale" {
			return true
		}
	}
	return false
}

// describeRejectedFields returns the paths of the invalid fields, without their values.
func describeRejectedFields(err error) string {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return ""
	}
	fields := sets.New[string]()
	for _, cause := range status.Status().Details.Causes {
		fields.Insert(cause.Field)
	}
	if len(fields.Delete("")) == 0 {
		return ""
	}
	return " because of " + text.List(sets.List(fields))
}
