package harness

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Intercept installs an admission webhook that calls review before each create and update of an object of example's kind in the
// App's namespace. The request waits until review returns, and is rejected if review returns an error. review is not called for
// dry runs.
func (a *App) Intercept(example client.Object, review func(*admissionv1.AdmissionRequest) error) {
	a.T.Helper()
	var isActive atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var received admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&received) != nil {
			// The client has disconnected.
			return
		}
		isActive.Store(true)
		response := &admissionv1.AdmissionResponse{UID: received.Request.UID, Allowed: true}
		if !ptr.Deref(received.Request.DryRun, false) {
			if err := review(received.Request); err != nil {
				response.Allowed, response.Result = false, &metav1.Status{Message: err.Error()}
			}
		}
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: received.TypeMeta, Response: response})
	}))
	a.T.Cleanup(server.Close)

	kind, err := a.Client.GroupVersionKindFor(example)
	require.NoError(a.T, err)
	mapping, err := a.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	require.NoError(a.T, err)
	// A mutating webhook is called before validation, so the request below reaches the webhook although example is empty.
	webhook := &registration.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "intercept-"},
		Webhooks: []registration.MutatingWebhook{{
			Name: "intercept.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(registration.SideEffectClassNone),
			TimeoutSeconds: ptr.To[int32](30),
			ClientConfig: registration.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create, registration.Update},
				Rule:       registration.Rule{APIGroups: []string{kind.Group}, APIVersions: []string{kind.Version}, Resources: []string{mapping.Resource.Resource}},
			}},
		}},
	}
	require.NoError(a.T, a.Client.Create(a.T.Context(), webhook))
	a.T.Cleanup(func() { assert.NoError(a.T, a.Client.Delete(context.Background(), webhook)) })

	example.SetNamespace(a.Namespace)
	example.SetName("probe")
	a.Eventually("the webhook to be called", func() bool {
		_ = a.Client.Create(a.T.Context(), example.DeepCopyObject().(client.Object), client.DryRunAll)
		return isActive.Load()
	})
}
