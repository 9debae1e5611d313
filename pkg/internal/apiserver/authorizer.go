package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// clusterWideFirst wraps the host cluster's authorizer. For a request from one of convoy's own components, it first asks whether
// the component has the permission on all objects of the resource, and asks about the specific object only if the answer is no.
//
// Authorization results are cached by their attributes, so asking about each object would cost a SubjectAccessReview for each
// write of each Release. With RBAC, a cluster-wide permission implies the permission on each object. kube-apiserver also
// authorizes the specific object for every request that it forwards.
func clusterWideFirst(host authorizer.UnconditionalAuthorizer, deployer types.NamespacedName) authorizer.AuthorizerFunc {
	return func(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
		if request.IsResourceRequest() && request.GetNamespace() != "" && isConvoyComponent(request.GetUser().GetName(), deployer) {
			decision, reason, _ := host.Authorize(ctx, authorizer.AttributesRecord{
				User: request.GetUser(), Verb: request.GetVerb(), ResourceRequest: true,
				APIGroup: request.GetAPIGroup(), APIVersion: request.GetAPIVersion(), Resource: request.GetResource(), Subresource: request.GetSubresource(),
			})
			if decision == authorizer.DecisionAllow {
				return decision, reason, nil
			}
		}
		return host.Authorize(ctx, request)
	}
}

// isConvoyComponent reports whether user is a ServiceAccount in convoy's namespace. The deployer ServiceAccount does not count,
// because convoy impersonates it on behalf of tenants.
func isConvoyComponent(user string, deployer types.NamespacedName) bool {
	namespace, name, err := serviceaccount.SplitUsername(user)
	return err == nil && namespace == deployer.Namespace && name != deployer.Name
}
