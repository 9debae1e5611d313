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

func onlyIn(a *harness.App) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}}
}

func writesTo(resources ...string) registration.RuleWithOperations {
	return registration.RuleWithOperations{
		Operations: []registration.OperationType{registration.OperationAll},
		Rule:       registration.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}
}

// install creates an object of the whole cluster for the length of a test.
func install(a *harness.App, obj client.Object) {
	obj.SetName(a.Namespace)
	require.NoError(a.T, a.Client.Create(a.T.Context(), obj))
	a.T.Cleanup(func() { assert.NoError(a.T, a.Client.Delete(context.Background(), obj)) })
}

func installPolicy(a *harness.App, expression, message string, resources ...string) {
	install(a, &registration.ValidatingAdmissionPolicy{Spec: registration.ValidatingAdmissionPolicySpec{
		MatchConstraints: &registration.MatchResources{ResourceRules: []registration.NamedRuleWithOperations{{RuleWithOperations: writesTo(resources...)}}},
		Validations:      []registration.Validation{{Expression: expression, Message: message}},
	}})
	install(a, &registration.ValidatingAdmissionPolicyBinding{Spec: registration.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: a.Namespace, ValidationActions: []registration.ValidationAction{registration.Deny},
		MatchResources: &registration.MatchResources{NamespaceSelector: onlyIn(a)},
	}})
}

// serveWebhook answers reviews of Releases on loopback.
func serveWebhook(a *harness.App, answer func(request *admissionv1.AdmissionRequest, release, old *core.Release) admissionv1.AdmissionResponse) registration.WebhookClientConfig {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var release, old core.Release
		assert.NoError(a.T, json.NewDecoder(r.Body).Decode(&review))
		assert.NoError(a.T, json.Unmarshal(review.Request.Object.Raw, &release))
		assert.NoError(a.T, json.Unmarshal(review.Request.OldObject.Raw, &old))
		response := answer(review.Request, &release, &old)
		response.UID = review.Request.UID
		assert.NoError(a.T, json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response}))
	}))
	a.T.Cleanup(server.Close)
	return registration.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
}

// tryHooks writes hooks as a dry run.
func tryHooks(a *harness.App, lifecycle core.ReleaseLifecycle) (*core.Release, error) {
	release := manual(a, lifecycle)
	return release, a.Client.SubResource("lifecycle").Update(a.T.Context(), release, client.DryRunAll)
}

// awaitRefusal waits for admission to learn of a new policy or webhook, and returns its refusal of the hooks.
func awaitRefusal(a *harness.App, lifecycle core.ReleaseLifecycle) (err error) {
	a.Eventually("admission to refuse the hooks", func() bool {
		_, err = tryHooks(a, lifecycle)
		return err != nil
	})
	return err
}

func TestAValidatingAdmissionPolicyGuardsTheSubresource(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync("first"))
	installPolicy(a, "object.kind == 'Release' && object.lifecycle.preSync.all(h, h.name.startsWith('ok') && h.onFailure == 'Continue') && oldObject.spec == object.spec",
		"name hooks properly", "releases/lifecycle")
	require.ErrorContains(t, awaitRefusal(a, preSync("bad")), "name hooks properly")

	for _, write := range everyWrite() {
		isRefused(a, "name hooks properly", write.input, append(write.args, onLifecycle)...)
	}
	a.MustKubectl("patch", "release", "app", onLifecycle, lifecyclePatch(preSync("ok")))
	assert.Equal(t, []string{"ok"}, namesOf(a.Release().Lifecycle.PreSync))
}

func TestAValidatingAdmissionPolicyGuardsRequestsAndMainResources(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync())
	installPolicy(a, "false", "frozen", "releases", "releases/lifecycle", "releases/sync", "clusters")
	require.ErrorContains(t, awaitRefusal(a, preSync()), "frozen")

	isRefused(a, "frozen", "", "create", "--raw="+pathOf(a, "sync"), "--filename=-")
	isRefused(a, "frozen", "", "label", "release", "app", "team=shop")
	isRefused(a, "frozen", "", "delete", "release", "app", "--wait=false")
	isRefused(a, "frozen", "", "label", "cluster", harness.ClusterName, "team=shop")
	assert.Empty(t, a.Release().Status.Requests)
}

func TestAValidatingWebhookGuardsTheSubresource(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	createAtRest(a, preSync("first"))
	config := serveWebhook(a, func(request *admissionv1.AdmissionRequest, release, old *core.Release) admissionv1.AdmissionResponse {
		was, is := namesOf(old.Lifecycle.PreSync), namesOf(release.Lifecycle.PreSync)
		return admissionv1.AdmissionResponse{Allowed: slices.Equal(is, []string{"ok"}), Result: &metav1.Status{
			Message: fmt.Sprintf("%s may not change %s/%s from %s to %s", request.UserInfo.Username, release.Kind, request.SubResource, was, is),
		}}
	})
	install(a, &registration.ValidatingWebhookConfiguration{Webhooks: []registration.ValidatingWebhook{{
		Name: "hooks.example.com", ClientConfig: config, Rules: []registration.RuleWithOperations{writesTo("releases/lifecycle")},
		NamespaceSelector: onlyIn(a), SideEffects: ptr.To(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}})
	require.ErrorContains(t, awaitRefusal(a, preSync("bad")), "may not change")

	for _, write := range everyWrite() {
		isRefused(a, "hook-owner may not change Release/lifecycle from [first] to ["+write.hook+"]", write.input, append(write.args, onLifecycle, "--as="+hookOwner)...)
	}
	a.MustKubectl("patch", "release", "app", onLifecycle, lifecyclePatch(preSync("ok")))
	assert.Equal(t, []string{"ok"}, namesOf(a.Release().Lifecycle.PreSync))
}

func TestAMutatingWebhookChangesHooksButNotTheSpec(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync("first"))
	config := serveWebhook(a, func(*admissionv1.AdmissionRequest, *core.Release, *core.Release) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[
			{"op": "add", "path": "/lifecycle/preSync/-", "value": ` + toJSON(harness.Pod("audit", "true")) + `},
			{"op": "add", "path": "/spec/suspend", "value": true}]`)}
	})
	install(a, &registration.MutatingWebhookConfiguration{Webhooks: []registration.MutatingWebhook{{
		Name: "hooks.example.com", ClientConfig: config, Rules: []registration.RuleWithOperations{writesTo("releases/lifecycle")},
		NamespaceSelector: onlyIn(a), SideEffects: ptr.To(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}})
	a.Eventually("the webhook to be called", func() bool {
		release, err := tryHooks(a, preSync("tried"))
		require.NoError(t, err)
		return len(release.Lifecycle.PreSync) == 2
	})

	for _, write := range everyWrite() {
		a.Edit(func(release *core.Release) { release.Lifecycle = preSync("first") })
		atRest(a)
		succeeds(a, write.input, append(write.args, onLifecycle)...)
		release := a.Release()
		require.Equal(t, write.hook+" audit", strings.Join(namesOf(release.Lifecycle.PreSync), " "))
		assert.Equal(t, core.CleanupNever, release.Lifecycle.PreSync[1].Cleanup)
		assert.False(t, release.Spec.Suspend)
	}
}
