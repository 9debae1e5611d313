package admission

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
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
	if access, ok := identity.AccessOf(write.GetObject()); ok {
		return r.checkSource(ctx, write, access)
	}
	if release, ok := write.GetObject().(*core.Release); ok {
		return r.checkRelease(ctx, write, release)
	}
	if request, ok := write.GetObject().(*core.SyncRequest); ok {
		return r.checkRendered(ctx, write, identity.SecretsOf(protocol.SourcesOf(request.Spec)), identity.SecretsOfRelease(releaseOf(ctx)))
	}
	return r.checkTriggers(ctx, write)
}

func (r *referenceAuthorization) checkSource(ctx context.Context, write admission.Attributes, access identity.Access) error {
	old, _ := identity.AccessOf(write.GetOldObject())
	secret := identity.Credential(access.Auth)
	if secret == nil || equality.Semantic.DeepEqual(access, old) {
		return nil
	}
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "secrets", Namespace: write.GetNamespace(), Name: secret.Name},
		fmt.Sprintf("sending Secret %q to a source takes the right to get it", secret.Name), "get")
}

// checkRelease goes by the object as it will be stored, so it holds for each subresource too.
func (r *referenceAuthorization) checkRelease(ctx context.Context, write admission.Attributes, release *core.Release) error {
	var known []identity.SecretKey
	if old, ok := write.GetOldObject().(*core.Release); ok {
		known = identity.SecretsOfRelease(old)
	}
	return r.checkRendered(ctx, write, identity.SecretsOfRelease(release), known)
}

func (r *referenceAuthorization) checkRendered(ctx context.Context, write admission.Attributes, secrets, known []identity.SecretKey) error {
	for _, secret := range secrets {
		if slices.Contains(known, secret) {
			continue
		}
		if err := r.require(ctx, write, authorizer.AttributesRecord{Resource: "secrets", Namespace: write.GetNamespace(), Name: secret.Name},
			fmt.Sprintf("rendering with Secret %q takes the right to get it", secret.Name), "get"); err != nil {
			return err
		}
	}
	return nil
}
