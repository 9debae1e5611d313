package target

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// MayPatch reports whether the Target's identity has permission to patch an object. If the Ref has no name, it checks the
// permission for all objects of that kind in the namespace.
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
