package admission

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// checkCluster requires permission to impersonate the ServiceAccount that a Cluster uses, when the Cluster is created or its
// ServiceAccount changes.
func (r *referenceAuthorization) checkCluster(ctx context.Context, attrs admission.Attributes, cluster, old *core.Cluster) error {
	if cluster.Spec.Agentless != nil {
		return r.checkAgentless(ctx, attrs, cluster, old)
	}
	account := identity.ServiceAccountOfCluster(cluster, r.deployer)
	if attrs.GetOperation() == admission.Update && account == identity.ServiceAccountOfCluster(old, r.deployer) {
		return nil
	}
	return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("using ServiceAccount %s in a Cluster requires permission to impersonate it", account), "impersonate")
}

// checkAgentless requires permission to use the Secrets or the ServiceAccount that an agentless Cluster authenticates with.
func (r *referenceAuthorization) checkAgentless(ctx context.Context, attrs admission.Attributes, cluster, old *core.Cluster) error {
	// The server address and the CA both decide who receives the credentials, so changing either requires the permission too.
	current, previous := cluster.Spec.Agentless, old.Spec.Agentless
	if previous != nil && equality.Semantic.DeepEqual(
		[]any{current.Auth, current.Server, current.CAPublicCertRef}, []any{previous.Auth, previous.Server, previous.CAPublicCertRef}) {
		return nil
	}
	if auth := current.Auth.ServiceAccountToken; auth != nil {
		return r.checkTokens(ctx, attrs, types.NamespacedName{Namespace: attrs.GetNamespace(), Name: auth.ServiceAccountName})
	}
	for _, secret := range identity.ClusterSecrets(cluster) {
		if err := r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: attrs.GetNamespace(), Name: secret.Name},
			fmt.Sprintf("sending Secret %q to a cluster requires permission to get it", secret.Name), "get"); err != nil {
			return err
		}
	}
	return nil
}

// checkTokens requires the permissions to send a ServiceAccount's tokens to a server. Impersonation alone is not enough: the user
// chooses the server and the audience, and could collect a token that a cloud provider accepts.
func (r *referenceAuthorization) checkTokens(ctx context.Context, attrs admission.Attributes, account types.NamespacedName) error {
	if err := r.requireImpersonation(ctx, attrs, "a Cluster", account); err != nil {
		return err
	}
	return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "serviceaccounts", Subresource: "token", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("sending tokens of ServiceAccount %s to a cluster requires permission to create serviceaccounts/token for it", account), "create")
}
