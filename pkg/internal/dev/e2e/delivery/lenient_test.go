package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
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
		`Deployment "web" lists 80 more than once in ports; the last one is used`,
		`Deployment "web" lists VERSION more than once in env; the last one is used`,
	}, release.Status.Render.Warnings)
}
