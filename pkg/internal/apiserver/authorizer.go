package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// broadFirst asks the host whether one of convoy's own programs may act on all objects, before it asks about the one.
// Answers are cached by question, so a question that names an object would cost each write of each Release a review.
// With RBAC the broad answer implies the exact one, and the host judges exactly whatever it passes on.
func broadFirst(host authorizer.UnconditionalAuthorizer, deployer types.NamespacedName) authorizer.AuthorizerFunc {
	return func(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
		if request.IsResourceRequest() && request.GetNamespace() != "" && isOwnProgram(request.GetUser().GetName(), deployer) {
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

// isOwnProgram is true of the accounts of the installation's namespace, but for the deployer, as which tenants act.
func isOwnProgram(user string, deployer types.NamespacedName) bool {
	namespace, name, err := serviceaccount.SplitUsername(user)
	return err == nil && namespace == deployer.Namespace && name != deployer.Name
}
