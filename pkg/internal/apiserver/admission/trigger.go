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

// checkTriggers checks the kinds of the pullup.dev group. A Cluster only selects an identity, but a Trigger also defines the
// objects that are created with that identity. So the permission is checked again on every change to the templates, or to the
// data that the templates can read.
func (r *referenceAuthorization) checkTriggers(ctx context.Context, attrs admission.Attributes) error {
	if trigger, old, ok := mainResourceObjects[pullup.Trigger](attrs); ok && changesTemplateInputs(attrs, trigger.Spec, old.Spec, trigger, old) {
		return r.requireImpersonation(ctx, attrs, "a Trigger", identity.ServiceAccountOfTrigger(trigger, r.deployer))
	}
	// A ResourceTemplate that does not declare its own patches needs no check. The controller applies the Trigger's patches and
	// ignores the copy in the ResourceTemplate.
	if template, old, ok := mainResourceObjects[pullup.ResourceTemplate](attrs); ok && triggerevent.HasOwnPatches(template) &&
		changesTemplateInputs(attrs, template.Spec, old.Spec, template, old) {
		return r.requireImpersonation(ctx, attrs, "a ResourceTemplate with its own patches", identity.ServiceAccountOfTrigger(nil, r.deployer))
	}
	if webhook, old, ok := mainResourceObjects[pullup.HTTPWebhook](attrs); ok {
		return r.checkWebhook(ctx, attrs, &webhook.Spec.WebhookSpec, &old.Spec.WebhookSpec)
	}
	if webhook, old, ok := mainResourceObjects[pullup.GitHubWebhook](attrs); ok {
		return r.checkWebhook(ctx, attrs, &webhook.Spec.WebhookSpec, &old.Spec.WebhookSpec)
	}
	return nil
}

// changesTemplateInputs reports whether a request creates the object, or changes its spec, labels or annotations. It returns
// false for an update that changes only finalizers or owner references, as the garbage collector's updates do.
func changesTemplateInputs(attrs admission.Attributes, spec, oldSpec any, obj, old metav1.Object) bool {
	return attrs.GetOperation() == admission.Create ||
		!equality.Semantic.DeepEqual([]any{spec, obj.GetLabels(), obj.GetAnnotations()}, []any{oldSpec, old.GetLabels(), old.GetAnnotations()})
}

func (r *referenceAuthorization) requireImpersonation(ctx context.Context, attrs admission.Attributes, subject string, account types.NamespacedName) error {
	return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: account.Namespace, Name: account.Name},
		fmt.Sprintf("%s creates objects as ServiceAccount %s, so writing it requires permission to impersonate that ServiceAccount", subject, account), "impersonate")
}

func (r *referenceAuthorization) checkWebhook(ctx context.Context, attrs admission.Attributes, webhook, old *pullup.WebhookSpec) error {
	secret, _ := identity.SecretOfWebhook(webhook)
	oldSecret, _ := identity.SecretOfWebhook(old)
	return r.checkWebhookSecret(ctx, attrs, secret, oldSecret)
}

// checkWebhookSecret requires permission to get a webhook's Secret. Otherwise a user could point a webhook at any Secret, and call
// convoy-webhook to test guesses of the Secret's value. The key is empty for a webhook without a Secret.
func (r *referenceAuthorization) checkWebhookSecret(ctx context.Context, attrs admission.Attributes, secret, oldSecret identity.SecretKey) error {
	if secret == (identity.SecretKey{}) || secret == oldSecret {
		return nil
	}
	return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: attrs.GetNamespace(), Name: secret.Name},
		fmt.Sprintf("authenticating webhook calls with Secret %q requires permission to get it", secret.Name), "get")
}
