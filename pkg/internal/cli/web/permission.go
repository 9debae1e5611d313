package web

import (
	"fmt"
	"path"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// permissionMaxAge is how long it can take until a page shows a change of the user's roles.
const permissionMaxAge = 5 * time.Second

// permission is a verb on a resource.
type permission authorizationv1.ResourceAttributes

// permissionOn returns a permission on a resource of the core group, such as releases/sync, for one object.
func permissionOn(obj metav1.Object, verb, resource string) permission {
	resource, subresource, _ := strings.Cut(resource, "/")
	return permission{Verb: verb, Group: core.GroupName, Resource: resource, Subresource: subresource, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (p permission) String() string {
	described := p.Verb + " " + path.Join(p.Resource, p.Subresource)
	if p.Namespace == "" {
		return fmt.Sprintf("%s %q", described, p.Name)
	}
	return fmt.Sprintf("%s in namespace %q", described, p.Namespace)
}

// isDenied reports false if the API server does not answer. The page only advises, and the API server checks each request.
func (r *request) isDenied(wanted permission) bool {
	allowed, err := remember(r.Session, wanted, permissionMaxAge, func() (bool, error) {
		review, err := r.kube.AuthorizationV1().SelfSubjectAccessReviews().Create(r.ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: (*authorizationv1.ResourceAttributes)(&wanted)},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
	return err == nil && !allowed
}

// user returns no name if the API server does not answer.
func (r *request) user() authenticationv1.UserInfo {
	user, _ := remember(r.Session, "user", time.Minute, func() (authenticationv1.UserInfo, error) {
		review, err := r.kube.AuthenticationV1().SelfSubjectReviews().Create(r.ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return authenticationv1.UserInfo{}, err
		}
		return review.Status.UserInfo, nil
	})
	return user
}
