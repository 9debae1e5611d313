package api

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func namespaceSelector(a *harness.App) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}}
}

func writesTo(resources ...string) registration.RuleWithOperations {
	return registration.RuleWithOperations{
		Operations: []registration.OperationType{registration.OperationAll},
		Rule:       registration.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}
}

// createClusterScoped creates a cluster-scoped object, and deletes it when the test ends.
func createClusterScoped(a *harness.App, obj client.Object) {
	obj.SetName(a.Namespace)
	require.NoError(a.T, a.Client.Create(a.T.Context(), obj))
	a.T.Cleanup(func() { assert.NoError(a.T, a.Client.Delete(context.Background(), obj)) })
}

func installPolicy(a *harness.App, expression, message string, resources ...string) {
	createClusterScoped(a, &registration.ValidatingAdmissionPolicy{Spec: registration.ValidatingAdmissionPolicySpec{
		MatchConstraints: &registration.MatchResources{ResourceRules: []registration.NamedRuleWithOperations{{RuleWithOperations: writesTo(resources...)}}},
		Validations:      []registration.Validation{{Expression: expression, Message: message}},
	}})
	createClusterScoped(a, &registration.ValidatingAdmissionPolicyBinding{Spec: registration.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: a.Namespace, ValidationActions: []registration.ValidationAction{registration.Deny},
		MatchResources: &registration.MatchResources{NamespaceSelector: namespaceSelector(a)},
	}})
}

// serveWebhook starts an admission webhook for Releases on a loopback address.
func serveWebhook(a *harness.App, respond func(request *admissionv1.AdmissionRequest, release, old *core.Release) admissionv1.AdmissionResponse) registration.WebhookClientConfig {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var release, old core.Release
		assert.NoError(a.T, json.NewDecoder(r.Body).Decode(&review))
		assert.NoError(a.T, json.Unmarshal(review.Request.Object.Raw, &release))
		assert.NoError(a.T, json.Unmarshal(review.Request.OldObject.Raw, &old))
		response := respond(review.Request, &release, &old)
		response.UID = review.Request.UID
		assert.NoError(a.T, json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response}))
	}))
	a.T.Cleanup(server.Close)
	return registration.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
}

// dryRunHooks updates releases/lifecycle as a dry run.
func dryRunHooks(a *harness.App, lifecycle core.ReleaseLifecycle) (*core.Release, error) {
	release := manualRelease(a, lifecycle)
	return release, a.Client.SubResource("lifecycle").Update(a.T.Context(), release, client.DryRunAll)
}

// awaitRejection waits until a new policy or webhook has taken effect, and returns the error with which it rejects the hooks.
func awaitRejection(a *harness.App, lifecycle core.ReleaseLifecycle) (err error) {
	a.Eventually("admission to reject the hooks", func() bool {
		_, err = dryRunHooks(a, lifecycle)
		return err != nil
	})
	return err
}

func TestAValidatingAdmissionPolicyAppliesToTheSubresource(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync("first"))
	installPolicy(a, "object.kind == 'Release' && object.lifecycle.preSync.all(h, h.name.startsWith('ok') && h.onFailure == 'Continue') && oldObject.spec == object.spec",
		"name hooks properly", "releases/lifecycle")
	require.ErrorContains(t, awaitRejection(a, preSync("bad")), "name hooks properly")

	for _, write := range allWriteCommands() {
		requireRejected(a, "name hooks properly", write.input, append(write.args, lifecycleSubresource)...)
	}
	a.MustKubectl("patch", "release", "app", lifecycleSubresource, lifecyclePatch(preSync("ok")))
	assert.Equal(t, []string{"ok"}, namesOf(a.Release().Lifecycle.PreSync))
}

func TestAValidatingAdmissionPolicyAppliesToRequestsAndMainResources(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync())
	installPolicy(a, "false", "frozen", "releases", "releases/lifecycle", "releases/sync", "clusters")
	require.ErrorContains(t, awaitRejection(a, preSync()), "frozen")

	requireRejected(a, "frozen", "", "create", "--raw="+subresourcePath(a, "sync"), "--filename=-")
	requireRejected(a, "frozen", "", "label", "release", "app", "team=shop")
	requireRejected(a, "frozen", "", "delete", "release", "app", "--wait=false")
	requireRejected(a, "frozen", "", "label", "cluster", harness.ClusterName, "team=shop")
	assert.Empty(t, a.Release().Status.Requests)
}

func TestAValidatingWebhookAppliesToTheSubresource(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	createIdle(a, preSync("first"))
	config := serveWebhook(a, func(request *admissionv1.AdmissionRequest, release, old *core.Release) admissionv1.AdmissionResponse {
		oldNames, newNames := namesOf(old.Lifecycle.PreSync), namesOf(release.Lifecycle.PreSync)
		return admissionv1.AdmissionResponse{Allowed: slices.Equal(newNames, []string{"ok"}), Result: &metav1.Status{
			Message: fmt.Sprintf("%s may not change %s/%s from %s to %s", request.UserInfo.Username, release.Kind, request.SubResource, oldNames, newNames),
		}}
	})
	createClusterScoped(a, &registration.ValidatingWebhookConfiguration{Webhooks: []registration.ValidatingWebhook{{
		Name: "hooks.example.com", ClientConfig: config, Rules: []registration.RuleWithOperations{writesTo("releases/lifecycle")},
		NamespaceSelector: namespaceSelector(a), SideEffects: ptr.To(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}})
	require.ErrorContains(t, awaitRejection(a, preSync("bad")), "may not change")

	for _, write := range allWriteCommands() {
		requireRejected(a, "hook-owner may not change Release/lifecycle from [first] to ["+write.hook+"]", write.input, append(write.args, lifecycleSubresource, "--as="+hookOwner)...)
	}
	a.MustKubectl("patch", "release", "app", lifecycleSubresource, lifecyclePatch(preSync("ok")))
	assert.Equal(t, []string{"ok"}, namesOf(a.Release().Lifecycle.PreSync))
}

func TestAMutatingWebhookChangesHooksButNotTheSpec(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync("first"))
	config := serveWebhook(a, func(*admissionv1.AdmissionRequest, *core.Release, *core.Release) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[
			{"op": "add", "path": "/lifecycle/preSync/-", "value": ` + toJSON(harness.Pod("audit", "true")) + `},
			{"op": "add", "path": "/spec/suspend", "value": true}]`)}
	})
	createClusterScoped(a, &registration.MutatingWebhookConfiguration{Webhooks: []registration.MutatingWebhook{{
		Name: "hooks.example.com", ClientConfig: config, Rules: []registration.RuleWithOperations{writesTo("releases/lifecycle")},
		NamespaceSelector: namespaceSelector(a), SideEffects: ptr.To(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}})
	a.Eventually("the webhook to be called", func() bool {
		release, err := dryRunHooks(a, preSync("tried"))
		require.NoError(t, err)
		return len(release.Lifecycle.PreSync) == 2
	})

	for _, write := range allWriteCommands() {
		a.Edit(func(release *core.Release) { release.Lifecycle = preSync("first") })
		awaitIdle(a)
		requireAccepted(a, write.input, append(write.args, lifecycleSubresource)...)
		release := a.Release()
		require.Equal(t, write.hook+" audit", strings.Join(namesOf(release.Lifecycle.PreSync), " "))
		assert.Equal(t, core.CleanupNever, release.Lifecycle.PreSync[1].Cleanup)
		assert.False(t, release.Spec.Suspend)
	}
}
