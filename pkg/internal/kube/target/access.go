package target

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// MayPatch asks the cluster whether the identity may patch an object or, if the Ref has no name, every object of that
// kind in the namespace.
func (t *Target) MayPatch(ctx context.Context, ref manifest.Ref) (bool, error) {
	mapping, err := t.anyMapping(ref.GroupVersionKind())
	if err != nil {
		return false, err
	}
	review, err := t.authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "patch", Group: mapping.Resource.Group, Resource: mapping.Resource.Resource, Namespace: ref.Namespace, Name: ref.Name,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return review.Status.Allowed, nil
}
