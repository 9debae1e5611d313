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
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// referenceAuthorization prevents users from making convoy use a ServiceAccount or a Secret that they may not use themselves.
type referenceAuthorization struct {
	*permissionChecker
	deployer types.NamespacedName
}

var _ admission.ValidationInterface = &referenceAuthorization{}

func (r *referenceAuthorization) Validate(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	if cluster, old, ok := mainResourceObjects[core.Cluster](attrs); ok {
		return r.checkCluster(ctx, attrs, cluster, old)
	}
	if access, ok := identity.AccessOf(attrs.GetObject()); ok {
		secret, _ := identity.WebhookSecretOfSource(attrs.GetObject())
		oldSecret, _ := identity.WebhookSecretOfSource(attrs.GetOldObject())
		if err := r.checkWebhookSecret(ctx, attrs, secret, oldSecret); err != nil {
			return err
		}
		return r.checkSource(ctx, attrs, access)
	}
	if release, ok := attrs.GetObject().(*core.Release); ok {
		return r.checkRelease(ctx, attrs, release)
	}
	if policy, old, ok := mainResourceObjects[extensions.ReleasePolicy](attrs); ok {
		return r.checkPolicy(ctx, attrs, &policy.Spec, &old.Spec)
	}
	if notifier, ok := notification.NotifierOf(attrs.GetObject()); ok {
		return r.checkNotifier(ctx, attrs, notifier)
	}
	if request, ok := attrs.GetObject().(*core.SyncRequest); ok {
		return r.checkRenderSecrets(ctx, attrs, identity.SecretsOf(protocol.SourcesOf(request.Spec)), identity.SecretsOfRelease(releaseFrom(ctx)))
	}
	return r.checkTriggers(ctx, attrs)
}

// checkSource requires permission to get a source's Secret whenever the credentials change, or any setting that decides who
// receives them.
func (r *referenceAuthorization) checkSource(ctx context.Context, attrs admission.Attributes, access identity.Access) error {
	old, _ := identity.AccessOf(attrs.GetOldObject())
	secret := identity.Credential(access.Auth)
	if secret == nil || equality.Semantic.DeepEqual(access, old) {
		return nil
	}
	return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: attrs.GetNamespace(), Name: secret.Name},
		fmt.Sprintf("sending Secret %q to a source requires permission to get it", secret.Name), "get")
}

// checkRelease checks the Release as it will be stored, so the check also covers writes to every subresource.
func (r *referenceAuthorization) checkRelease(ctx context.Context, attrs admission.Attributes, release *core.Release) error {
	var alreadyUsed []identity.SecretKey
	var oldDependencies []types.NamespacedName
	if old, ok := attrs.GetOldObject().(*core.Release); ok {
		alreadyUsed, oldDependencies = identity.SecretsOfRelease(old), dependency.Keys(old)
	}
	// The status of a waiting Release shows the state of its dependency, and the dependency's deletion waits for the Release.
	for _, key := range dependency.Keys(release) {
		if key.Namespace == release.Namespace || slices.Contains(oldDependencies, key) {
			continue
		}
		other := subresourceAttributes(attrs, "")
		other.Namespace, other.Name = key.Namespace, key.Name
		if err := r.require(ctx, attrs, other, fmt.Sprintf("depending on Release %s requires permission to get it", key), "get"); err != nil {
			return err
		}
	}
	return r.checkRenderSecrets(ctx, attrs, identity.SecretsOfRelease(release), alreadyUsed)
}

// checkPolicy requires permission to impersonate the account of a policy, when the account or the hooks that run under it change.
func (r *referenceAuthorization) checkPolicy(ctx context.Context, attrs admission.Attributes, spec, old *extensions.ReleasePolicySpec) error {
	if spec.RunAs == nil || equality.Semantic.DeepEqual([]any{spec.RunAs, spec.Lifecycle}, []any{old.RunAs, old.Lifecycle}) {
		return nil
	}
	return r.requireImpersonation(ctx, attrs, "a ReleasePolicy", types.NamespacedName{Namespace: spec.RunAs.Namespace, Name: spec.RunAs.ServiceAccountName})
}

// checkRenderSecrets requires permission to get each Secret that a render would read, except for the keys that the Release
// already refers to.
func (r *referenceAuthorization) checkRenderSecrets(ctx context.Context, attrs admission.Attributes, secrets, alreadyUsed []identity.SecretKey) error {
	for _, secret := range secrets {
		if slices.Contains(alreadyUsed, secret) {
			continue
		}
		if err := r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: attrs.GetNamespace(), Name: secret.Name},
			fmt.Sprintf("rendering with Secret %q requires permission to get it", secret.Name), "get"); err != nil {
			return err
		}
	}
	return nil
}
