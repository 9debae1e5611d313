package admission

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

var patches = []pullup.TriggerPatch{{APIVersion: "v1", Kind: "ConfigMap"}}

func newTrigger(serviceAccount string) *pullup.Trigger {
	return &pullup.Trigger{ObjectMeta: appMeta, Spec: pullup.TriggerSpec{ServiceAccountName: serviceAccount}}
}

func webhookSpec(secret, key string) pullup.WebhookSpec {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
	return pullup.WebhookSpec{SecretToken: &pullup.SecretValue{SecretKeyRef: ref}}
}

func httpWebhook(spec pullup.WebhookSpec) *pullup.HTTPWebhook {
	return &pullup.HTTPWebhook{ObjectMeta: appMeta, Spec: pullup.HTTPWebhookSpec{WebhookSpec: spec}}
}

func TestPermissionsToWriteATrigger(t *testing.T) {
	type trigger = pullup.Trigger
	stored, robot, values := newTrigger("robot"), needs(impersonate("robot")), map[string]string{"team": "shop"}
	permissionCases{
		"creating a Trigger with a ServiceAccount":  {create(stored), robot},
		"creating a Trigger that uses the deployer": {create(newTrigger("")), needs(impersonateDeployer)},
		"changing the ServiceAccount":               {update(stored, func(r *trigger) { r.Spec.ServiceAccountName = "other" }), needs(impersonate("other"))},
		"changing the patches":                      {update(stored, func(r *trigger) { r.Spec.Patches = patches }), robot},
		"changing labels, which templates can read": {update(stored, func(r *trigger) { r.Labels = values }), robot},
		"changing annotations":                      {update(stored, func(r *trigger) { r.Annotations = values }), robot},
		"changing finalizers and owners needs nothing": {
			update(stored, func(r *trigger) {
				r.Finalizers, r.OwnerReferences = []string{metav1.FinalizerOrphanDependents}, []metav1.OwnerReference{{Name: "owner"}}
			}),
			nil,
		},
	}.run(t)
}

func TestPermissionsToWriteAResourceTemplate(t *testing.T) {
	type template = pullup.ResourceTemplate
	newTemplate := func(ref *pullup.ObjectReference, patches []pullup.TriggerPatch) *template {
		return &template{ObjectMeta: appMeta, Spec: pullup.ResourceTemplateSpec{TriggerRef: ref, Patches: patches}}
	}
	// A triggerRef with a namespace marks the patches as a copy of the Trigger's patches.
	byName, withNamespace := &pullup.ObjectReference{Name: "preview"}, &pullup.ObjectReference{Namespace: "shop", Name: "preview"}
	newEvent := func(r *template) { r.Spec.Data.Event = &runtime.RawExtension{Raw: []byte(`{}`)} }
	deployer := needs(impersonateDeployer)
	permissionCases{
		"patches without a Trigger":                     {create(newTemplate(nil, patches)), deployer},
		"no Trigger and no patches":                     {create(newTemplate(nil, nil)), deployer},
		"a Trigger and its own patches":                 {create(newTemplate(byName, patches)), deployer},
		"a Trigger and no patches needs nothing":        {create(newTemplate(byName, nil)), nil},
		"a copy of the Trigger's patches needs nothing": {create(newTemplate(withNamespace, patches)), nil},
		"a new event for its own patches":               {update(newTemplate(nil, patches), newEvent), deployer},
		"a new event for a Trigger needs nothing":       {update(newTemplate(withNamespace, patches), newEvent), nil},
		"turning a copy into its own patches": {
			update(newTemplate(withNamespace, patches), func(r *template) { r.Spec.TriggerRef = byName }), deployer,
		},
		"changing finalizers needs nothing": {
			update(newTemplate(nil, patches), func(r *template) { r.Finalizers = []string{metav1.FinalizerDeleteDependents} }), nil,
		},
	}.run(t)
}

func TestPermissionsForAWebhooksSecret(t *testing.T) {
	spec := webhookSpec("hook", "token")
	stored, gitHub := httpWebhook(spec), &pullup.GitHubWebhook{ObjectMeta: appMeta, Spec: pullup.GitHubWebhookSpec{WebhookSpec: spec}}
	changeTo := func(spec pullup.WebhookSpec) request { return request{obj: httpWebhook(spec), old: stored} }
	permissionCases{
		"creating an HTTPWebhook":                  {create(stored), needs(getSecret("hook"))},
		"creating a GitHubWebhook":                 {create(gitHub), needs(getSecret("hook"))},
		"a webhook without a Secret needs nothing": {create(httpWebhook(pullup.WebhookSpec{AllowUnauthenticated: true})), nil},
		"changing the Secret":                      {changeTo(webhookSpec("other", "token")), needs(getSecret("other"))},
		"changing the Secret's key":                {changeTo(webhookSpec("hook", "other")), needs(getSecret("hook"))},
		"removing the Secret needs nothing":        {changeTo(pullup.WebhookSpec{}), nil},
		"an HTTPWebhook that keeps its Secret":     {update(stored, func(w *pullup.HTTPWebhook) { w.Spec.Action = "create" }), nil},
		"a GitHubWebhook that keeps its Secret":    {update(gitHub, func(w *pullup.GitHubWebhook) { w.Spec.Action = "create" }), nil},
	}.run(t)
}
