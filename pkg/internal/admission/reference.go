package admission

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/identity"
)

// referenceAuthorization keeps a writer from having convoy use a ServiceAccount or a Secret that the writer could not.
type referenceAuthorization struct {
	*rights
	deployer types.NamespacedName
}

var _ admission.ValidationInterface = &referenceAuthorization{}

func (r *referenceAuthorization) Validate(ctx context.Context, write admission.Attributes, _ admission.ObjectInterfaces) error {
	if cluster, old, ok := mainWrite[core.Cluster](write); ok {
		return r.checkCluster(ctx, write, cluster, old)
	}
	if repository, old, ok := mainWrite[source.GitRepository](write); ok {
		return r.checkRepository(ctx, write, &repository.Spec, &old.Spec)
	}
	return nil
}

func (r *referenceAuthorization) checkCluster(ctx context.Context, write admission.Attributes, cluster, old *core.Cluster) error {
	account := identity.Of(cluster, r.deployer)
	if write.GetOperation() == admission.Update && account == identity.Of(old, r.deployer) {
		return nil
	}
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("a Cluster that acts as ServiceAccount %s takes the right to impersonate it", account), "impersonate")
}

func (r *referenceAuthorization) checkRepository(ctx context.Context, write admission.Attributes, spec, old *source.GitRepositorySpec) error {
	secret := identity.Password(spec.Auth)
	// The URL and the TLS settings both decide who receives the Secret.
	if secret == nil || equality.Semantic.DeepEqual([]any{spec.Auth, spec.URL, spec.TLS}, []any{old.Auth, old.URL, old.TLS}) {
		return nil
	}
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "secrets", Namespace: write.GetNamespace(), Name: secret.Name},
		fmt.Sprintf("sending Secret %q to a source takes the right to get it", secret.Name), "get")
}
