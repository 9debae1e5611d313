// Package triggers tests the path from a webhook request to the objects that a Trigger creates, and to the response. The sandbox
// has no node, so the tests write the status of Pods themselves.
package triggers

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	secret = "s3cret"
	// clientHeader gives each test a different client address, and therefore its own rate limit.
	clientHeader      = "X-Forwarded-For"
	specialCharacters = "say \"hi\"\n  replicas: 9 }{ {{ .trigger }} \\n <a> 'é' $patch \x7f\u0085\uffff"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none", "--arg=convoy-webhook=--client-address-header="+clientHeader, "--arg=convoy-webhook=--read-timeout=3s")
}

type object = map[string]any

// app is a namespace with a Secret and an HTTPWebhook, both named "hook". The HTTPWebhook fires the Trigger named "set".
type app struct{ *harness.App }

func newApp(t *testing.T) app {
	t.Parallel()
	return newSerialApp(t)
}

func newSerialApp(t *testing.T) app {
	a := app{sandbox.NewApp(t)}
	a.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "hook"}, StringData: map[string]string{"key": secret + "\n"}})
	a.apply(resource("HTTPWebhook", "hook", "{"+secretToken+", triggers: [{name: set}]}"))
	return a
}

const secretToken = "secretToken: {secretKeyRef: {name: hook, key: key}}"

func resource(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: pullup.dev/v1beta1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, strings.ReplaceAll(spec, "\t", " "))
}

// trigger returns the manifest of the Trigger named "set", which takes the name of each ResourceTemplate from the event. Each of
// the fields is YAML, and is added to the spec.
func trigger(fields ...string) string {
	return resource("Trigger", "set", "{resourceName: '{{ .event.name }}', "+strings.Join(fields, ", ")+"}")
}

const configMapPatch = "patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: '{{ .event.value }}'}}}]"

func (a app) apply(manifests ...string) string {
	a.T.Helper()
	output, err := a.KubectlWithInput(strings.Join(manifests, ""), "apply", "--filename=-")
	require.NoError(a.T, err, output)
	return output
}

type webhookResponse struct {
	code              int
	ResourceTemplates []struct{ Namespace, Name, Result string }
	Errors            []struct{ Description, Field string }
}

// String returns the status code, followed by the results and then the errors.
func (a webhookResponse) String() string {
	parts := []string{fmt.Sprint(a.code)}
	for _, written := range a.ResourceTemplates {
		parts = append(parts, written.Result+" "+written.Name)
	}
	for _, problem := range a.Errors {
		parts = append(parts, strings.TrimPrefix(problem.Field+": "+problem.Description, ": "))
	}
	return strings.Join(parts, ", ")
}

// post sends a request to convoy-webhook. headers contains alternating names and values.
func (a app) post(path string, body io.Reader, headers ...string) webhookResponse {
	a.T.Helper()
	request, err := http.NewRequestWithContext(a.T.Context(), http.MethodPost, a.WebhookURL+path, body)
	require.NoError(a.T, err)
	hash := sha256.Sum256([]byte(a.Namespace))
	request.Header.Set(clientHeader, fmt.Sprintf("10.%d.%d.%d", hash[0], hash[1], hash[2]))
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return webhookResponse{}
	}
	defer response.Body.Close()
	got := webhookResponse{code: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(&got) != nil {
		return webhookResponse{}
	}
	return got
}

func (a app) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	require.NoError(a.T, err)
	return encoded
}

func (a app) httpEventBody(action string, data any) io.Reader {
	return bytes.NewReader(a.encode(object{"namespace": a.Namespace, "name": "hook", "action": action, "data": data}))
}

func (a app) fire(action string, data any) string {
	a.T.Helper()
	return a.post("/webhooks/http", a.httpEventBody(action, data), "Pullup-Webhook-Secret", secret).String()
}

func (a app) deliver(kind string, payload object, key string) string {
	a.T.Helper()
	body := a.encode(payload)
	return a.post("/webhooks/github", bytes.NewReader(body), "X-GitHub-Event", kind, "X-Hub-Signature-256", harness.Sign(body, key)).String()
}

func (a app) repository() object {
	return object{"full_name": "example/" + a.Namespace, "clone_url": a.GitURL + "/" + a.Namespace}
}

func (a app) pullRequest(action string, number int, commit string) object {
	return object{"action": action, "number": number, "repository": a.repository(), "pull_request": object{
		"title": specialCharacters, "base": object{"ref": "main"}, "head": object{"sha": commit, "ref": specialCharacters, "repo": a.repository()},
	}}
}

func (a app) awaitValue(name, value string) {
	a.T.Helper()
	a.Eventually(fmt.Sprintf("ConfigMap %s to have the value %q", name, value), func() bool { return a.ConfigMapValue(name) == value })
}

// awaitTemplateReason waits until a ResourceTemplate's Ready condition has the given reason, and returns the condition's message.
func (a app) awaitTemplateReason(name, reason string) (message string) {
	a.T.Helper()
	var last metav1.Condition
	defer func() {
		if a.T.Failed() {
			a.T.Log("The ResourceTemplate's last Ready condition:", last)
		}
	}()
	a.Eventually(name+" to have the reason "+reason, func() bool {
		var template pullup.ResourceTemplate
		a.Exists(name, &template)
		if ready := meta.FindStatusCondition(template.Status.Conditions, core.ConditionReady); ready != nil {
			last = *ready
		}
		return last.Reason == reason && last.ObservedGeneration == template.Generation
	})
	return last.Message
}

func (a app) templateNames() (names []string) {
	var list pullup.ResourceTemplateList
	require.NoError(a.T, a.Client.List(a.T.Context(), &list, client.InNamespace(a.Namespace)))
	for _, template := range list.Items {
		names = append(names, template.Name)
	}
	return names
}
