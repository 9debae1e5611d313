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

func TestEveryTypeOfMutationReachesTheCluster(t *testing.T) {
	a := newApp(t)
	deploy(a, deployment("web")+harness.ConfigMap("config", "one"), func(release *core.Release) {
		require.NoError(t, yaml.UnmarshalStrict([]byte(everyMutation), &release.Mutations))
	})
	assert.Equal(t, "eu-app", a.Value("config"))
	assert.Equal(t, "2 app 1", a.MustKubectl("get", "deployment", "web",
		`--output=jsonpath={.spec.replicas} {.spec.template.spec.containers[0].env[0].value} {.metadata.annotations.convoy\.kumodo\.io/sync-wave}`))

	a.Edit(func(release *core.Release) { release.Mutations[2].Inline[0] = "data: {value: {{ .cluster.zone }} }" })
	awaitMessage(a, core.ConditionApplied, core.ReasonRenderFailed, "mutations[2].inline[0], on ConfigMap "+a.Namespace+"/config", `"zone"`)
	assert.Equal(t, "eu-app", a.Value("config"))

	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"metadata": {"zone": "west"}}}`)
	a.AwaitReady(2)
	assert.Equal(t, "west", a.Value("config"))
}

func TestInvalidMutationsAreRefusedWithEveryFault(t *testing.T) {
	a := newApp(t)
	release := a.NewRelease(core.ReleaseLifecycle{})
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
- {type: jsonPatch, inline: [a], patches: [{op: add, path: a}, {op: move, path: /a}]}
- {type: goTemplate}
- {type: celTransform, from: {kind: ConfigMap, name: a, path: a/b, ref: {branch: main}}}
`), &release.Mutations))
	err := a.Client.Create(t.Context(), release)
	for _, field := range []string{"[0].inline", "[0].patches[0].path", "[0].patches[0].value", "[0].patches[1].from", "[1].inline", "[2].from.path", "[2].from.ref"} {
		assert.ErrorContains(t, err, "mutations"+field+": ")
	}
}
