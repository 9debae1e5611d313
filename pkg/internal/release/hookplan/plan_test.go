package hookplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestPlanPredictsOnlyFromKnownValues(t *testing.T) {
	for name, test := range map[string]struct {
		condition, command string
		unknown            []unknownVariable
		want               string
		built              bool
	}{
		"the condition is true":                  {condition: `cluster.region == "eu"`, want: "yes", built: true},
		"the condition is false":                 {condition: `sync.kind == "Install"`, want: "no: the condition is false"},
		"the condition cannot be evaluated":      {condition: `cluster.zone == "a"`, want: "no: the condition cannot be evaluated"},
		"the condition uses an unknown Cluster":  {condition: `!has(cluster.zone)`, unknown: []unknownVariable{UnknownCluster}, want: "unknown: the condition depends on the Cluster", built: true},
		"the condition does not use the Cluster": {condition: `release.name == "shop"`, command: "cluster", unknown: []unknownVariable{UnknownCluster}, want: "yes", built: true},
		"the template uses an unknown render":    {command: `{{ index .sync.images "a" }}`, unknown: []unknownVariable{UnknownRender}, want: "the template depends on the render"},
		"the template uses a future failure":     {command: "{{ .sync.failure.stage }}", want: "the template depends on the sync's failure"},
		"the template uses a missing key":        {command: "{{ .cluster.zone }}", want: "zone"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := clitest.PodHook("report", 0, test.command)
			spec.If = test.condition
			release := clitest.ReleaseAt(core.StageDone)
			release.Lifecycle = core.ReleaseLifecycle{SyncFailed: []core.LifecycleHookSpec{spec}}
			cluster := &core.Cluster{Spec: core.ClusterSpec{Metadata: map[string]string{"region": "eu"}}}

			hooks := Plan(Input{release, cluster, &revision.Content{}, test.unknown})
			require.Len(t, hooks, 1)
			assert.Contains(t, hooks[0].Prediction(), test.want)
			assert.Equal(t, test.built, hooks[0].Workload != nil)
		})
	}
}

func TestPlanHidesTheDataOfASecret(t *testing.T) {
	secret := redactSecret(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"key": "c2VjcmV0"}, "stringData": "misplaced",
	}})
	assert.Equal(t, map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"key": "(hidden)"}}, secret.Object)
}
