package delivery

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestANullInACustomResourceMeansNotSet(t *testing.T) {
	const schema = `properties: {note: {type: string}, items: {type: array, items: {type: object, properties: {size: {type: integer}}}},
 values: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	a := newApp(t)
	deploy(a, typedWidget(a, schema, "{note: a, items: [{size: null}], values: {unset: null}}"))
	commit(a, typedWidget(a, schema, "{note: null, items: [{size: null}], values: {unset: null}}"))
	a.AwaitReady(2)
	assert.JSONEq(t, `{"items": [{}], "values": {"unset": null}}`, widgetField(a, ".spec"))
}

func TestTheLastOfDuplicateVariablesWins(t *testing.T) {
	a := newApp(t)
	release := deploy(a, strings.Replace(web("", "2"), "env: [", `ports: [{containerPort: 80}, {containerPort: 80}], env: [{name: VERSION, value: "1"}, `, 1))
	assert.Equal(t, []corev1.EnvVar{{Name: "VERSION", Value: "2"}}, liveWeb(a).Spec.Template.Spec.Containers[0].Env)
	assert.Equal(t, []string{
		`Deployment "web" lists 80 more than once in ports; the items are merged`,
		`Deployment "web" lists VERSION more than once in env; the last one is used`,
	}, release.Status.Render.Warnings)
}

func TestDuplicatesThatKubernetesUsesAreNotDropped(t *testing.T) {
	a := newApp(t)
	aliases := strings.Replace(web("", "1"), "containers:", "hostAliases: [{ip: 127.0.0.2, hostnames: [a]}, {ip: 127.0.0.2, hostnames: [b]}], containers:", 1)
	deploy(a, aliases)
	assert.Equal(t, []corev1.HostAlias{{IP: "127.0.0.2", Hostnames: []string{"a", "b"}}}, liveWeb(a).Spec.Template.Spec.HostAliases)

	commit(a, strings.Replace(aliases, "env: [", "ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 8080}], env: [", 1))
	a.Await("the ports to be rejected", func(release *core.Release) bool {
		return slices.ContainsFunc(release.Status.Conditions, func(condition metav1.Condition) bool {
			return strings.Contains(condition.Message, "containerPort=8080") && strings.Contains(condition.Message, "remove one from the manifest")
		})
	})
	assert.Empty(t, liveWeb(a).Spec.Template.Spec.Containers[0].Ports)
}
