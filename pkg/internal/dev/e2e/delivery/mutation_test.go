package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const everyMutation = `
- type: jsonPatch
  target: {kind: ConfigMap}
  patches: [{op: replace, path: /data/value, value: "{{ .cluster.region }}"}]
- type: strategicMergePatch
  target: {kind: Deployment}
  inline:
    - |
      spec:
        template:
          spec:
            containers:
              - name: {{ index .object.spec.template.spec.containers 0 "name" }}
                env: [{name: RELEASE, value: {{ toJson .release.name }}}]
- type: goTemplate
  target: {kind: ConfigMap}
  inline: ["data: {value: {{ .object.data.value }}-{{ .self.name }} }"]
- type: celTransform
  target: {group: apps}
  inline: ['{"spec": {"replicas": cluster.region == "eu" ? 2 : 1}}']
- type: syncWave
  target: {kind: Deployment}
  waveStrategy: {wave: 1}
`

func TestEveryTypeOfMutationChangesTheAppliedObjects(t *testing.T) {
	a := newApp(t)
	deploy(a, deployment("web")+harness.ConfigMap("config", "one"), func(release *core.Release) {
		require.NoError(t, yaml.UnmarshalStrict([]byte(everyMutation), &release.Mutations))
	})
	assert.Equal(t, "eu-app", a.ConfigMapValue("config"))
	assert.Equal(t, "2 app 1", a.MustKubectl("get", "deployment", "web",
		`--output=jsonpath={.spec.replicas} {.spec.template.spec.containers[0].env[0].value} {.metadata.annotations.convoy\.kumodo\.io/sync-wave}`))

	a.Edit(func(release *core.Release) { release.Mutations[2].Inline[0] = "data: {value: {{ .cluster.zone }} }" })
	awaitMessage(a, core.ConditionApplied, core.ReasonRenderFailed, "mutations[2].inline[0], on ConfigMap "+a.Namespace+"/config", `"zone"`)
	assert.Equal(t, "eu-app", a.ConfigMapValue("config"))

	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"metadata": {"zone": "west"}}}`)
	a.AwaitReady(2)
	assert.Equal(t, "west", a.ConfigMapValue("config"))
}
