package admission

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// checkTriggers guards the group pullup.dev. Unlike a Cluster, a Trigger says what is done as well as by whom,
// so each edit of what its templates hold or can read takes the right anew.
func (r *referenceAuthorization) checkTriggers(ctx context.Context, write admission.Attributes) error {
	if trigger, old, ok := mainWrite[pullup.Trigger](write); ok && isEdit(write, trigger.Spec, old.Spec, trigger, old) {
		return r.requireAccount(ctx, write, "a Trigger", identity.OfTrigger(trigger, r.deployer))
	}
	// Any other gets its Trigger's patches, whatever its own say.
	if template, old, ok := mainWrite[pullup.ResourceTemplate](write); ok && triggerevent.ClaimsOwnPatches(template) &&
		isEdit(write, template.Spec, old.Spec, template, old) {
		return r.requireAccount(ctx, write, "a ResourceTemplate with patches of its own", identity.OfTrigger(nil, r.deployer))
	}
	if webhook, old, ok := mainWrite[pullup.HTTPWebhook](write); ok {
		return r.checkWebhook(ctx, write, &webhook.Spec.WebhookSpec, &old.Spec.WebhookSpec)
	}
	if webhook, old, ok := mainWrite[pullup.GitHubWebhook](write); ok {
		return r.checkWebhook(ctx, write, &webhook.Spec.WebhookSpec, &old.Spec.WebhookSpec)
	}
	return nil
}

// isEdit is false of a write that changes only finalizers or owners, as the garbage collector's do.
func isEdit(write admission.Attributes, spec, oldSpec any, obj, old metav1.Object) bool {
	return write.GetOperation() == admission.Create ||
		!equality.Semantic.DeepEqual([]any{spec, obj.GetLabels(), obj.GetAnnotations()}, []any{oldSpec, old.GetLabels(), old.GetAnnotations()})
}

func (r *referenceAuthorization) requireAccount(ctx context.Context, write admission.Attributes, what string, account types.NamespacedName) error {
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("%s acts as ServiceAccount %s, so writing it takes the right to impersonate that", what, account), "impersonate")
}

// checkWebhook keeps a writer from using the receiver to test guesses at a Secret.
func (r *referenceAuthorization) checkWebhook(ctx context.Context, write admission.Attributes, webhook, old *pullup.WebhookSpec) error {
	secret, ok := identity.SecretOfWebhook(webhook)
	if known, _ := identity.SecretOfWebhook(old); !ok || secret == known {
		return nil
	}
	return r.require(ctx, write, authorizer.AttributesRecord{Resource: "secrets", Namespace: write.GetNamespace(), Name: secret.Name},
		fmt.Sprintf("checking callers against Secret %q takes the right to get it", secret.Name), "get")
}
