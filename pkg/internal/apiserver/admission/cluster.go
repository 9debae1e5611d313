package admission

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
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

// checkAgentless requires permission to get the Secrets that an agentless Cluster authenticates with.
func (r *referenceAuthorization) checkAgentless(ctx context.Context, attrs admission.Attributes, cluster, old *core.Cluster) error {
	// The server address and the CA both decide who receives the Secrets, so changing either requires the permission too.
	current, previous := cluster.Spec.Agentless, old.Spec.Agentless
	if previous != nil && equality.Semantic.DeepEqual(
		[]any{current.Auth, current.Server, current.CAPublicCertRef}, []any{previous.Auth, previous.Server, previous.CAPublicCertRef}) {
		return nil
	}
	for _, secret := range identity.ClusterSecrets(cluster) {
		if err := r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: attrs.GetNamespace(), Name: secret.Name},
			fmt.Sprintf("sending Secret %q to a cluster requires permission to get it", secret.Name), "get"); err != nil {
			return err
		}
	}
	return nil
}
