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

func (r *referenceAuthorization) checkCluster(ctx context.Context, write admission.Attributes, cluster, old *core.Cluster) error {
	if cluster.Spec.Agentless != nil {
		return r.checkAgentless(ctx, write, cluster, old)
	}
	account := identity.Of(cluster, r.deployer)
	if write.GetOperation() == admission.Update && account == identity.Of(old, r.deployer) {
		return nil
	}
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("a Cluster that acts as ServiceAccount %s takes the right to impersonate it", account), "impersonate")
}

func (r *referenceAuthorization) checkAgentless(ctx context.Context, write admission.Attributes, cluster, old *core.Cluster) error {
	// The server and the CA both decide who receives the Secrets.
	now, was := cluster.Spec.Agentless, old.Spec.Agentless
	if was != nil && equality.Semantic.DeepEqual([]any{now.Auth, now.Server, now.CAPublicCertRef}, []any{was.Auth, was.Server, was.CAPublicCertRef}) {
		return nil
	}
	for _, secret := range identity.ClusterSecrets(cluster) {
		if err := r.require(ctx, write, authorizer.AttributesRecord{Resource: "secrets", Namespace: write.GetNamespace(), Name: secret.Name},
			fmt.Sprintf("sending Secret %q to a cluster takes the right to get it", secret.Name), "get"); err != nil {
			return err
		}
	}
	return nil
}
